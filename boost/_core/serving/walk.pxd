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
    float sign
    int32_t child
    int32_t index[2]  # the feature and its source set, which for a copied column is that column

# A step's set, which reverses its comparison for the codes in it. A word of zeros lies before and after each set,
# for the values out of its range. Steps without a set have an empty one, so nothing branches.
cdef struct StepSet:
    uint32_t first_word
    float n_codes

cdef struct TreeHeader:
    int32_t root
    int32_t depth
    int32_t output  # -1 for vector leaves
    bint has_sets


@cython.final
cdef class Walker:
    cdef Buffer step_storage, set_storage, word_storage, tree_storage
    cdef Step* steps
    cdef StepSet* sets  # NULL if no step has one
    cdef uint32_t* words
    cdef TreeHeader* trees
    cdef Py_ssize_t n_trees, n_outputs
    cdef int32_t[::1] node_of_step
    cdef int64_t[::1] payload
    cdef const double[::1] values

    cdef int copy_sets(self, forest) except -1
    cdef void walk(self, Py_ssize_t tree, const char* rows, Py_ssize_t stride, Py_ssize_t n, bint single,
                   int indexing, int32_t* reached) noexcept nogil
    cdef void add_row(self, Py_ssize_t first_tree, Py_ssize_t end_tree, const char* row, bint single,
                      int indexing, double* out) noexcept nogil
    cdef void add(self, Py_ssize_t tree, const int32_t* reached, Py_ssize_t n, double* out) noexcept nogil

    cdef inline bint has_set(self, int32_t at) noexcept nogil:
        return self.sets != NULL and self.sets[at].n_codes > 0

    cdef inline int32_t branch(self, int32_t at, double x) noexcept nogil:
        """The step after `at` for a value x."""
        cdef const Step* step = &self.steps[at]
        cdef bint is_reversed = self.sets != NULL and is_in_set(self.words, self.sets[at], x)
        return step.child + ((not step.sign * x <= step.threshold) ^ is_reversed)


cdef inline int32_t clipped_code(double x, double n_codes) noexcept nogil:
    """The whole part of x, kept from -1 to `n_codes`. NaN gives -1."""
    x = x if x > -1 else -1
    return <int32_t>(x if x < n_codes else n_codes)


cdef inline bint is_in_set(const uint32_t* words, StepSet members, double x) noexcept nogil:
    cdef int32_t code = clipped_code(x, members.n_codes)
    return words[<Py_ssize_t>members.first_word + (code >> 5)] >> (code & 31) & 1
