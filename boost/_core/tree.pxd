cimport cython

from boost._core.buffer cimport Buffer
from boost._core.types cimport CodeSet, Node


@cython.final
cdef class Tree:
    cdef readonly int n_nodes
    cdef int n_outputs, n_sets
    cdef Node* nodes
    cdef CodeSet* sets
    cdef double* cover
    cdef double* values  # of shape (outputs, nodes)
    cdef Buffer storage

    cdef int hold(self, const Node* nodes, int n_nodes, const CodeSet* sets, int n_sets, int n_outputs) except -1
