from boost._core.shards.fixed_point cimport Units
from boost._core.types cimport FeatureSums, Node, Sums

# Sibling nodes whose histograms are wanted. The root is a family of one, with parent and children[1] -1.
cdef struct Family:
    int parent
    int children[2]
    int lighter  # the child with the smaller Hessian
    bint last  # the children's own children will not be searched

ctypedef void (*Visitor)(void* context, int child, const FeatureSums* sums) noexcept nogil


cdef class Shard:
    cdef int n_blocks
    cdef int[::1] block_starts
    cdef int batch_size

    cdef Sums start_tree(self, Units units) except *
    cdef int prepare(self, const Node* nodes, int n_nodes, const Family* families,
                     int n_families) except -1 nogil
    cdef double cost(self, int family) noexcept nogil
    cdef void visit(self, int family, int block, int thread, Visitor visitor, void* context) noexcept nogil
    cdef void release(self, int node) noexcept nogil
