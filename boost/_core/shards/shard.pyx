"""The seam between the tree's logic and the rows."""


cdef class Shard:
    """Owns what has an entry per row, and gives out only sums. The grower sees nothing else of the data.

    The features are divided into `n_blocks` blocks, the unit of parallel work: block b has
    `block_starts[b + 1] - block_starts[b]` of them. `batch_size` is how many families it is best
    to `prepare` at once. It may depend on the bins alone, because it decides the order of a tree's nodes.
    """

    cdef int start_tree(self, double regulariser, Sums* total) except -1 nogil:
        """Put the sampled rows in the root, round their derivatives, and give their sums.

        `regulariser` is the least that a leaf's denominator can be: min_child_weight plus L2.
        """
        with gil:
            raise NotImplementedError

    cdef int prepare(self, const Node* nodes, int n_nodes, const Family* families,
                     int n_families) except -1 nogil:
        """Divide each parent's rows between its children, and get ready to `visit` these families."""
        with gil:
            raise NotImplementedError

    cdef double cost(self, int family) noexcept nogil:
        """Roughly the cycles that visiting all of a prepared family's blocks takes."""
        return 0

    cdef void visit(self, int family, int block, int thread, const Visitor* visitors) noexcept nogil:
        """Show each child's visitor its sums for the block's features. Called once, on any thread."""

    cdef void release(self, int node) noexcept nogil:
        """Forget a node that will not be a parent."""
