"""The one parallel loop. Every threaded step of the engine is a list of tasks handed to `run_tasks`.

So it alone deals with what goes wrong around OpenMP: Ctrl-C, fork, and cores shared with other processes.
"""
import os

from boost._core import TEAM_MAY_BE_LOST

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
    #if defined(_OPENMP) && !defined(__clang__) && __GNUC__ >= 9
    #define boost_dismiss_team() omp_pause_resource(omp_pause_soft, omp_get_initial_device())
    #else
    #define boost_dismiss_team() 0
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
    int boost_dismiss_team() noexcept nogil
    long long take "boost_take"(long long* counter) noexcept nogil
    int PyErr_CheckSignals() noexcept

HAS_OPENMP = BOOST_OPENMP
THREAD_LIMIT = MAX_THREADS

# In seconds. A stall is a wait for a thread that the system has given to someone else.
cdef double SIGNAL_INTERVAL = 0.05, STALL = 0.0008, CALM = 0.015, MAX_ALONE = 0.5

cdef struct Share:
    long long next
    long long end
    char own_cache_line[112]

cdef struct TaskQueue:
    Task task
    void* context
    int threads
    bint interrupted
    double busy  # how long the calling thread worked
    double longest_task
    Share shares[MAX_THREADS]

# Shared by all calling threads without a lock: a lost update only moves a check or a retry a little.
cdef double signals_checked = 0, alone_until = 0, alone_for = 0
cdef bint team_may_be_lost = TEAM_MAY_BE_LOST


def openmp_threads() -> int:
    """The threads that OMP_NUM_THREADS and threadpoolctl allow the calling thread."""
    return omp_get_max_threads()


def _dismiss_team():
    """GNU OpenMP would wait in a forked child for the parent's threads. With none left, each starts its own."""
    boost_dismiss_team()


if hasattr(os, "register_at_fork") and not team_may_be_lost:
    os.register_at_fork(before=_dismiss_team)


cdef int run_tasks(Task task, void* context, Py_ssize_t n_tasks, int threads) except -1 nogil:
    """Run every task once, in any order. Raises what a signal handler raises, such as KeyboardInterrupt.

    A thread starts on its own contiguous share, which keeps the same rows in the same core's cache
    from call to call, and then helps with the others' shares.
    """
    cdef TaskQueue queue
    cdef int thread
    cdef double started = now() if threads > 1 and n_tasks > 1 else 0
    queue.task, queue.context, queue.interrupted, queue.longest_task = task, context, False, 0
    queue.threads = min(threads, n_tasks) if started > alone_until else 1
    for thread in range(queue.threads):
        queue.shares[thread].next = n_tasks * thread // queue.threads
        queue.shares[thread].end = n_tasks * (thread + 1) // queue.threads
    if queue.threads == 1:
        work(&queue, 0)
    elif team_may_be_lost:
        # A nested team is started afresh each time.
        with parallel(num_threads=1):
            work_as_team(&queue)
    else:
        work_as_team(&queue)
        if now() - started - queue.busy > STALL + 2 * queue.longest_task:
            work_alone_for_a_while(started)
    return -1 if queue.interrupted else 0


cdef void work_alone_for_a_while(double stalled_at) noexcept nogil:
    """On shared cores a team waits far longer than it works. Each quick relapse doubles the time alone."""
    global alone_for, alone_until
    alone_for = min(MAX_ALONE, max(CALM, 2 * alone_for)) if stalled_at - alone_until < CALM else alone_for / 4
    alone_until = now() + alone_for


cdef void work_as_team(TaskQueue* queue) noexcept nogil:
    with parallel(num_threads=queue.threads):
        work(queue, threadid())


cdef void work(TaskQueue* queue, int thread) noexcept nogil:
    global signals_checked
    cdef double started = now(), ended = started, previous, longest = 0
    cdef Share* share
    cdef long long index
    cdef int step
    for step in range(queue.threads):
        share = &queue.shares[(thread + step) % queue.threads]
        while share.next < share.end and not queue.interrupted:
            index = take(&share.next)
            if index >= share.end:
                break
            queue.task(queue.context, index, thread)
            if thread == 0:
                previous, ended = ended, now()
                longest = max(longest, ended - previous)
                if ended - signals_checked > SIGNAL_INTERVAL:
                    queue.interrupted = signal_raised()
                    signals_checked = ended = now()
    if thread == 0:
        queue.busy, queue.longest_task = ended - started, longest


cdef bint signal_raised() noexcept with gil:
    """Run Python's signal handlers. Their exception stays pending until `run_tasks` returns."""
    return PyErr_CheckSignals() != 0
