"""Work that goes query by query: LambdaMART's derivatives, NDCG and average precision."""
import numpy as np

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from boost._core.intrinsics cimport mix
from boost._core.kernel_table cimport RankedQuery
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_tasks

cdef enum:
    QUERIES_PER_TASK = 32
    INSERTION_ROWS = 48
    # Keeps the threads' scratch on different cache lines.
    PADDING = 16

cdef struct QueryPass:
    void* queries
    const double* score
    bint by_ndcg
    double* result  # per query, when measuring
    float* gradient  # per row, when differentiating
    float* hessian


@cython.final
cdef class Queries:
    """Rows in queries: query q has rows `starts[q]` to `starts[q + 1]`. `gain` is what each row is worth.

    The order by score is kept from call to call, where it changes little and is quick to mend.
    """

    cdef const Py_ssize_t[::1] starts
    cdef const double[::1] gain
    cdef double[::1] discount, ideal
    cdef int32_t[::1] order, spare
    cdef float[:, :, ::1] scratch
    cdef int threads, top

    def __init__(self, starts, gain, int top, int threads):
        sizes = np.diff(starts)
        self.starts, self.gain, self.top, self.threads = starts, gain, top, threads
        self.discount = 1 / np.log2(np.arange(sizes.max(initial=0)) + 2)
        self.scratch = np.zeros((threads, 6, sizes.max(initial=0) + PADDING), np.float32)
        self.order, self.spare = np.arange(len(gain), dtype=np.int32), np.empty(len(gain), np.int32)
        self.ideal = np.ones(len(sizes))
        self.ideal = self.measure(gain, True)
        self.shuffle()

    def measure(self, const double[::1] score, bint by_ndcg):
        """Each query's NDCG or average precision at `top`, averaged over the orders of tied rows.

        A query with nothing relevant gets NaN.
        """
        result = np.empty(self.ideal.shape[0])
        if not len(result):
            return result
        cdef double[::1] out = result
        cdef QueryPass arguments = QueryPass(<void*>self, &score[0], by_ndcg, &out[0], NULL, NULL)
        with nogil:
            run_tasks(measure_queries, &arguments, ceil_div(self.ideal.shape[0], QUERIES_PER_TASK), self.threads)
        return result

    def lambdas(self, const double[::1] score, bint by_ndcg, float[::1] gradient, float[::1] hessian):
        """Derivatives of the logistic loss of each pair that has a row in the `top`.

        With `by_ndcg` a pair counts for as much as swapping it would change the query's NDCG.
        """
        if not score.shape[0]:
            return
        cdef QueryPass arguments = QueryPass(<void*>self, &score[0], by_ndcg, NULL, &gradient[0], &hessian[0])
        with nogil:
            run_tasks(pair_queries, &arguments, ceil_div(self.ideal.shape[0], QUERIES_PER_TASK), self.threads)

    cdef void shuffle(self) noexcept:
        """Ties keep their previous order. Starting at random stops the file's order from breaking them."""
        cdef Py_ssize_t query, row, other, start
        for query in range(self.ideal.shape[0]):
            start = self.starts[query]
            for row in range(start, self.starts[query + 1]):
                other = start + mix(self.starts[query + 1] - start, row - start) % (row - start + 1)
                self.order[row] = self.order[other]
                self.order[other] = row

    cdef void measure_query(self, QueryPass arguments, Py_ssize_t query) noexcept nogil:
        cdef Py_ssize_t start = self.starts[query], n = self.starts[query + 1] - start
        cdef Py_ssize_t rank, first = 0, end, top = min(n, self.top)
        cdef int32_t* order = &self.order[start]
        cdef double tied_gain, mean, others, total = 0, above = 0
        sort_by_score(order, &self.spare[start], n, arguments.score)
        while first < n and (first < top or not arguments.by_ndcg):
            end, tied_gain = first, 0
            while end < n and (end == first or arguments.score[order[end]] == arguments.score[order[first]]):
                tied_gain += self.gain[order[end]]
                end += 1
            mean, others = tied_gain / (end - first), (tied_gain - 1) / max(1, end - first - 1)
            for rank in range(first, min(end, top)):
                if arguments.by_ndcg:
                    total += mean * self.discount[rank]
                else:
                    total += mean * (above + 1 + (rank - first) * others) / (rank + 1)
            first, above = end, above + tied_gain
        arguments.result[query] = total / (self.ideal[query] if arguments.by_ndcg else min(above, <double>top))

    cdef void pair_query(self, QueryPass arguments, Py_ssize_t query, int thread) noexcept nogil:
        cdef Py_ssize_t rank, start = self.starts[query], n = self.starts[query + 1] - start
        cdef int32_t* order = &self.order[start]
        sort_by_score(order, &self.spare[start], n, arguments.score)
        cdef double best = arguments.score[order[0]], scale = 1 / self.ideal[query] if self.ideal[query] > 0 else 0
        cdef RankedQuery ranked = RankedQuery(
            n, min(n, self.top), arguments.by_ndcg, &self.scratch[thread, 0, 0], &self.scratch[thread, 1, 0],
            &self.scratch[thread, 2, 0], &self.scratch[thread, 3, 0], &self.scratch[thread, 4, 0],
            &self.scratch[thread, 5, 0])
        for rank in range(n):
            ranked.score[rank] = arguments.score[order[rank]] - best
            ranked.gain[rank] = self.gain[order[rank]] * scale
            ranked.discount[rank] = self.discount[rank]
        cdef double pull = simd.pair_lambdas(ranked)
        # A query's pull grows only as the logarithm of its pairs', so that long queries do not drown short ones.
        cdef float damping = log2(1 + pull) / pull if pull > 1e-9 else 1
        for rank in range(n):
            arguments.gradient[order[rank]] = ranked.gradient[rank] * damping
            arguments.hessian[order[rank]] = max(ranked.hessian[rank] * damping, <float>1e-16)


cdef void measure_queries(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    cdef QueryPass arguments = (<QueryPass*>context)[0]
    cdef Py_ssize_t query, n_queries = (<Queries>arguments.queries).ideal.shape[0]
    for query in range(task * QUERIES_PER_TASK, min(n_queries, (task + 1) * QUERIES_PER_TASK)):
        (<Queries>arguments.queries).measure_query(arguments, query)


cdef void pair_queries(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef QueryPass arguments = (<QueryPass*>context)[0]
    cdef Py_ssize_t query, n_queries = (<Queries>arguments.queries).ideal.shape[0]
    for query in range(task * QUERIES_PER_TASK, min(n_queries, (task + 1) * QUERIES_PER_TASK)):
        (<Queries>arguments.queries).pair_query(arguments, query, thread)


cdef void sort_by_score(int32_t* rows, int32_t* spare, Py_ssize_t n, const double* score) noexcept nogil:
    """A stable merge sort, highest score first, that is quick on rows already nearly in order."""
    cdef Py_ssize_t i, place, other, half = n // 2
    cdef int32_t row
    if n <= INSERTION_ROWS:
        for i in range(1, n):
            row, place = rows[i], i
            while place and score[rows[place - 1]] < score[row]:
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = row
        return
    sort_by_score(rows, spare, half, score)
    sort_by_score(rows + half, spare, n - half, score)
    memcpy(spare, rows, half * sizeof(int32_t))
    i, other = 0, half
    while i < half:
        if other < n and score[rows[other]] > score[spare[i]]:
            rows[i + other - half] = rows[other]
            other += 1
        else:
            rows[i + other - half] = spare[i]
            i += 1
