"""The histogram builder for a sparse table: its work follows the non-zeros, not rows times columns."""
import numpy as np

from boost._core.buffer import aligned_zeros

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memset

from boost._core.histograms.builder cimport Visitor, wants
from boost._core.histograms.cpu cimport PREFETCH_ROWS, CpuBuilder
from boost._core.histograms.partition cimport Partition
from boost._core.intrinsics cimport prefetch
from boost._core.types cimport LANES, FeatureSums, Sums, padded

cdef enum:
    BLOCK_CELLS = 60000
    # Searching a code for a split takes about as long as summing this many entries.
    ENTRIES_PER_CODE = 40


@cython.final
cdef class RowEntries:
    """A sparse table's entries, stored row by row as the histogram cells that they add to.

    The features are cut into blocks of about equal work. A block of a histogram starts with a cell for all the
    node's rows. Then each feature has a cell for each of its codes but the zero bin, which gets whatever is left.
    """

    cdef readonly object bins, first_features, block_cells
    cdef const int[::1] n_codes
    cdef const uint16_t[::1] zero_bins
    cdef int64_t[:, ::1] row_starts
    cdef uint32_t[::1] entries

    def __init__(self, bins, int threads):
        self.bins, self.n_codes, self.zero_bins = bins, bins.n_codes, bins.zero_bins
        first_cells = np.concatenate([[0], np.cumsum(bins.n_codes - 1, dtype=np.int64)])
        n_features, n_cells = len(bins.n_bins), first_cells[len(bins.n_bins)]
        # Every block has a pointer per row, so there are no more of them than a row has entries.
        n_blocks = threads * max(1, min(n_cells // BLOCK_CELLS, len(bins.codes) // bins.n_rows // 4) // threads)
        work = np.cumsum(np.diff(bins.starts) + ENTRIES_PER_CODE * bins.n_codes)
        cuts = np.searchsorted(work, np.arange(n_blocks) * work[n_features - 1] // n_blocks)
        self.first_features = np.unique(np.concatenate([cuts, [n_features]]))
        self.block_cells = np.diff(first_cells[self.first_features]) + 1
        self.row_starts = np.zeros((len(self.block_cells), bins.n_rows + 2), np.int64)
        self.entries = np.empty(len(bins.codes) + 1, np.uint32)
        for block in range(len(self.block_cells)):
            self.transpose(block, bins.starts, bins.rows, bins.codes)

    cdef void transpose(self, int block, const int64_t[::1] starts, const int32_t[::1] rows,
                        const uint16_t[::1] codes) noexcept:
        """A counting sort of a block's entries by row, which leaves out those in the zero bin."""
        cdef int64_t* row_starts = &self.row_starts[block, 0]
        cdef Py_ssize_t feature, entry, row, first_cell = 1
        cdef int first = self.first_features[block], end = self.first_features[block + 1], zero
        for feature in range(first, end):
            for entry in range(starts[feature], starts[feature + 1]):
                row_starts[rows[entry] + 2] += codes[entry] != self.zero_bins[feature]
        row_starts[0] = row_starts[1] = starts[first]
        for row in range(self.row_starts.shape[1] - 2):
            row_starts[row + 2] += row_starts[row + 1]
        for feature in range(first, end):
            zero = self.zero_bins[feature]
            for entry in range(starts[feature], starts[feature + 1]):
                if codes[entry] != zero:
                    self.entries[row_starts[rows[entry] + 1]] = first_cell + codes[entry] - (codes[entry] > zero)
                    row_starts[rows[entry] + 1] += 1
            first_cell += self.n_codes[feature] - 1


@cython.final
cdef class SparseBuilder(CpuBuilder):
    """A cell's channels lie side by side in a histogram."""

    cdef RowEntries rows
    cdef const int[::1] n_bins, n_codes
    cdef const uint16_t[::1] zero_bins
    cdef double[:, :, ::1] cumulative
    cdef int n_channels

    def __init__(self, Partition partition, RowEntries rows, settings, int threads):
        super().__init__(partition, settings, threads)
        bins = rows.bins
        self.rows, self.n_bins, self.n_codes, self.zero_bins = rows, bins.n_bins, bins.n_codes, bins.zero_bins
        self.n_channels, self.cycles_per_row = 2 + self.quantized.counted, 2.0 * len(bins.codes) / bins.n_rows
        self.lay_out(rows.first_features, rows.block_cells * self.n_channels, bins.n_bins.sum(), threads)
        self.cumulative = aligned_zeros((threads, 3, padded(bins.n_codes.max()) + LANES))

    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int _thread,
                       double* out) noexcept nogil:
        cdef const int64_t* row_starts = &self.rows.row_starts[block, 0]
        cdef const uint32_t* entries = &self.rows.entries[0]
        cdef Py_ssize_t i, entry, n_channels = self.n_channels
        cdef Sums row
        if not add:
            memset(out, 0, (self.offsets[block + 1] - self.offsets[block]) * sizeof(double))
        for i in range(n):
            prefetch(row_starts + rows[i + PREFETCH_ROWS])
            prefetch(entries + row_starts[rows[i + PREFETCH_ROWS // 2]])
            row = self.quantized.value(rows[i])
            add_row(out, row, n_channels)
            if n_channels == 2:
                for entry in range(row_starts[rows[i]], row_starts[rows[i] + 1]):
                    add_row(out + 2 * <size_t>entries[entry], row, 2)
            else:
                for entry in range(row_starts[rows[i]], row_starts[rows[i] + 1]):
                    add_row(out + 3 * <size_t>entries[entry], row, 3)

    cdef void show(self, int block, const double* cells, int thread, const Visitor* visitor) noexcept nogil:
        """A feature with no entry in the node has no cut to offer, and is passed over."""
        cdef double* gradient = &self.cumulative[thread, 0, 0]
        cdef double* hessian = &self.cumulative[thread, 1, 0]
        cdef double* count = &self.cumulative[thread, 2, 0]
        cdef FeatureSums sums = FeatureSums(0, 0, gradient, hessian, NULL)
        cdef const double* totals = cells
        cdef Py_ssize_t cell, n, step = self.n_channels
        cdef int feature, zero
        if step == 3:
            sums.count = count
        cells += step
        for feature in range(self.block_starts[block], self.block_starts[block + 1]):
            n, zero, cell = self.n_codes[feature] - 1, self.zero_bins[feature], 0
            while cell < n and cells[step * cell + 1] == 0:
                cell += 1
            if cell < n and wants(visitor, feature):
                if step == 2:
                    cumulate(cells, 2, n, zero, totals, gradient, hessian - gradient)
                else:
                    cumulate(cells, 3, n, zero, totals, gradient, hessian - gradient)
                sums.feature, sums.n_cells = feature, self.n_bins[feature]
                visitor.see(visitor.context, &sums)
            cells += step * n


cdef inline void add_row(double* cell, Sums row, const int n_channels) noexcept nogil:
    cdef double gradient = cell[0] + row.gradient, hessian = cell[1] + row.hessian
    cell[0], cell[1] = gradient, hessian
    if n_channels == 3:
        cell[2] += 1


cdef inline void cumulate(const double* cells, const int n_channels, Py_ssize_t n, Py_ssize_t zero,
                          const double* totals, double* out, Py_ssize_t channel_stride) noexcept nogil:
    """Running sums over n + 1 codes: from the bottom below the zero bin, and from the top down to it."""
    cdef double running[3]
    cdef Py_ssize_t code, channel
    for channel in range(n_channels):
        running[channel] = 0
    for code in range(zero):
        for channel in range(n_channels):
            running[channel] += cells[n_channels * code + channel]
            out[channel * channel_stride + code] = running[channel]
    for channel in range(n_channels):
        out[channel * channel_stride + n] = running[channel] = totals[channel]
    for code in reversed(range(zero, n)):
        for channel in range(n_channels):
            running[channel] -= cells[n_channels * code + channel]
            out[channel * channel_stride + code] = running[channel]
