"""The one parallel loop. Every threaded step of the engine is a list of tasks handed to `run_tasks`."""
from cython.parallel cimport parallel, threadid

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define BOOST_OPENMP 1
    #else
    #include <time.h>
    #define BOOST_OPENMP 0
    #define omp_get_wtime() ((double)clock() / CLOCKS_PER_SEC)
    #define omp_get_max_threads() 1
    #endif
    #ifdef _MSC_VER
    #define boost_take(counter) (_InterlockedIncrement64(counter) - 1)
    #else
    #define boost_take(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    #endif
    """
    const bint BOOST_OPENMP
    double now "omp_get_wtime"() noexcept nogil
    int omp_get_max_threads() noexcept nogil
    long long take "boost_take"(long long* counter) noexcept nogil
    int PyErr_CheckSignals() noexcept

HAS_OPENMP = BOOST_OPENMP
THREAD_LIMIT = MAX_THREADS

cdef double SIGNAL_INTERVAL = 0.1

cdef struct Share:
    long long next
    long long end
    char own_cache_line[112]

cdef struct Job:
    Task task
    void* context
    int threads
    bint interrupted
    Share shares[MAX_THREADS]


def openmp_threads() -> int:
    """The threads that OMP_NUM_THREADS and threadpoolctl allow the calling thread."""
    return omp_get_max_threads()


cdef int run_tasks(Task task, void* context, Py_ssize_t n_tasks, int threads) except -1 nogil:
    """Run every task once, in any order. Raises what a signal handler raises, such as KeyboardInterrupt.

    A thread starts on its own contiguous share, which keeps the same rows in the same core's cache
    from call to call, and then helps with the others' shares.
    """
    cdef Job job
    cdef int thread
    job.task, job.context, job.interrupted = task, context, False
    job.threads = max(1, min(threads, n_tasks))
    for thread in range(job.threads):
        job.shares[thread].next = n_tasks * thread // job.threads
        job.shares[thread].end = n_tasks * (thread + 1) // job.threads
    if job.threads == 1:
        work(&job, 0)
    else:
        work_as_team(&job)
    return -1 if job.interrupted else 0


cdef void work_as_team(Job* job) noexcept nogil:
    with parallel(num_threads=job.threads):
        work(job, threadid())


cdef void work(Job* job, int thread) noexcept nogil:
    cdef double checked = now()
    cdef Share* share
    cdef long long index
    cdef int step
    for step in range(job.threads):
        share = &job.shares[(thread + step) % job.threads]
        while share.next < share.end and not job.interrupted:
            index = take(&share.next)
            if index >= share.end:
                break
            job.task(job.context, index, thread)
            if thread == 0 and now() - checked > SIGNAL_INTERVAL:
                job.interrupted = signal_raised()
                checked = now()


cdef bint signal_raised() noexcept with gil:
    """Run Python's signal handlers. Their exception stays pending until `run_tasks` returns."""
    return PyErr_CheckSignals() != 0
