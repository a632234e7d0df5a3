"""Count the edges below a value in a step or two, instead of a full binary search."""
import numpy as np

cimport cython
from libc.math cimport INFINITY

from boost._core.kernel_table cimport tree_levels
from boost._core.kernels cimport simd

cdef enum:
    BUCKETS_PER_EDGE = 4


@cython.final
cdef class EdgeIndex:
    """For each feature, a grid of equal buckets that knows how many edges precede each bucket.

    That leaves a binary search among one bucket's edges. A feature has at most 65,535 edges, in order.
    """

    def __init__(self, edges):
        self.storage = Buffer()
        self.lookups = <Lookup*>self.storage.reserve(len(edges) * sizeof(Lookup))
        cdef Py_ssize_t feature, start = 0, total = sum([len(some) + 1 for some in edges])
        # A search may read up to twice its feature's length ahead, where it must find infinities.
        self.edges = np.full(3 * total + 4, INFINITY)
        self.edges_before = np.zeros(BUCKETS_PER_EDGE * total, np.uint16)
        for feature in range(len(edges)):
            self.lookups[feature].first_edge = 3 * start
            self.lookups[feature].first_bucket = BUCKETS_PER_EDGE * start
            self.index(&self.lookups[feature], edges[feature])
            start += len(edges[feature]) + 1

    cdef void index(self, Lookup* lookup, const double[::1] edges) except *:
        cdef Py_ssize_t i, n = edges.shape[0], n_buckets = BUCKETS_PER_EDGE * n + 1
        cdef uint16_t* before = &self.edges_before[lookup.first_bucket]
        cdef int32_t bucket
        lookup.n_edges, lookup.window, lookup.grid = n, 1, Grid(0, 0, n_buckets - 1)
        # The outermost edges may stand for infinities, and would stretch the grid past all use.
        if n > 3 and 0 < n_buckets / (edges[n - 2] - edges[1]) < INFINITY:
            lookup.grid = Grid(edges[1], (n_buckets - 3) / (edges[n - 2] - edges[1]), n_buckets - 1)
        for i in range(n):
            self.edges[lookup.first_edge + i] = edges[i]
            simd.find_buckets(&edges[i], 1, lookup.grid, &bucket)
            before[bucket + 1] += 1
            if before[bucket + 1] == lookup.window:
                lookup.window *= 2
        for i in range(1, n_buckets):
            before[i] += before[i - 1]
        if n >= TREE_EDGES:
            return
        cdef int level, edge, n_levels = tree_levels(n)
        for level in range(n_levels):
            for i in range(1 << level):
                edge = ((2 * i + 1) << n_levels - 1 - level) - 1
                lookup.tree[(1 << level) + i] = edges[edge] if edge < n else INFINITY

    cdef bint locate(self, Py_ssize_t feature, const double* values, Py_ssize_t n,
                     int32_t* found) noexcept nogil:
        """Count the edges below up to 256 values; NaN gets one more than all of them, and makes the result true."""
        cdef const Lookup* lookup = &self.lookups[feature]
        cdef const uint16_t* before = &self.edges_before[lookup.first_bucket]
        cdef const double* edges = &self.edges[lookup.first_edge]
        cdef Py_ssize_t i
        cdef int32_t position, step = lookup.window >> 1
        cdef bint any_missing
        if lookup.n_edges < simd.vector_bytes // 2:
            any_missing, step = simd.count_edges(values, n, edges, lookup.tree, lookup.n_edges, found), 0
        else:
            any_missing = simd.find_buckets(values, n, lookup.grid, found)
            for i in range(n):
                position = before[found[i]]
                found[i] = position + (step & -<int32_t>(values[i] > edges[position + step - 1]))
        while step > 1:
            step >>= 1
            for i in range(n):
                found[i] += step & -<int32_t>(values[i] > edges[found[i] + step - 1])
        if any_missing:
            position = lookup.n_edges + 1
            for i in range(n):
                found[i] += position & -<int32_t>(values[i] != values[i])
        return any_missing
