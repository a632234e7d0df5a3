"""Grow one tree's structure from histograms."""
cimport cython
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t

from boost._core.buffer cimport Buffer
from boost._core.histograms.builder cimport Siblings, HistogramBuilder
from boost._core.intrinsics cimport mix
from boost._core.tree cimport Tree
from boost._core.trees.feature_sampler cimport FeatureSampler
from boost._core.trees.split cimport SplitRequest, Split, SplitFinder
from boost._core.types cimport LEAF, CodeSet, Interval, Node, Sums, divide_bounds, newton_step

cdef enum:
    # A key's earlier draws go to the node's children and to sampling its features.
    FIRST_LEVEL_DRAW = 4

# What the grower knows of a node besides the Node itself.
cdef struct NodeState:
    int parent
    int depth
    uint64_t key  # of its place in the tree, for random draws
    Sums total
    Interval bounds
    Split best


def derive_key(key, uint64_t index):
    """A key for random draws that is unrelated to those of other indices."""
    return mix(mix(key % 2**64, 0), index)


@cython.final
cdef class Grower:
    """Splits every leaf that gains down to `max_depth` or, given `max_leaves`, the best leaf first.

    The frontier holds the leaves that have a split waiting: a stack in the first case, from which a batch
    is split at once, and a heap by gain in the second.
    """

    cdef HistogramBuilder builder
    cdef SplitFinder finder
    cdef FeatureSampler sampler
    cdef int max_depth, max_nodes, batch_size
    cdef bint best_first
    cdef double max_step, regulariser
    cdef Buffer node_storage, set_storage, state_storage, frontier_storage, path_storage
    cdef Buffer pair_storage, request_storage, allowed_storage
    cdef Node* nodes
    cdef CodeSet* sets
    cdef NodeState* states
    cdef int* frontier
    cdef Siblings* pairs
    cdef SplitRequest* requests
    cdef int n_nodes, n_sets, n_frontier, n_pairs

    def __init__(self, HistogramBuilder builder, SplitFinder finder, FeatureSampler sampler, settings,
                 bint bounds_steps):
        self.builder, self.finder, self.sampler = builder, finder, sampler
        self.best_first = settings.max_leaves is not None
        self.max_nodes = 2 * settings.max_leaves - 1 if self.best_first else INT_MAX
        self.max_depth = settings.max_depth or INT_MAX
        if self.best_first:
            self.batch_size = 1
        elif finder.oblivious:
            self.batch_size = 2 ** (settings.max_depth - 1)  # a whole level chooses its split at once
        else:
            self.batch_size = builder.batch_size
        self.max_step = settings.max_delta_step if bounds_steps and settings.max_delta_step else INFINITY
        self.regulariser = settings.reg_lambda + settings.min_child_weight
        self.node_storage, self.state_storage, self.frontier_storage = Buffer(), Buffer(), Buffer()
        self.path_storage, self.pair_storage, self.request_storage = Buffer(), Buffer(), Buffer()
        self.allowed_storage, self.set_storage = Buffer(), Buffer()
        self.pairs = <Siblings*>self.pair_storage.reserve(self.batch_size * sizeof(Siblings))
        self.requests = <SplitRequest*>self.request_storage.reserve(2 * self.batch_size * sizeof(SplitRequest))
        self.allowed_storage.reserve(2 * <size_t>self.batch_size * sampler.n_features * sampler.restricts)

    def grow(self, uint64_t key, int n_outputs, bint constrained):
        """A tree for the derivatives that the builder has loaded, with room for so many values in each node."""
        cdef Tree tree = Tree.__new__(Tree)
        cdef Sums total
        self.finder.constrained = constrained
        with nogil:
            self.builder.start_tree(self.regulariser, &total)
            self.sampler.start_tree(key)
            self.finder.level_rules.start_tree(key, total)
            self.n_nodes = self.n_sets = self.n_frontier = self.n_pairs = 0
            self.add_node(-1, key, total, Interval(-self.max_step, self.max_step))
            self.schedule(-1, 0, -1)
            self.search()
            while self.n_frontier and self.n_nodes < self.max_nodes:
                self.split_batch()
                self.search()
            while self.n_frontier:
                self.builder.release(self.pop())
            self.finder.level_rules.finish_tree(self.nodes, self.n_nodes)
        tree.hold(self.nodes, self.n_nodes, self.sets, self.n_sets, n_outputs)
        return tree

    cdef int add_node(self, int parent, uint64_t key, Sums total, Interval bounds) except -1 nogil:
        cdef int node = self.n_nodes
        self.n_nodes += 1
        self.nodes = <Node*>self.node_storage.reserve(self.n_nodes * sizeof(Node))
        self.states = <NodeState*>self.state_storage.reserve(self.n_nodes * sizeof(NodeState))
        self.frontier = <int*>self.frontier_storage.reserve(self.n_nodes * sizeof(int))
        self.nodes[node] = Node(LEAF, 0, 0, False, False, 0, 0)
        cdef NodeState* state = &self.states[node]
        state.parent, state.key, state.total, state.bounds = parent, key, total, bounds
        state.depth = self.states[parent].depth + 1 if parent >= 0 else 0
        return node

    cdef int split_batch(self) except -1 nogil:
        cdef Interval bounds[2]
        cdef NodeState state
        cdef Sums left, right
        cdef int node, child
        for _ in range(min(self.batch_size, self.n_frontier)):
            node = self.pop()
            state, child = self.states[node], self.n_nodes
            left = state.best.left
            right = Sums(state.total.gradient - left.gradient, state.total.hessian - left.hessian,
                         state.total.count - left.count)
            self.set_split(node, &state.best, child)
            divide_bounds(state.bounds, self.nodes[node].direction,
                          newton_step(left.gradient, left.hessian, self.finder.penalty, state.bounds),
                          newton_step(right.gradient, right.hessian, self.finder.penalty, state.bounds), bounds)
            self.add_node(node, mix(state.key, 0), left, bounds[0])
            self.add_node(node, mix(state.key, 1), right, bounds[1])
            if not self.schedule(node, child, child + 1):
                self.builder.release(node)
        return 0

    cdef int set_split(self, int node, const Split* split, int left) except -1 nogil:
        cdef bint on_set = self.finder.is_unordered(split.feature)
        self.nodes[node] = Node(split.feature, self.n_sets if on_set else split.cut, left, split.missing_left, on_set,
                                self.finder.direction(split.feature), split.gain)
        if on_set:
            self.n_sets += 1
            self.sets = <CodeSet*>self.set_storage.reserve(self.n_sets * sizeof(CodeSet))
            self.sets[self.n_sets - 1] = split.left_set
        return 0

    cdef bint schedule(self, int parent, int first, int second) noexcept nogil:
        """Add siblings to the next search, unless neither can be split."""
        cdef int depth = self.states[first].depth
        if depth >= self.max_depth or self.n_nodes >= self.max_nodes:
            return False
        if not (self.can_split(first) or self.can_split(second)):
            return False
        cdef Siblings* pair = &self.pairs[self.n_pairs]
        pair.parent, pair.children[0], pair.children[1] = parent, first, second
        pair.lighter = second >= 0 and self.states[second].total.hessian < self.states[first].total.hessian
        pair.last = depth + 1 == self.max_depth
        self.n_pairs += 1
        return True

    cdef bint can_split(self, int node) noexcept nogil:
        return node >= 0 and self.finder.can_split(self.states[node].total)

    cdef int search(self) except -1 nogil:
        """Find the scheduled nodes' best splits, and put those that have one on the frontier."""
        cdef int index, node
        if self.n_pairs == 0:
            return 0
        self.builder.prepare(self.nodes, self.n_nodes, self.sets, self.pairs, self.n_pairs)
        for index in range(2 * self.n_pairs):
            self.fill_request(index, self.pairs[index // 2].children[index % 2])
        self.finder.find(self.requests, self.n_pairs)
        for index in range(2 * self.n_pairs):
            node = self.pairs[index // 2].children[index % 2]
            if self.requests[index].best.feature != LEAF:
                self.states[node].best = self.requests[index].best
                self.push(node)
            elif node >= 0:
                self.builder.release(node)
        self.n_pairs = 0
        return 0

    cdef int fill_request(self, int index, int node) except -1 nogil:
        cdef SplitRequest* request = &self.requests[index]
        request.searched = self.can_split(node)
        if not request.searched:
            return 0
        request.total, request.bounds, request.allowed = self.states[node].total, self.states[node].bounds, NULL
        request.key = self.states[node].key
        if self.finder.oblivious:  # the nodes of a level make the same draws
            request.key = mix(self.states[0].key, FIRST_LEVEL_DRAW + self.states[node].depth)
        if not self.sampler.restricts:
            return 0
        cdef uint8_t* allowed = <uint8_t*>self.allowed_storage.data + <size_t>index * self.sampler.n_features
        cdef int level, ancestor = node, depth = self.states[node].depth
        cdef int* path = <int*>self.path_storage.reserve(depth * sizeof(int))
        for level in range(depth):
            ancestor = self.states[ancestor].parent
            path[level] = self.nodes[ancestor].feature
        self.sampler.allow(request.key, path, depth, allowed)
        request.allowed = allowed
        return 0

    cdef void push(self, int node) noexcept nogil:
        cdef int place = self.n_frontier
        self.n_frontier += 1
        while self.best_first and place and self.comes_before(node, self.frontier[(place - 1) // 2]):
            self.frontier[place] = self.frontier[(place - 1) // 2]
            place = (place - 1) // 2
        self.frontier[place] = node

    cdef int pop(self) noexcept nogil:
        self.n_frontier -= 1
        cdef int last = self.frontier[self.n_frontier]
        if not self.best_first:
            return last
        cdef int top = self.frontier[0], place = 0, child = 1
        while child < self.n_frontier:
            if child + 1 < self.n_frontier and self.comes_before(self.frontier[child + 1], self.frontier[child]):
                child += 1
            if self.comes_before(last, self.frontier[child]):
                break
            self.frontier[place] = self.frontier[child]
            place, child = child, 2 * child + 1
        self.frontier[place] = last
        return top

    cdef bint comes_before(self, int node, int other) noexcept nogil:
        cdef double gain = self.states[node].best.gain, other_gain = self.states[other].best.gain
        return gain > other_gain or (gain == other_gain and node < other)
