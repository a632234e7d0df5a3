"""Decide which features a node may split on: column subsampling and interaction constraints."""
import numpy as np

cimport cython
from libc.string cimport memcpy, memset

from boost._core.intrinsics cimport mix


@cython.final
cdef class FeatureSampler:
    """Draws depend on the tree's key and the node's place alone, not on the order of growth.

    `source_set` numbers the set of columns that each feature is made from. Those sets are what is drawn, each with
    all its usable features. `groups` has a row of flags for each group of sets that may share a path, or is None for
    no constraint.
    """

    def __init__(self, usable, source_set, groups, settings):
        sets, set_of = np.unique(source_set, return_inverse=True)
        self.n_features, self.source_set = len(usable), set_of.astype(np.intc)
        self.groups = None if groups is None else np.ascontiguousarray(groups[:, sets])
        self.open_sets = np.empty(len(sets), np.uint8)
        features = np.flatnonzero(usable)
        self.features = features[np.argsort(set_of[features], kind="stable")].astype(np.intc)
        sizes = np.bincount(set_of[features])
        self.usable, self.set_start = np.flatnonzero(sizes).astype(np.intc), np.r_[0, sizes.cumsum()].astype(np.intc)
        self.of_tree, self.pool = np.empty((2, len(usable)), np.intc)
        self.tree_share, self.level_share = settings.colsample_bytree, settings.colsample_bylevel
        self.node_share = settings.colsample_bynode
        self.restricts = groups is not None or settings.column_share < 1

    cdef void start_tree(self, uint64_t key) noexcept nogil:
        cdef int index
        self.key = key
        for index in range(self.usable.shape[0]):
            self.of_tree[index] = self.usable[index]
        self.n_of_tree = draw(&self.of_tree[0], self.usable.shape[0], self.tree_share, mix(key, 0))

    cdef void allow(self, uint64_t node_key, const int* path, int depth, uint8_t* allowed) noexcept nogil:
        """Flag the features for a node whose ancestors split on the `depth` features in `path`."""
        cdef int* pool = &self.pool[0]
        cdef int index, place
        memcpy(pool, &self.of_tree[0], self.n_of_tree * sizeof(int))
        cdef int n = draw(pool, self.n_of_tree, self.level_share, mix(self.key, depth + 1))
        if self.groups is not None and depth:
            n = self.keep_interacting(path, depth, n)
        n = draw(pool, n, self.node_share, mix(node_key, 2))
        memset(allowed, 0, self.n_features)
        for index in range(n):
            for place in range(self.set_start[pool[index]], self.set_start[pool[index] + 1]):
                allowed[self.features[place]] = True

    cdef int keep_interacting(self, const int* path, int depth, int n) noexcept nogil:
        """Keep, of the pool's first n sets, those that share a group with the whole path."""
        cdef int group, index, n_kept = 0
        self.open_sets[:] = False
        for index in range(depth):
            self.open_sets[self.source_set[path[index]]] = True
        for group in range(self.groups.shape[0]):
            for index in range(depth):
                if not self.groups[group, self.source_set[path[index]]]:
                    break
            else:
                for index in range(self.groups.shape[1]):
                    self.open_sets[index] |= self.groups[group, index]
        for index in range(n):
            self.pool[n_kept] = self.pool[index]
            n_kept += self.open_sets[self.pool[index]]
        return n_kept


cdef int draw(int* pool, int n, double share, uint64_t key) noexcept nogil:
    """Move a random share of the pool, at least one, to its front, and return how many that is."""
    if share >= 1 or n == 0:
        return n
    cdef int index, other, n_drawn = max(1, <int>(share * n + 1e-9))
    for index in range(n_drawn):
        other = index + (((mix(key, index) >> 32) * <uint64_t>(n - index)) >> 32)
        pool[index], pool[other] = pool[other], pool[index]
    return n_drawn
