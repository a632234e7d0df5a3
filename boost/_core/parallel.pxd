# `thread` is below the `threads` given to `run_tasks`, so it can index scratch memory.
ctypedef void (*Task)(void* context, Py_ssize_t index, int thread) noexcept nogil

cdef enum:
    MAX_THREADS = 256
    MIN_UNLOCKED_VALUES = 8192

cdef int run_tasks(Task task, void* context, Py_ssize_t n_tasks, int threads) except -1 nogil


cdef inline int run_pass(Task task, void* context, Py_ssize_t n_tasks, int threads, Py_ssize_t n_values) except -1:
    """`run_tasks` for a caller with the GIL, which it keeps if getting it back could take longer than the work."""
    if n_values < MIN_UNLOCKED_VALUES:
        return run_tasks(task, context, n_tasks, threads)
    with nogil:
        return run_tasks(task, context, n_tasks, threads)


cdef inline Py_ssize_t ceil_div(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size
