"""The hot loop: add rows' words to the cells of their bins."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from boost._core.buffer cimport start_of
from boost._core.histograms.block cimport FeatureBlock
from boost._core.histograms.cpu cimport PREFETCH_ROWS
from boost._core.intrinsics cimport prefetch
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.types cimport LANES, bin_t, padded

cdef enum:
    # A power of two here would make the same bin of every column compete for one cache set.
    BYTE_CELL_STRIDE = 256 + LANES
    BLOCK_ROWS = 1024

cdef struct Interleaving:
    const uint8_t* columns[32]
    uint8_t* out
    Py_ssize_t n_rows
    int width
    bint wide


@cython.final
cdef class DenseBlock(FeatureBlock):
    """Up to 32 bundles, with a code for each in every row."""

    cdef const uint8_t[::1] codes  # the bytes of a (rows, width) array
    cdef bint wide
    cdef int width
    cdef Py_ssize_t cell_stride
    cdef dict own_columns

    def __init__(self, bundles, n_bins, int threads):
        self.width, self.wide = len(bundles), bundles[0].column.itemsize == 2
        self.cell_stride = BYTE_CELL_STRIDE
        if self.wide:
            self.cell_stride = padded(max([bundle.n_codes for bundle in bundles])) + LANES
        super().__init__(bundles, n_bins, [self.cell_stride] * self.width)
        self.codes, self.cycles_per_row = interleave([bundle.column for bundle in bundles], threads), self.width
        self.own_columns = {
            bundle.features[0]: column for column, bundle in enumerate(bundles) if len(bundle.features) == 1}

    def columns(self):
        codes = np.asarray(self.codes).view(np.uint16 if self.wide else np.uint8).reshape(-1, self.width)
        return {feature: codes[:, column] for feature, column in self.own_columns.items()}

    cdef void accumulate(self, const uint32_t* rows, Py_ssize_t n, const int64_t* words,
                         int64_t* cells) noexcept nogil:
        if self.wide:
            add_words(<const uint16_t*>start_of(self.codes), self.width, self.cell_stride, rows, n, words, cells)
        else:
            add_words(start_of(self.codes), self.width, BYTE_CELL_STRIDE, rows, n, words, cells)


cdef void add_words(const bin_t* codes, int width, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n,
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
    cdef Interleaving task
    cdef const uint8_t[::1] column
    for index in range(len(columns)):
        column = columns[index].view(np.uint8)
        task.columns[index] = start_of(column)
    cdef Py_ssize_t n_rows = len(columns[0])
    cdef uint8_t[::1] out = np.empty(n_rows * len(columns), columns[0].dtype).view(np.uint8)
    task.out, task.n_rows = <uint8_t*>start_of(out), n_rows
    task.width, task.wide = len(columns), columns[0].itemsize == 2
    with nogil:
        run_tasks(interleave_block, &task, ceil_div(n_rows, BLOCK_ROWS), threads)
    return out


cdef void interleave_block(void* context, Py_ssize_t block, int _thread) noexcept nogil:
    cdef Interleaving task = (<Interleaving*>context)[0]
    cdef Py_ssize_t row, index
    cdef const uint8_t* column
    for index in range(task.width):
        column = task.columns[index]
        for row in range(block * BLOCK_ROWS, min(task.n_rows, (block + 1) * BLOCK_ROWS)):
            if task.wide:
                (<uint16_t*>task.out)[row * task.width + index] = (<const uint16_t*>column)[row]
            else:
                task.out[row * task.width + index] = column[row]
