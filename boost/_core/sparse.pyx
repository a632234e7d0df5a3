"""The shard for a sparse table: its work follows the non-zeros, however many columns and bins there are."""
import numpy as np

from boost._core.buffer import aligned_zeros

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from boost._core.buffer cimport Buffer
from boost._core.fixed_point cimport Units
from boost._core.local cimport LocalRows
from boost._core.parallel cimport run_tasks
from boost._core.partition cimport Cursor
from boost._core.shard cimport Family, Shard, Visitor
from boost._core.types cimport LANES, FeatureSums, Node, Sums, padded

cdef enum:
    BLOCK_ENTRIES = 32768
    BLOCK_FEATURES = 65536
    BATCH_SIZE = 8
    LISTED_ROWS = 1024

# A value outside its column's zero bin. `cell` is the feature's number within its block, above the bin.
cdef struct Entry:
    uint32_t row
    uint32_t cell

cdef struct Stretch:
    int64_t start
    int64_t end


@cython.final
cdef class SparseShard(Shard):
    """Each block's entries lie in order of feature and bin, and are partitioned among the nodes like rows.

    One pass over a node's entries then gives its histograms, with cells only for the bins that it has rows
    in. Nothing is kept between passes, and a feature with no entry in the node costs nothing.
    """

    cdef LocalRows rows
    cdef const int[::1] n_bins
    cdef const uint16_t[::1] zero_bins
    cdef int64_t[::1] entry_starts
    cdef uint32_t[:, :, ::1] entries  # as they were built, and as the current tree has moved them
    cdef uint32_t[:, :, ::1] spill
    cdef double[:, ::1] rounded  # each row's gradient and Hessian
    cdef uint8_t[::1] side_of_row
    cdef double[:, :, ::1] scratch
    cdef int32_t[:, ::1] cell_bins
    cdef Buffer stretch_storage, total_storage
    cdef Stretch* stretches
    cdef const Family* families
    cdef Sums* totals  # of the prepared families' children

    def __init__(self, LocalRows rows, binned, int threads):
        self.rows, self.n_bins, self.zero_bins, self.batch_size = rows, binned.n_bins, binned.zero_bins, BATCH_SIZE
        starts = binned.starts
        cuts = np.searchsorted(starts, np.arange(0, starts[len(starts) - 1], BLOCK_ENTRIES))
        self.block_starts = np.unique(np.r_[cuts, :len(starts) - 1:BLOCK_FEATURES, len(starts) - 1]).astype(np.intc)
        self.n_blocks = self.block_starts.shape[0] - 1
        self.entries = np.empty((2, len(binned.codes) + 1, 2), np.uint32)
        self.sort_entries(starts, binned.rows, binned.codes)
        self.spill = np.empty((threads, np.diff(self.entry_starts).max() + 1, 2), np.uint32)
        self.rounded, self.side_of_row = np.empty((binned.n_rows, 2)), np.empty(binned.n_rows, np.uint8)
        most_cells = padded(np.max(self.n_bins) + 1) + LANES
        self.scratch, self.cell_bins = aligned_zeros((threads, 3, most_cells)), np.zeros((threads, most_cells), np.int32)
        self.stretch_storage, self.total_storage = Buffer(), Buffer()
        self.totals = <Sums*>self.total_storage.reserve(2 * sizeof(Sums))

    cdef int sort_entries(self, const int64_t[::1] starts, const int32_t[::1] rows,
                          const uint16_t[::1] codes) except -1:
        """A counting sort of each column by bin, which leaves out the zero bin."""
        cdef int64_t[::1] place = np.empty(np.max(self.n_bins) + 2, np.int64)
        cdef Entry* out = <Entry*>&self.entries[0, 0, 0]
        cdef Py_ssize_t block, feature, entry, code, n = 0
        self.entry_starts = np.zeros(self.n_blocks + 1, np.int64)
        for block in range(self.n_blocks):
            for feature in range(self.block_starts[block], self.block_starts[block + 1]):
                for code in range(self.n_bins[feature] + 2):
                    place[code] = 0
                for entry in range(starts[feature], starts[feature + 1]):
                    place[codes[entry] + 1] += codes[entry] != self.zero_bins[feature]
                place[0] = n
                for code in range(self.n_bins[feature] + 1):
                    place[code + 1] += place[code]
                n = place[self.n_bins[feature] + 1]
                for entry in range(starts[feature], starts[feature + 1]):
                    code = codes[entry]
                    if code != self.zero_bins[feature]:
                        out[place[code]] = Entry(rows[entry], (feature - self.block_starts[block]) << 16 | code)
                        place[code] += 1
            self.entry_starts[block + 1] = n
        return 0

    cdef Sums start_tree(self, Units units) except *:
        self.totals[0] = self.rows.start_tree(units)
        with nogil:
            self.rows.words.unround(&self.rounded[0, 0])
        return self.totals[0]

    cdef int prepare(self, const Node* nodes, int n_nodes, const Family* families,
                     int n_families) except -1 nogil:
        cdef int block
        self.families = families
        self.totals = <Sums*>self.total_storage.reserve(2 * n_families * sizeof(Sums))
        self.stretches = <Stretch*>self.stretch_storage.reserve(n_nodes * sizeof(Stretch) * self.n_blocks)
        if families[0].parent < 0:
            for block in range(self.n_blocks):
                self.stretches[block] = Stretch(self.entry_starts[block], self.entry_starts[block + 1])
            return 0
        self.rows.partition.divide(nodes, n_nodes, families, n_families)
        return run_tasks(mark_child, <void*>self, 2 * n_families, self.rows.partition.threads)

    cdef void mark_child(self, int index) noexcept nogil:
        """Note which child each of its rows went to, and sum them: the zero bins have what entries do not."""
        cdef uint32_t rows[LISTED_ROWS]
        cdef Cursor cursor = Cursor(0, self.rows.partition.n_chunks, 0)
        cdef Sums total = Sums(0, 0, 0)
        cdef Py_ssize_t i, n
        while cursor.chunk < cursor.end_chunk:
            n = self.rows.partition.gather(self.families[index // 2].children[index % 2], &cursor, LISTED_ROWS, rows)
            total.count += n
            for i in range(n):
                self.side_of_row[rows[i]] = index % 2
                total.gradient += self.rounded[rows[i], 0]
                total.hessian += self.rounded[rows[i], 1]
        self.totals[index] = total

    cdef double cost(self, int family) noexcept nogil:
        cdef double n_rows = self.totals[2 * family].count + self.totals[2 * family + 1].count
        return 1e9 if self.families[family].parent < 0 else 30 * n_rows * self.entries.shape[1] / self.rounded.shape[0]

    cdef void visit(self, int family, int block, int thread, Visitor visitor, void* context) noexcept nogil:
        cdef Family members = self.families[family]
        cdef const Entry* entries = <Entry*>&self.entries[members.parent >= 0, 0, 0]
        cdef const Entry* entry
        cdef Stretch stretch
        cdef int child
        if members.parent >= 0:
            self.divide_entries(members, block, thread)
        for child in range(1 + (members.parent >= 0)):
            stretch = self.stretches[<Py_ssize_t>members.children[child] * self.n_blocks + block]
            entry = entries + stretch.start
            while entry < entries + stretch.end:
                entry = self.show_feature(
                    entry, entries + stretch.end, block, self.totals[2 * family + child], thread, child, visitor,
                    context)

    cdef void divide_entries(self, Family family, int block, int thread) noexcept nogil:
        """Stably, so that they stay in order. Entries of rows outside the sample add nothing wherever they go."""
        cdef Stretch parent = self.stretches[<Py_ssize_t>family.parent * self.n_blocks + block]
        cdef const Entry* source = <Entry*>&self.entries[family.parent > 0, parent.start, 0]
        cdef Entry* left = <Entry*>&self.entries[1, parent.start, 0]
        cdef Entry* right = <Entry*>&self.spill[thread, 0, 0]
        cdef const uint8_t* side_of_row = &self.side_of_row[0]
        cdef Py_ssize_t i, n_right = 0, n = parent.end - parent.start
        cdef Entry entry
        for i in range(n):
            entry = source[i]
            left[i - n_right] = entry
            right[n_right] = entry
            n_right += side_of_row[entry.row] & 1
        memcpy(left + n - n_right, right, n_right * sizeof(Entry))
        cdef Stretch* children = self.stretches + <Py_ssize_t>family.children[0] * self.n_blocks + block
        children[0] = Stretch(parent.start, parent.end - n_right)
        children[self.n_blocks] = Stretch(parent.end - n_right, parent.end)

    cdef const Entry* show_feature(self, const Entry* entry, const Entry* end, int block, Sums total, int thread,
                                   int child, Visitor visitor, void* context) noexcept nogil:
        """Show the visitor the feature whose entries start here, and return where the next one's do."""
        cdef uint32_t first_cell = entry.cell & 0xFFFF0000U
        cdef int feature = self.block_starts[block] + (first_cell >> 16)
        cdef uint32_t zero_cell = first_cell | self.zero_bins[feature]
        cdef uint32_t missing_cell = first_cell | self.n_bins[feature]
        cdef Cells cells = Cells(
            &self.scratch[thread, 0, 0], &self.scratch[thread, 1, 0], &self.scratch[thread, 2, 0],
            &self.cell_bins[thread, 0], 0, Sums(0, 0, 0))
        cdef const double* rounded = &self.rounded[0, 0]
        cdef bint counted = self.rows.words.counted
        entry = append_cells(&cells, entry, end, zero_cell, rounded, counted)
        cdef int i, zero = cells.n
        close_cell(&cells, zero_cell)
        entry = append_cells(&cells, entry, end, missing_cell, rounded, counted)
        cdef int n = cells.n
        if entry < end and entry.cell == missing_cell:
            entry = append_cells(&cells, entry, end, <int64_t>missing_cell + 1, rounded, counted)
        for i in range(zero, n):
            cells.gradient[i] += total.gradient - cells.sum.gradient
            cells.hessian[i] += total.hessian - cells.sum.hessian
        for i in range(zero, n if counted else 0):
            cells.count[i] += total.count - cells.sum.count
        for i in range(n, n + LANES):
            cells.gradient[i], cells.hessian[i] = cells.gradient[n - 1], cells.hessian[n - 1]
            cells.count[i], cells.bins[i] = cells.count[n - 1], cells.bins[n - 1]
        cdef FeatureSums sums = FeatureSums(feature, padded(n), cells.gradient, cells.hessian, NULL, cells.bins)
        if counted:
            sums.count = cells.count
        visitor(context, child, &sums)
        return entry


# A feature's cumulative cells in the making.
cdef struct Cells:
    double* gradient
    double* hessian
    double* count
    int32_t* bins
    int n
    Sums sum


cdef inline const Entry* append_cells(Cells* cells, const Entry* entry, const Entry* end, int64_t end_cell,
                                      const double* rounded, bint counted) noexcept nogil:
    cdef uint32_t cell
    while entry < end and entry.cell < end_cell:
        cell = entry.cell
        while entry < end and entry.cell == cell:
            cells.sum.gradient += rounded[2 * <size_t>entry.row]
            cells.sum.hessian += rounded[2 * <size_t>entry.row + 1]
            if counted:
                cells.sum.count += rounded[2 * <size_t>entry.row + 1] > 0
            entry += 1
        close_cell(cells, cell)
    return entry


cdef inline void close_cell(Cells* cells, uint32_t cell) noexcept nogil:
    cells.gradient[cells.n], cells.hessian[cells.n] = cells.sum.gradient, cells.sum.hessian
    cells.count[cells.n], cells.bins[cells.n] = cells.sum.count, cell & 0xFFFF
    cells.n += 1


cdef void mark_child(void* shard, Py_ssize_t index, int _thread) noexcept nogil:
    (<SparseShard>shard).mark_child(index)
