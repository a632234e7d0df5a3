cimport cython

from boost._core.fixed_point cimport Units, Words
from boost._core.partition cimport Partition
from boost._core.types cimport Sums


@cython.final
cdef class LocalRows:
    cdef Partition partition
    cdef Words words
    cdef const float[::1] gradient, hessian
    cdef bint sampled, was_sampled

    cdef Sums start_tree(self, Units units) except *
