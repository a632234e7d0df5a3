"""A block of feature bundles, stored row by row so that one fetch of a row updates all their histograms."""
import numpy as np

from libc.string cimport memset

from boost._core.types cimport padded


cdef class FeatureBlock:
    """A subclass stores the codes, and can `accumulate` rows' quantized derivatives in the cells of their codes.

    Those cells are scratch memory. Bundle b has `column_sizes[b]` of them, and bundled features have their own after
    all the bundles'.
    """

    def __init__(self, bundles, n_bins, column_sizes):
        self.column_starts = starts = (np.cumsum(column_sizes) - column_sizes).astype(np.int32)
        self.n_codes = np.array([bundle.n_codes for bundle in bundles], np.int32)
        self.features = [feature for bundle in bundles for feature in bundle.features]
        self.n_bins, self.scratch_size = n_bins[self.features], sum(column_sizes)
        first_cells, shared_columns, usual_cells, entries, runs = [], [], [], [], []
        for column, bundle in enumerate(bundles):
            if len(bundle.features) == 1:
                first_cells.append(starts[column])
                continue
            shared_columns.append(column)
            for feature, bins in zip(bundle.features, bundle.bins()):
                first_cells.append(self.scratch_size)
                usual_cells.append(add_runs(bins, starts[column], self.scratch_size, entries, runs))
                self.scratch_size += padded(n_bins[feature] + 1)
        self.first_cells, self.shared_columns, self.usual_cells, self.entries = [
            np.array(numbers, np.int32) for numbers in (first_cells, shared_columns, usual_cells, entries)]
        self.runs = np.array(runs, np.int32).reshape(-1, 3)

    def columns(self):
        """A view of the codes of each feature that is stored whole, in a column of its own."""
        return {}

    cdef void add_rows(self, const uint32_t* rows, Py_ssize_t n, QuantizedGradients quantized, bint add,
                       int64_t* scratch, double* out) noexcept nogil:
        """Write, or add, the histograms of up to ROWS_PER_FLUSH rows. `scratch` is zero before and after."""
        cdef int plane, index, n_cells
        cdef double* sums
        for plane in range(quantized.n_planes):
            self.accumulate(rows, n, quantized.planes[plane].words, scratch)
            if self.shared_columns.shape[0]:
                self.unbundle(scratch)
            # Missing values are known from the node's total. This has its own pass because a vector load has to wait
            # for a store that was only just made.
            for index in range(self.n_bins.shape[0]):
                scratch[self.first_cells[index] + self.n_bins[index]] = 0
            sums = out
            for index in range(self.n_bins.shape[0]):
                n_cells = padded(self.n_bins[index])
                quantized.cumulate(plane, scratch + self.first_cells[index], n_cells, add, sums)
                sums += (2 + quantized.counted) * n_cells

    cdef void accumulate(self, const uint32_t* rows, Py_ssize_t n, const int64_t* words,
                         int64_t* cells) noexcept nogil:
        pass

    cdef int64_t column_total(self, int column, const int64_t* cells) noexcept nogil:
        cdef int64_t total = 0
        cdef int code
        cells += self.column_starts[column]
        for code in range(self.n_codes[column]):
            total += cells[code]
        return total

    cdef void unbundle(self, int64_t* cells) noexcept nogil:
        """Move the sums from the bundles' codes to their features' bins."""
        cdef int64_t total = self.column_total(0, cells)  # every row is in one cell of any column
        cdef const int32_t* entries = &self.entries[0]
        cdef const Run* runs = <const Run*>&self.runs[0, 0]
        cdef int64_t word
        cdef int index, entry = 0, column
        for index in range(self.usual_cells.shape[0]):
            cells[self.usual_cells[index]] = total
        for index in range(self.runs.shape[0]):
            word = 0
            while entry < runs[index].end:
                word += cells[entries[entry]]
                entry += 1
            cells[runs[index].cell] = word
            cells[runs[index].usual_cell] -= word
        for index in range(self.shared_columns.shape[0]):
            column = self.shared_columns[index]
            memset(cells + self.column_starts[column], 0, self.n_codes[column] * sizeof(int64_t))


cdef int add_runs(const int32_t[::1] bins, int column_start, int first_cell, list entries, list runs) except -1:
    """List a bundled feature's codes bin by bin, but for the bin that has the most, whose cell is returned."""
    counts = np.bincount(bins)
    cdef int bin, code, usual = counts.argmax()
    for bin in range(len(counts)):
        if bin != usual:
            entries += [column_start + code for code in range(bins.shape[0]) if bins[code] == bin]
            runs.append((len(entries), first_cell + bin, first_cell + usual))
    return first_cell + usual
