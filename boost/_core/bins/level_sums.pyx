"""Sum the rows of each level and part, for target encoding."""
import numpy as np

from libc.stdint cimport int32_t, uint8_t


def sum_by_level(const int32_t[::1] codes, const uint8_t[::1] parts, const double[:, :, :] derivatives,
                 Py_ssize_t n_codes, Py_ssize_t n_parts):
    """The count, each output's gradient and each output's Hessian, by code and part.

    `derivatives` has the shape (2, outputs, rows).
    """
    cdef Py_ssize_t row, output, n_outputs = derivatives.shape[1]
    cdef double[:, :, ::1] sums = np.zeros((n_codes, n_parts, 1 + 2 * n_outputs))
    cdef double* cell
    with nogil:
        for row in range(codes.shape[0]):
            cell = &sums[codes[row], parts[row], 0]
            cell[0] += 1
            for output in range(n_outputs):
                cell[1 + output] += derivatives[0, output, row]
                cell[1 + n_outputs + output] += derivatives[1, output, row]
    return np.ascontiguousarray(np.moveaxis(sums.base, 2, 0))
