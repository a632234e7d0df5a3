from libc.stdint cimport uint8_t

from boost._core.types cimport CodeSet, FeatureSums, Node, Sums

# Sibling nodes whose histograms are wanted. The root has neither parent nor sibling, which are -1.
cdef struct Siblings:
    int parent
    int children[2]
    int lighter  # the child with the smaller Hessian
    bint last  # the children's own children will not be searched

# Who is to see one node's sums, and those of which features.
cdef struct Visitor:
    void (*see)(void* context, const FeatureSums* sums) noexcept nogil  # NULL if nobody is
    void* context
    const uint8_t* wanted  # per feature; NULL wants all


cdef inline bint wants(const Visitor* visitor, int feature) noexcept nogil:
    return visitor.wanted == NULL or visitor.wanted[feature]


cdef class HistogramBuilder:
    cdef int n_blocks
    cdef int[::1] block_starts
    cdef int batch_size

    cdef int start_tree(self, double regulariser, Sums* total) except -1 nogil
    cdef int prepare(self, const Node* nodes, int n_nodes, const CodeSet* sets, const Siblings* pairs,
                     int n_pairs) except -1 nogil
    cdef double cost(self, int pair) noexcept nogil
    cdef void visit(self, int pair, int block, int thread, const Visitor* visitors) noexcept nogil
    cdef void release(self, int node) noexcept nogil
