cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    CACHE_LINE = 64

ctypedef fused element_t:
    float
    int32_t
    int64_t
    uint8_t


@cython.final
cdef class Buffer:
    cdef void* data
    cdef void* allocation
    cdef size_t capacity

    cdef void* reserve(self, size_t size) except NULL nogil


cdef inline char* on_cache_line(void* memory) noexcept nogil:
    """The next start of a line: a vector that straddles two takes twice as long to load or store."""
    return <char*>memory + CACHE_LINE - <size_t>memory % CACHE_LINE


cdef inline const element_t* start_of(const element_t[::1] view) noexcept nogil:
    """For what has an entry per row: a Dask worker may have no rows."""
    return &view[0] if view.shape[0] else NULL
