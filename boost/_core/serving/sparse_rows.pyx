"""Feed a CSR matrix's rows to the trees, in time that follows their entries."""
import numpy as np

cimport cython
from libc.string cimport memcpy, memset

from boost._core.kernel_table cimport SWEPT_ROWS


@cython.final
cdef class SparseRows:
    """Column c is the only source of the features from `feature_range[c, 0]` up to `feature_range[c, 1]`."""

    def __init__(self, matrix, Transforms transforms, feature_range, double absent):
        rows = matrix.tocsr()
        self.starts, self.columns = rows.indptr.astype(np.int64), np.ascontiguousarray(rows.indices, np.int32)
        self.values = np.ascontiguousarray(rows.data, np.float64)
        self.transforms, self.feature_range = transforms, feature_range
        self.blank = np.full(transforms.n_features + 1, absent)
        cdef Py_ssize_t feature
        for feature in range(transforms.n_features):
            transforms.apply(feature, &self.blank[feature], 1)

    cdef void fill_absent(self, double* rows, Py_ssize_t n) noexcept:
        """Make dense rows of features ready for `scatter`."""
        cdef Py_ssize_t i
        for i in range(n):
            memcpy(rows + i * self.blank.shape[0], &self.blank[0], self.blank.shape[0] * sizeof(double))

    cdef void scatter(self, Py_ssize_t start, Py_ssize_t n, double* rows, bint undo) noexcept nogil:
        cdef Py_ssize_t row, entry, feature, column
        for row in range(start, start + n):
            for entry in range(self.starts[row], self.starts[row + 1]):
                column = self.columns[entry]
                for feature in range(self.feature_range[column, 0], self.feature_range[column, 1]):
                    rows[feature] = self.blank[feature] if undo else self.value(entry, feature)
            rows += self.blank.shape[0]

    cdef int encode_absent(self, Sweeper sweeper) except -1:
        """Get ready to `encode`."""
        self.blank_codes = np.empty(sweeper.n_lanes, np.uint8)
        cdef Py_ssize_t feature
        for feature in range(self.transforms.n_features):
            sweeper.encode_value(feature, self.blank[feature], &self.blank_codes[0], 1)
        return 0

    cdef void encode(self, Sweeper sweeper, Py_ssize_t start, Py_ssize_t n, uint8_t* codes) noexcept nogil:
        """As `Sweeper.encode` does for dense rows."""
        cdef Py_ssize_t lane, row, entry, feature, column
        for lane in range(sweeper.n_lanes):
            memset(codes + lane * SWEPT_ROWS, self.blank_codes[lane], SWEPT_ROWS)
        for row in range(n):
            for entry in range(self.starts[start + row], self.starts[start + row + 1]):
                column = self.columns[entry]
                for feature in range(self.feature_range[column, 0], self.feature_range[column, 1]):
                    sweeper.encode_value(feature, self.value(entry, feature), codes + row, SWEPT_ROWS)

    cdef double value(self, Py_ssize_t entry, Py_ssize_t feature) noexcept nogil:
        cdef double value = self.values[entry]
        if self.transforms.operation[feature]:
            self.transforms.apply(feature, &value, 1)
        return value
