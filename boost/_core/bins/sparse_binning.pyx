"""Bins for the columns of a CSC matrix, exactly as its dense form would get them."""
import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint16_t

from boost._core.bins.binning cimport fill_edges, fill_runs
from boost._core.bins.edge_index cimport count_below


def sparse_edges(const int64_t[::1] starts, double[::1] values, Py_ssize_t n_rows, Py_ssize_t max_bins):
    """All columns' edges in one array, how many each has, and its number of distinct values.

    `values` is sorted within each column here, in place, and must hold no zero.
    """
    cdef Py_ssize_t n_columns = starts.shape[0] - 1, column, n, place, total = 0
    cdef Py_ssize_t longest = np.diff(starts).max() + 1
    cdef double[::1] distinct = np.empty(longest)
    cdef int64_t[::1] counts = np.empty(longest, np.int64), n_distinct = np.zeros(n_columns, np.int64)
    cdef int64_t[::1] n_edges = np.zeros(n_columns, np.int64)
    cdef double[::1] edges = np.empty(np.minimum(np.diff(starts), max_bins).sum() + 1)
    array = np.asarray(values)
    for column in range(n_columns):
        n = starts[column + 1] - starts[column]
        if n == 0:
            continue
        array[starts[column]:starts[column + 1]].sort()
        n = place = fill_runs(&values[starts[column]], n, &distinct[0], &counts[0])
        if starts[column + 1] - starts[column] < n_rows:
            while place and distinct[place - 1] > 0:
                distinct[place], counts[place] = distinct[place - 1], counts[place - 1]
                place -= 1
            distinct[place], counts[place] = 0, n_rows - (starts[column + 1] - starts[column])
            n += 1
        n_distinct[column] = n
        n_edges[column] = fill_edges(&distinct[0], &counts[0], n, max_bins, &edges[total])
        total += n_edges[column]
    return np.array(edges[:total]), np.asarray(n_edges), np.asarray(n_distinct)


def sparse_codes(const int64_t[::1] starts, const double[::1] values, const int64_t[::1] edge_starts,
                 const double[::1] edges):
    """The bin of each entry and of each column's zero. NaN gets the code after the column's last bin."""
    cdef uint16_t[::1] codes = np.empty(values.shape[0], np.uint16)
    cdef uint16_t[::1] zero_bins = np.empty(starts.shape[0] - 1, np.uint16)
    cdef Py_ssize_t column, entry, n
    cdef const double* own
    with nogil:
        for column in range(zero_bins.shape[0]):
            own, n = &edges[edge_starts[column]], edge_starts[column + 1] - edge_starts[column]
            zero_bins[column] = count_below(own, n, 0)
            for entry in range(starts[column], starts[column + 1]):
                codes[entry] = n if isnan(values[entry]) else count_below(own, n, values[entry])
    return np.asarray(codes), np.asarray(zero_bins)
