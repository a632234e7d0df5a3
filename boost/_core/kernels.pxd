from boost._core.kernel_table cimport Kernels

cdef Kernels simd
