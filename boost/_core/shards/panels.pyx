"""The hot loop: add rows' words to the cells of their bins."""
import numpy as np

cimport cython
from libc.stdint cimport uint16_t
from libc.string cimport memset

from boost._core.buffer cimport start_of
from boost._core.intrinsics cimport prefetch
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.shards.local cimport PREFETCH_ROWS
from boost._core.types cimport LANES, bin_t, padded

cdef enum:
    # A power of two here would make the same bin of every column compete for one cache set.
    BYTE_CELL_STRIDE = 256 + LANES
    TILE_ROWS = 1024

cdef struct Interleaving:
    const uint8_t* columns[32]
    uint8_t* out
    Py_ssize_t n_rows
    int width
    bint wide


@cython.final
cdef class Panel:
    """Up to 32 bundles stored row by row, so that one fetch of a row updates all their histograms."""

    def __init__(self, bundles, n_bins, int threads):
        self.width, self.wide = len(bundles), bundles[0].column.itemsize == 2
        self.cell_stride = BYTE_CELL_STRIDE
        if self.wide:
            self.cell_stride = padded(max([bundle.n_codes for bundle in bundles])) + LANES
        self.codes = interleave([bundle.column for bundle in bundles], threads)
        self.bundle_sizes = np.array(
            [bundle.n_codes if len(bundle.members) > 1 else 0 for bundle in bundles], np.intc)
        self.features, members, entries = [], [], []
        for column, bundle in enumerate(bundles):
            for feature, bin_of_code in bundle.members.items():
                usual_bin, first_entry = -1, len(entries)
                if len(bundle.members) > 1:
                    usual_bin = np.bincount(bin_of_code).argmax()
                    entries += [entry for entry in enumerate(bin_of_code.tolist()) if entry[1] != usual_bin]
                self.features.append(feature)
                members.append((column, n_bins[feature], usual_bin, first_entry, len(entries)))
        self.members = np.array(members, np.intc)
        self.entries = np.array(entries, np.intc).reshape(-1, 2)

    def columns(self):
        """A view of the codes of each feature that is not in a bundle."""
        codes = np.asarray(self.codes).view(np.uint16 if self.wide else np.uint8).reshape(-1, self.width)
        members = zip(self.features, np.asarray(self.members))
        return {feature: codes[:, column] for feature, (column, _, usual_bin, _, _) in members if usual_bin < 0}

    cdef Py_ssize_t scratch_size(self) noexcept nogil:
        return (self.width + 1) * self.cell_stride

    cdef void add_rows(self, const uint32_t* rows, Py_ssize_t n, Words words, bint add, int64_t* scratch,
                       double* out) noexcept nogil:
        """Write, or add, the histograms of up to ROWS_PER_FLUSH rows. `scratch` is zero before and after."""
        cdef int plane
        for plane in range(words.n_planes):
            if self.wide:
                accumulate(<const uint16_t*>start_of(self.codes), self.width, self.cell_stride, rows, n,
                           words.planes[plane].words, scratch)
            else:
                accumulate(start_of(self.codes), self.width, BYTE_CELL_STRIDE, rows, n,
                           words.planes[plane].words, scratch)
            self.flush(words, plane, add, scratch, out)

    cdef void flush(self, Words words, int plane, bint add, int64_t* cells, double* out) noexcept nogil:
        cdef int64_t* unbundled = cells + self.width * self.cell_stride
        cdef int64_t* source
        cdef int64_t total = 0, rest, word
        cdef const Member* member
        cdef int index, entry, column, code
        if self.members.shape[0] > self.width:
            for code in range(self.cell_stride):  # every row is in one cell of the first column
                total += cells[code]
        for index in range(self.members.shape[0]):
            member = <const Member*>&self.members[index, 0]
            source = cells + member.column * self.cell_stride
            if member.usual_bin >= 0:
                rest = total
                for entry in range(member.first_entry, member.end_entry):
                    word = source[self.entries[entry, 0]]
                    unbundled[self.entries[entry, 1]] += word
                    rest -= word
                unbundled[member.usual_bin] = rest
                source = unbundled
            source[member.n_bins] = 0  # missing values are known from the node's total
            words.cumulate(plane, source, padded(member.n_bins), add, out)
            out += (2 + words.counted) * padded(member.n_bins)
        for column in range(self.width):
            if self.bundle_sizes[column]:
                memset(cells + column * self.cell_stride, 0, self.bundle_sizes[column] * sizeof(int64_t))


cdef void accumulate(const bin_t* codes, int width, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n,
                     const int64_t* words, int64_t* cells) noexcept nogil:
    cdef const bin_t* row
    cdef int64_t* cell
    cdef int64_t word
    cdef Py_ssize_t i, ahead
    if bin_t is uint8_t:
        stride = BYTE_CELL_STRIDE
    for i in range(n):
        ahead = rows[i + PREFETCH_ROWS]
        prefetch(codes + ahead * width)
        prefetch(codes + ahead * width + width - 1)
        prefetch(words + ahead)
        row, word, cell = codes + <Py_ssize_t>rows[i] * width, words[rows[i]], cells
        # One unrolled run for each bit of the width; these branches always go the same way.
        if width & 32:
            add_word(&row, 32, word, stride, &cell)
        if width & 16:
            add_word(&row, 16, word, stride, &cell)
        if width & 8:
            add_word(&row, 8, word, stride, &cell)
        if width & 4:
            add_word(&row, 4, word, stride, &cell)
        if width & 2:
            add_word(&row, 2, word, stride, &cell)
        if width & 1:
            add_word(&row, 1, word, stride, &cell)


cdef inline void add_word(const bin_t** row, const int n, int64_t word, Py_ssize_t stride,
                          int64_t** cell) noexcept nogil:
    cdef const bin_t* codes = row[0]
    cdef int64_t* cells = cell[0]
    cdef int column
    for column in range(min(n, 16)):
        cells[column * stride + codes[column]] += word
    for column in range(16, n):  # compilers unroll at most 16 at a time
        cells[column * stride + codes[column]] += word
    row[0] += n
    cell[0] += n * stride


cdef interleave(list columns, int threads):
    """The columns side by side, as the bytes of a C-ordered array."""
    cdef Interleaving job
    cdef const uint8_t[::1] column
    for index in range(len(columns)):
        column = columns[index].view(np.uint8)
        job.columns[index] = start_of(column)
    cdef Py_ssize_t n_rows = len(columns[0])
    cdef uint8_t[::1] out = np.empty(n_rows * len(columns), columns[0].dtype).view(np.uint8)
    job.out, job.n_rows, job.width, job.wide = <uint8_t*>start_of(out), n_rows, len(columns), columns[0].itemsize == 2
    with nogil:
        run_tasks(interleave_tile, &job, ceil_div(n_rows, TILE_ROWS), threads)
    return out


cdef void interleave_tile(void* context, Py_ssize_t tile, int _thread) noexcept nogil:
    cdef Interleaving job = (<Interleaving*>context)[0]
    cdef Py_ssize_t row, index
    cdef const uint8_t* column
    for index in range(job.width):
        column = job.columns[index]
        for row in range(tile * TILE_ROWS, min(job.n_rows, (tile + 1) * TILE_ROWS)):
            if job.wide:
                (<uint16_t*>job.out)[row * job.width + index] = (<const uint16_t*>column)[row]
            else:
                job.out[row * job.width + index] = column[row]
