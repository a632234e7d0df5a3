"""What the dense and the sparse shard both keep per row."""
cimport cython


@cython.final
cdef class LocalRows:
    """Each row's node and rounded derivatives. `counted` adds the counts that min_samples_leaf needs."""

    def __init__(self, Partition partition, bint counted):
        self.partition, self.words = partition, Words(partition.n_rows, counted, partition.threads)

    def load(self, const float[::1] gradient, const float[::1] hessian, bint sampled):
        """Name the next tree's derivatives. `sampled` says that some Hessians are zero."""
        self.gradient, self.hessian, self.sampled = gradient, hessian, sampled

    cdef Sums start_tree(self, Units units) except *:
        with nogil:
            self.partition.start(&self.hessian[0] if self.sampled or self.was_sampled else NULL)
        self.was_sampled = self.sampled
        return self.words.fill(&self.gradient[0], &self.hessian[0], units)
