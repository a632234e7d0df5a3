"""A block for columns in which most rows have the same code, such as those that are mostly missing or zero."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from boost._core.histograms.block cimport FeatureBlock
from boost._core.histograms.cpu cimport PREFETCH_ROWS
from boost._core.intrinsics cimport prefetch
from boost._core.parallel cimport ceil_div, run_pass
from boost._core.types cimport bin_t, padded

cdef enum:
    BLOCK_ROWS = 1024

cdef struct ListingPass:
    void* block
    const Py_ssize_t* addresses  # of each bundle's column of codes
    bint wide
    bint counting

# Cycles for a row, whose list ends unpredictably, and for each entry of the list.
ROW_CYCLES, ENTRY_CYCLES = 20, 3


def cells_of(bundle):
    return padded(bundle.n_codes + 1)


@cython.final
cdef class SparseBlock(FeatureBlock):
    """A row is a list of the cells that it adds to, without those of the usual codes, which get what is left.

    The bundles must have at most 65,536 cells in all.
    """

    cdef const int32_t[::1] usual_codes
    cdef int64_t[::1] row_starts
    cdef uint16_t[::1] row_cells

    def __init__(self, bundles, usual_codes, n_bins, int threads):
        super().__init__(bundles, n_bins, [cells_of(bundle) for bundle in bundles])
        cdef Py_ssize_t n_rows = len(bundles[0].column)
        self.usual_codes = np.array(usual_codes, np.int32)
        cdef Py_ssize_t[::1] addresses = np.array([bundle.column.ctypes.data for bundle in bundles], np.intp)
        cdef ListingPass arguments = ListingPass(
            <void*>self, &addresses[0], wide=bundles[0].column.itemsize == 2, counting=True)
        self.row_starts = row_starts = np.zeros(n_rows + 1, np.int64)
        run_pass(list_rows, &arguments, ceil_div(n_rows, BLOCK_ROWS), threads, n_rows * len(bundles))
        self.row_cells = np.empty(np.cumsum(row_starts, out=row_starts)[n_rows] + 1, np.uint16)
        arguments.counting = False
        run_pass(list_rows, &arguments, ceil_div(n_rows, BLOCK_ROWS), threads, n_rows * len(bundles))
        self.cycles_per_row = ROW_CYCLES + ENTRY_CYCLES * row_starts[n_rows] / float(n_rows)

    cdef void list_rows(self, ListingPass arguments, Py_ssize_t start) noexcept nogil:
        """Fill some rows' lists or, before they have a place, put each one's length in the next row's start."""
        cdef Py_ssize_t i, column, n = min(BLOCK_ROWS, self.row_starts.shape[0] - 1 - start)
        cdef int64_t ends[BLOCK_ROWS]
        cdef uint16_t* cells = NULL if arguments.counting else &self.row_cells[0]
        for i in range(n):
            ends[i] = 0 if arguments.counting else self.row_starts[start + i]
        for column in range(self.usual_codes.shape[0]):
            if arguments.wide:
                append(<const uint16_t*>arguments.addresses[column] + start, n, self.usual_codes[column],
                       self.column_starts[column], ends, cells)
            else:
                append(<const uint8_t*>arguments.addresses[column] + start, n, self.usual_codes[column],
                       self.column_starts[column], ends, cells)
        if arguments.counting:
            for i in range(n):
                self.row_starts[start + i + 1] = ends[i]

    cdef void accumulate(self, const uint32_t* rows, Py_ssize_t n, const int64_t* words,
                         int64_t* cells) noexcept nogil:
        cdef const int64_t* starts = &self.row_starts[0]
        cdef const uint16_t* listed = &self.row_cells[0]
        cdef int64_t word, total = 0
        cdef Py_ssize_t i, entry
        cdef int column
        for i in range(n):
            prefetch(starts + rows[i + PREFETCH_ROWS])
            prefetch(words + rows[i + PREFETCH_ROWS])
            prefetch(listed + starts[rows[i + PREFETCH_ROWS // 2]])
            word = words[rows[i]]
            total += word
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                cells[listed[entry]] += word
        for column in range(self.usual_codes.shape[0]):
            cells[self.column_starts[column] + self.usual_codes[column]] = total - self.column_total(column, cells)


cdef void list_rows(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    cdef ListingPass arguments = (<ListingPass*>context)[0]
    (<SparseBlock>arguments.block).list_rows(arguments, task * BLOCK_ROWS)


cdef inline void append(const bin_t* codes, Py_ssize_t n, int usual, int first_cell, int64_t* ends,
                        uint16_t* cells) noexcept nogil:
    """Add a column's unusual codes to the ends of the rows' lists or, without `cells`, only count them."""
    cdef Py_ssize_t i
    for i in range(n):
        if codes[i] != usual:
            if cells != NULL:
                cells[ends[i]] = first_cell + codes[i]
            ends[i] += 1
