"""The seam between the tree's logic and the rows."""


cdef class HistogramBuilder:
    """Gives out the histograms of a tree's nodes. The grower sees nothing else of the data.

    The features are divided into `n_blocks` blocks, the unit of parallel work: block b has
    `block_starts[b + 1] - block_starts[b]` of them. `batch_size` is how many pairs of siblings it is best
    to `prepare` at once. It must be the same on all workers of a cluster, which exchange a batch at a time.
    """

    cdef int start_tree(self, double regulariser, Sums* total) except -1 nogil:
        """Put the sampled rows in the root, round their derivatives, and give their sums.

        `regulariser` is the least that a leaf's denominator can be: min_child_weight plus L2.
        """
        with gil:
            raise NotImplementedError

    cdef int prepare(self, const Node* nodes, int n_nodes, const CodeSet* sets, const Siblings* pairs,
                     int n_pairs) except -1 nogil:
        """Divide each parent's rows between its children, and get ready to `visit` these pairs."""
        with gil:
            raise NotImplementedError

    cdef double cost(self, int pair) noexcept nogil:
        """Roughly the cycles that visiting all of a prepared pair's blocks takes."""
        return 0

    cdef void visit(self, int pair, int block, int thread, const Visitor* visitors) noexcept nogil:
        """Show each child's visitor its sums for the block's features. Called once, on any thread."""

    cdef void release(self, int node) noexcept nogil:
        """Forget a node that will not be a parent."""
