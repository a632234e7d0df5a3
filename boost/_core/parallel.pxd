# `thread` is below the `threads` given to `run_tasks`, so it can index scratch memory.
ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil

cdef enum:
    MAX_THREADS = 256

cdef int run_tasks(Task task, void* context, Py_ssize_t n_tasks, int threads) except -1 nogil


cdef inline Py_ssize_t ceil_div(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size
