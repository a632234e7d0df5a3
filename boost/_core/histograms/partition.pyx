"""Keep track of which rows are in which node."""
import numpy as np

cimport cython
from libc.string cimport memmove, memset

from boost._core.buffer cimport start_of
from boost._core.histograms.codes cimport Window
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_pass, run_tasks
from boost._core.types cimport LEAF, bin_t, contains

cdef enum:
    MAX_CHUNK_ROWS = 65536
    BATCH_ROWS = 256
    MIN_ROWS_PER_THREAD = 1024
    COUNTS_PER_CACHE_LINE = 8

# The codes that go right are a range or, if `left_set` is not NULL, all that it lacks.
cdef struct Side:
    uint16_t first_code
    uint16_t n_codes
    const CodeSet* left_set
    int32_t left_child

cdef struct SamplingPass:
    void* partition
    const float* hessian

cdef struct DividingPass:
    void* partition
    const Node* nodes
    const CodeSet* sets
    const Siblings* pairs
    int n_pairs

cdef struct RoutingPass:
    void* partition
    void* tree


@cython.final
cdef class Partition:
    """The rows of binned features, in chunks that are partitioned independently of each other.

    A chunk is small enough for 16-bit row numbers and for its work to stay in one core's cache. Its `order`
    has three layers. The first lists the root's rows, followed by those left out of the sample; dividing a
    node moves its rows to the same positions of the second or third layer, in turn.
    """

    def __init__(self, Codes codes, const int[::1] n_bins, int threads):
        self.codes, self.n_bins, self.n_rows = codes, n_bins, codes.n_rows
        self.threads = max(1, min(threads, self.n_rows // MIN_ROWS_PER_THREAD))
        cdef Py_ssize_t room = max(1, self.n_rows)  # a Dask worker may have none of a set's rows
        self.chunk_rows = ceil_div(room, self.threads * ceil_div(room, self.threads * MAX_CHUNK_ROWS))
        self.n_chunks = ceil_div(room, self.chunk_rows)
        order = np.empty((self.n_chunks, 3 * self.chunk_rows), np.uint16)
        order[:, :self.chunk_rows] = np.arange(self.chunk_rows)
        self.order = order
        self.n_sampled = np.diff(np.r_[:room:self.chunk_rows, self.n_rows]).astype(np.uint32)
        self.span_storage, self.count_storage, self.divided_storage = Buffer(), Buffer(), Buffer()
        self.node_of_row = np.empty(self.n_rows, np.int32)
        cdef const int32_t[::1] leaves = self.node_of_row
        self.leaves = <int32_t*>start_of(leaves)
        self.start(NULL)

    def route(self, Tree tree, bint adds_cover):
        """Note the leaf of every row, sampled or not, in `node_of_row`, and perhaps count the rows in the cover."""
        cdef Py_ssize_t thread, node, stride = tree.n_nodes + COUNTS_PER_CACHE_LINE
        cdef RoutingPass arguments = RoutingPass(<void*>self, <void*>tree)
        self.reserve(tree.n_nodes)
        cdef int64_t* counts = <int64_t*>self.count_storage.reserve(self.threads * stride * sizeof(int64_t))
        memset(counts, 0, self.threads * stride * sizeof(int64_t))
        run_pass(route_chunk, &arguments, self.n_chunks, self.threads, self.n_rows)
        if not adds_cover:
            return
        for thread in range(self.threads):
            for node in range(tree.n_nodes):
                tree.cover[node] += counts[thread * stride + node]

    cdef int reserve(self, Py_ssize_t n_nodes) except -1 nogil:
        if n_nodes <= self.capacity:
            return 0
        cdef Py_ssize_t chunk, capacity = max(128, 2 * n_nodes)
        self.divided = <uint8_t*>self.divided_storage.reserve(capacity)
        self.spans = <Span*>self.span_storage.reserve(self.n_chunks * capacity * sizeof(Span))
        for chunk in reversed(range(self.n_chunks)):
            memmove(self.spans + chunk * capacity, self.spans + chunk * self.capacity,
                    self.capacity * sizeof(Span))
        self.capacity = capacity
        return 0

    cdef int start(self, const float* hessian) except -1 nogil:
        """Begin a tree on the rows with a positive Hessian. NULL keeps the previous sample, at first all."""
        cdef SamplingPass arguments = SamplingPass(<void*>self, hessian)
        cdef Py_ssize_t chunk
        self.reserve(1)
        memset(self.divided, 0, self.capacity)
        if hessian != NULL:
            run_tasks(sample_chunk, &arguments, self.n_chunks, self.threads)
        for chunk in range(self.n_chunks):
            self.spans[chunk * self.capacity] = Span(0, self.n_sampled[chunk])
        return 0

    cdef void sample_chunk(self, const float* hessian, Py_ssize_t chunk) noexcept nogil:
        cdef Py_ssize_t row, first = chunk * self.chunk_rows, n = min(self.chunk_rows, self.n_rows - first)
        cdef uint16_t* order = &self.order[chunk, 0]
        cdef Py_ssize_t n_sampled = 0
        for row in range(n):
            order[n_sampled] = order[n - 1 - row + n_sampled] = row
            n_sampled += hessian[first + row] > 0
        self.n_sampled[chunk] = n_sampled

    cdef int divide(self, const Node* nodes, int n_nodes, const CodeSet* sets, const Siblings* pairs,
                    int n_pairs) except -1 nogil:
        """Divide the sampled rows of each pair's parent."""
        cdef Py_ssize_t pair, n_rows = 0
        cdef DividingPass arguments = DividingPass(<void*>self, nodes, sets, pairs, n_pairs)
        self.reserve(n_nodes)
        for pair in range(n_pairs):
            self.divided[pairs[pair].parent] = True
            n_rows += self.count(pairs[pair].parent)
            self.codes.expect(nodes[pairs[pair].parent].feature, self.count(pairs[pair].parent))
        return run_tasks(divide_chunk, &arguments, self.n_chunks, min(self.threads, n_rows // MIN_ROWS_PER_THREAD))

    cdef void divide_span(self, const Node* nodes, const CodeSet* sets, int node, Py_ssize_t chunk, bint to_leaves,
                          int thread) noexcept nogil:
        """Give a node's rows to its children: as their spans, or with `to_leaves` straight as the rows' leaves."""
        cdef Node split = nodes[node]
        cdef Span* spans = self.spans + chunk * self.capacity
        cdef Span span = spans[node]
        cdef Py_ssize_t first = chunk * self.chunk_rows
        cdef uint32_t n_left, start = span.start
        start = start + self.chunk_rows if start < 2 * self.chunk_rows else start - self.chunk_rows
        cdef const uint16_t* rows = &self.order[chunk, 0] + span.start
        cdef uint16_t* out = &self.order[chunk, 0] + start
        cdef int32_t* leaves = self.leaves + first if to_leaves else NULL
        cdef Window column = self.codes.open(split.feature, first, self.chunk_rows, thread)
        # The missing code follows the last bin, so the codes that go right form one range.
        cdef Side right = Side(
            split.cut + 1 - column.origin, self.n_bins[split.feature] - split.cut - split.missing_left,
            NULL, split.left)
        if split.on_set:
            right.left_set = sets + split.cut
        if column.wide:
            n_left = divide_rows(<const uint16_t*>column.codes, column.stride, right, rows, span.count, out, leaves)
        elif column.stride == 1:  # the usual case, which a constant makes quicker
            n_left = divide_rows(<const uint8_t*>column.codes, 1, right, rows, span.count, out, leaves)
        else:
            n_left = divide_rows(<const uint8_t*>column.codes, column.stride, right, rows, span.count, out, leaves)
        self.codes.close(column)
        spans[split.left] = Span(start, n_left)
        spans[split.left + 1] = Span(start + n_left, span.count - n_left)

    cdef void route_chunk(self, Tree tree, Py_ssize_t chunk, int thread) noexcept nogil:
        cdef int64_t* counts = <int64_t*>self.count_storage.data + thread * (tree.n_nodes + COUNTS_PER_CACHE_LINE)
        cdef Span* root = self.spans + chunk * self.capacity
        cdef Span sampled = root[0]
        cdef Py_ssize_t n_left_out = min(self.chunk_rows, self.n_rows - chunk * self.chunk_rows) - sampled.count
        self.route_spans(tree, chunk, True, counts, thread)
        if n_left_out:
            root[0] = Span(sampled.count, n_left_out)
            self.route_spans(tree, chunk, False, counts, thread)
            root[0] = sampled

    cdef void route_spans(self, Tree tree, Py_ssize_t chunk, bint resume, int64_t* counts, int thread) noexcept nogil:
        """Take the root's span down to the leaves; with `resume`, from where `divide` left it."""
        cdef const Span* spans = self.spans + chunk * self.capacity
        cdef int32_t* leaves = self.leaves + chunk * self.chunk_rows
        cdef const uint16_t* rows
        cdef Py_ssize_t i
        cdef int node, left, child
        cdef bint done, to_leaves
        if tree.n_nodes == 1:
            rows = &self.order[chunk, 0] + spans[0].start
            for i in range(spans[0].count):
                leaves[rows[i]] = 0
            counts[0] += spans[0].count
        for node in range(tree.n_nodes):
            if tree.nodes[node].feature == LEAF:
                continue
            left, done = tree.nodes[node].left, resume and self.divided[node]
            to_leaves = not done and tree.nodes[left].feature == LEAF and tree.nodes[left + 1].feature == LEAF
            if not done:
                self.divide_span(tree.nodes, tree.sets, node, chunk, to_leaves, thread)
            for child in range(left, left + 2):
                if tree.nodes[child].feature == LEAF:
                    counts[child] += spans[child].count
                    if not to_leaves:
                        rows = &self.order[chunk, 0] + spans[child].start
                        for i in range(spans[child].count):
                            leaves[rows[i]] = child

    cdef Py_ssize_t count(self, int node) noexcept nogil:
        cdef Py_ssize_t chunk, total = 0
        for chunk in range(self.n_chunks):
            total += self.spans[chunk * self.capacity + node].count
        return total

    cdef Py_ssize_t gather(self, int node, Cursor* cursor, Py_ssize_t limit, uint32_t* rows) noexcept nogil:
        """List up to `limit` more of the node's rows, and return how many."""
        cdef Py_ssize_t i, n, filled = 0
        cdef const uint16_t* source
        cdef uint32_t first
        cdef Span span
        while filled < limit and cursor.chunk < cursor.end_chunk:
            span = self.spans[cursor.chunk * self.capacity + node]
            source = &self.order[cursor.chunk, 0] + span.start + cursor.offset
            first = cursor.chunk * self.chunk_rows
            n = min(span.count - cursor.offset, limit - filled)
            for i in range(n):
                rows[filled + i] = first + source[i]
            filled += n
            cursor.offset += n
            if cursor.offset == span.count:
                cursor.chunk, cursor.offset = cursor.chunk + 1, 0
        return filled


cdef void sample_chunk(void* context, Py_ssize_t chunk, int _thread) noexcept nogil:
    cdef const SamplingPass* arguments = <SamplingPass*>context
    (<Partition>arguments.partition).sample_chunk(arguments.hessian, chunk)


cdef void divide_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const DividingPass* arguments = <DividingPass*>context
    cdef int pair
    for pair in range(arguments.n_pairs):
        (<Partition>arguments.partition).divide_span(
            arguments.nodes, arguments.sets, arguments.pairs[pair].parent, chunk, False, thread)


cdef void route_chunk(void* context, Py_ssize_t chunk, int thread) noexcept nogil:
    cdef const RoutingPass* arguments = <RoutingPass*>context
    (<Partition>arguments.partition).route_chunk(<Tree>arguments.tree, chunk, thread)


cdef inline Py_ssize_t divide_rows(const bin_t* column, const Py_ssize_t stride, Side side, const uint16_t* rows,
                                   Py_ssize_t n, uint16_t* out, int32_t* leaves) noexcept nogil:
    """Fill `out` with the left rows from its front and the right rows from its back, or fill `leaves`.

    Returns how many went left. A single unsigned comparison decides, and nothing branches.
    """
    cdef uint16_t first_right = side.first_code, n_right = side.n_codes
    cdef uint16_t codes[BATCH_ROWS]
    cdef Py_ssize_t i, row, right, size, done = 0, n_left = 0
    if leaves != NULL:
        for i in range(n):
            row = rows[i]
            if side.left_set == NULL:
                right = <uint16_t>(column[row * stride] - first_right) < n_right
            else:
                right = not contains(side.left_set, column[row * stride])
            leaves[row] = side.left_child + right
            n_left += 1 - right
        return n_left
    while done < n:
        size = (n - done - 1) % BATCH_ROWS + 1
        for i in range(size // 4):
            fetch(column, stride, rows + done + 4 * i, 4, codes + 4 * i)
        fetch(column, stride, rows + done + size // 4 * 4, size % 4, codes + size // 4 * 4)
        if side.left_set != NULL:
            simd.flag_members(side.left_set, codes, size)
            first_right, n_right = 0, 1
        n_left += simd.divide(
            codes, rows + done, size, first_right, n_right, out + n_left, out + n - (done - n_left))
        done += size
    return n_left


cdef inline void fetch(const bin_t* column, Py_ssize_t stride, const uint16_t* rows, const int n,
                       volatile uint16_t* codes) noexcept nogil:
    """`volatile` stops the compiler from emulating a vector gather, which takes twice as long."""
    cdef int i
    for i in range(n):
        codes[i] = column[rows[i] * stride]
