"""Grow one tree's structure from a shard's sums."""
cimport cython
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t

from boost._core.buffer cimport Buffer
from boost._core.intrinsics cimport mix
from boost._core.shards.shard cimport Family, Shard
from boost._core.tree cimport Tree
from boost._core.trees.feature_sampler cimport FeatureSampler
from boost._core.trees.split cimport Query, Split, SplitFinder
from boost._core.types cimport LEAF, Interval, Node, Sums, divide_bounds, newton_step

# What the grower knows of a node besides the Node itself.
cdef struct Bud:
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

    cdef Shard shard
    cdef SplitFinder finder
    cdef FeatureSampler sampler
    cdef int max_depth, max_nodes, batch_size
    cdef bint best_first
    cdef double max_step, regulariser
    cdef Buffer node_storage, bud_storage, frontier_storage, path_storage
    cdef Buffer family_storage, query_storage, allowed_storage
    cdef Node* nodes
    cdef Bud* buds
    cdef int* frontier
    cdef Family* families
    cdef Query* queries
    cdef int n_nodes, n_frontier, n_families

    def __init__(self, Shard shard, SplitFinder finder, FeatureSampler sampler, settings):
        self.shard, self.finder, self.sampler = shard, finder, sampler
        self.best_first = settings.max_leaves is not None
        self.max_nodes = 2 * settings.max_leaves - 1 if self.best_first else INT_MAX
        self.max_depth = settings.max_depth or INT_MAX
        self.batch_size = 1 if self.best_first else 1 << self.max_depth - 1 if finder.symmetric else shard.batch_size
        self.max_step = settings.max_delta_step or INFINITY
        self.regulariser = settings.reg_lambda + settings.min_child_weight
        self.node_storage, self.bud_storage, self.frontier_storage = Buffer(), Buffer(), Buffer()
        self.path_storage, self.family_storage, self.query_storage = Buffer(), Buffer(), Buffer()
        self.allowed_storage = Buffer()
        self.families = <Family*>self.family_storage.reserve(self.batch_size * sizeof(Family))
        self.queries = <Query*>self.query_storage.reserve(2 * self.batch_size * sizeof(Query))
        self.allowed_storage.reserve(2 * <size_t>self.batch_size * sampler.n_features * sampler.restricts)

    def grow(self, uint64_t key, int n_outputs, bint constrained):
        """A tree for the derivatives that the shard has loaded, with room for so many values in each node."""
        cdef Tree tree = Tree.__new__(Tree)
        cdef Sums total
        self.finder.constrained = constrained
        with nogil:
            self.shard.start_tree(self.regulariser, &total)
            self.sampler.start_tree(key)
            self.n_nodes = self.n_frontier = self.n_families = 0
            self.add_node(-1, key, total, Interval(-self.max_step, self.max_step))
            self.enlist(-1, 0, -1)
            self.search()
            while self.n_frontier and self.n_nodes < self.max_nodes:
                self.split_batch()
                self.search()
            while self.n_frontier:
                self.shard.release(self.pop())
        tree.hold(self.nodes, self.n_nodes, n_outputs)
        return tree

    cdef int add_node(self, int parent, uint64_t key, Sums total, Interval bounds) except -1 nogil:
        cdef int node = self.n_nodes
        self.n_nodes += 1
        self.nodes = <Node*>self.node_storage.reserve(self.n_nodes * sizeof(Node))
        self.buds = <Bud*>self.bud_storage.reserve(self.n_nodes * sizeof(Bud))
        self.frontier = <int*>self.frontier_storage.reserve(self.n_nodes * sizeof(int))
        self.nodes[node] = Node(LEAF, 0, 0, False, 0, 0)
        cdef Bud* bud = &self.buds[node]
        bud.parent, bud.key, bud.total, bud.bounds = parent, key, total, bounds
        bud.depth = self.buds[parent].depth + 1 if parent >= 0 else 0
        return node

    cdef int split_batch(self) except -1 nogil:
        cdef Interval bounds[2]
        cdef Bud bud
        cdef Sums left, right
        cdef int node, child
        for _ in range(min(self.batch_size, self.n_frontier)):
            node = self.pop()
            bud, child = self.buds[node], self.n_nodes
            left = bud.best.left
            right = Sums(bud.total.gradient - left.gradient, bud.total.hessian - left.hessian,
                         bud.total.count - left.count)
            self.nodes[node] = Node(bud.best.feature, bud.best.cut, child, bud.best.missing_left,
                                    self.finder.direction(bud.best.feature), bud.best.gain)
            divide_bounds(bud.bounds, self.nodes[node].direction,
                          newton_step(left.gradient, left.hessian, self.finder.penalty, bud.bounds),
                          newton_step(right.gradient, right.hessian, self.finder.penalty, bud.bounds), bounds)
            self.add_node(node, mix(bud.key, 0), left, bounds[0])
            self.add_node(node, mix(bud.key, 1), right, bounds[1])
            if not self.enlist(node, child, child + 1):
                self.shard.release(node)
        return 0

    cdef bint enlist(self, int parent, int first, int second) noexcept nogil:
        """Add siblings to the next search, unless neither can be split."""
        cdef int depth = self.buds[first].depth
        if depth >= self.max_depth or self.n_nodes >= self.max_nodes:
            return False
        if not (self.can_split(first) or self.can_split(second)):
            return False
        cdef Family* family = &self.families[self.n_families]
        family.parent, family.children[0], family.children[1] = parent, first, second
        family.lighter = second >= 0 and self.buds[second].total.hessian < self.buds[first].total.hessian
        family.last = depth + 1 == self.max_depth
        self.n_families += 1
        return True

    cdef bint can_split(self, int node) noexcept nogil:
        return node >= 0 and self.finder.can_split(self.buds[node].total)

    cdef int search(self) except -1 nogil:
        """Find the enlisted nodes' best splits, and put those that have one on the frontier."""
        cdef int index, node
        if self.n_families == 0:
            return 0
        self.shard.prepare(self.nodes, self.n_nodes, self.families, self.n_families)
        for index in range(2 * self.n_families):
            self.pose_query(index, self.families[index // 2].children[index % 2])
        self.finder.find(self.queries, self.n_families)
        for index in range(2 * self.n_families):
            node = self.families[index // 2].children[index % 2]
            if self.queries[index].best.feature != LEAF:
                self.buds[node].best = self.queries[index].best
                self.push(node)
            elif node >= 0:
                self.shard.release(node)
        self.n_families = 0
        return 0

    cdef int pose_query(self, int index, int node) except -1 nogil:
        cdef Query* query = &self.queries[index]
        query.searched = self.can_split(node)
        if not query.searched:
            return 0
        query.total, query.bounds, query.allowed = self.buds[node].total, self.buds[node].bounds, NULL
        # The nodes of a symmetric tree's level make the same draws.
        query.key = mix(self.buds[0].key, 4 + self.buds[node].depth) if self.finder.symmetric else self.buds[node].key
        if not self.sampler.restricts:
            return 0
        cdef uint8_t* allowed = <uint8_t*>self.allowed_storage.data + <size_t>index * self.sampler.n_features
        cdef int level, ancestor = node, depth = self.buds[node].depth
        cdef int* path = <int*>self.path_storage.reserve(depth * sizeof(int))
        for level in range(depth):
            ancestor = self.buds[ancestor].parent
            path[level] = self.nodes[ancestor].feature
        self.sampler.allow(query.key, path, depth, allowed)
        query.allowed = allowed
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
        cdef double gain = self.buds[node].best.gain, other_gain = self.buds[other].best.gain
        return gain > other_gain or (gain == other_gain and node < other)
