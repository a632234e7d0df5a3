cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from boost._core.buffer cimport Buffer

ctypedef fused real_t:
    float
    double

# A node, arranged so that one comparison also settles missing values: a row goes to `child + 1` unless
# sign * x <= threshold. NaN always does, so where it belongs on the left the sign is -1 and the children
# change places. A leaf is its own `child + 1` with a NaN threshold, so walking past it changes nothing.
cdef struct Step:
    double threshold
    float sign  # 0 for a split on categories, whose missing values go to `child + threshold`
    int32_t child
    int32_t index[2]  # the feature and its source set, which for a copied column is that column

cdef struct TreeHeader:
    int32_t root
    int32_t depth
    int32_t output  # -1 for vector leaves


@cython.final
cdef class Walker:
    cdef Buffer step_storage, tree_storage
    cdef Step* steps
    cdef TreeHeader* trees
    cdef Py_ssize_t n_trees, n_outputs
    cdef bint has_categories
    cdef int32_t[::1] node_of_step
    cdef int64_t[::1] payload
    cdef const double[::1] values
    cdef const int32_t[::1] n_words
    cdef const uint32_t[::1] words

    cdef void walk(self, Py_ssize_t tree, const char* rows, Py_ssize_t stride, Py_ssize_t n, bint single,
                   int indexing, int32_t* reached) noexcept nogil
    cdef void add_row(self, Py_ssize_t first_tree, Py_ssize_t end_tree, const char* row, bint single,
                      int indexing, double* out) noexcept nogil
    cdef int32_t branch_on_set(self, int32_t at, double x) noexcept nogil
    cdef void add(self, Py_ssize_t tree, const int32_t* reached, Py_ssize_t n, double* out) noexcept nogil

    cdef inline int32_t branch(self, int32_t at, double x) noexcept nogil:
        """The step after `at` for a value x."""
        cdef const Step* step = &self.steps[at]
        if step.sign == 0:
            return self.branch_on_set(at, x)
        return step.child + (not step.sign * x <= step.threshold)
