"""Working memory that starts on a cache line."""
import math

import numpy as np

cimport cython
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy


@cython.final
cdef class Buffer:
    """Zeroed bytes that can grow without the GIL, keeping their contents."""

    def __dealloc__(self):
        free(self.allocation)

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Hold at least `size` bytes. Pointers from earlier calls are void if that takes more room."""
        if self.data != NULL and size <= self.capacity:
            return self.data
        cdef size_t capacity = max(size, 2 * self.capacity)
        cdef void* allocation = calloc(capacity + CACHE_LINE, 1)
        if allocation == NULL:
            with gil:
                raise MemoryError(f"cannot allocate {capacity:,} bytes")
        cdef char* data = on_cache_line(allocation)
        if self.data != NULL:
            memcpy(data, self.data, self.capacity)
        free(self.allocation)
        self.allocation, self.data, self.capacity = allocation, data, capacity
        return data


def aligned_zeros(shape, dtype=np.float64):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    cdef unsigned char[::1] view = memory
    start = CACHE_LINE - <size_t>&view[0] % CACHE_LINE
    return memory[start:start + size].view(dtype).reshape(shape)
