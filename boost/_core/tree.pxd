cimport cython

from boost._core.buffer cimport Buffer
from boost._core.types cimport Node


@cython.final
cdef class Tree:
    cdef readonly int n_nodes
    cdef int n_outputs
    cdef Node* nodes
    cdef double* cover
    cdef double* values  # of shape (outputs, nodes)
    cdef Buffer storage

    cdef int hold(self, const Node* nodes, int n_nodes, int n_outputs) except -1
