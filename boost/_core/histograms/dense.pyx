"""The histogram builder for a dense table."""
import numpy as np

from boost._core.buffer import aligned_zeros

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from boost._core.buffer cimport Buffer
from boost._core.histograms.block cimport FeatureBlock
from boost._core.histograms.builder cimport Visitor, wants
from boost._core.histograms.codes cimport Window
from boost._core.histograms.cpu cimport CpuBuilder
from boost._core.histograms.partition cimport Cursor, Partition
from boost._core.histograms.quantized cimport ROWS_PER_FLUSH
from boost._core.types cimport FeatureSums, bin_t, padded

# Costs in cycles: per cell of a kept histogram and of one made directly, per feature, and per row and feature.
cdef double SUBTRACTED_CELL = 2, DIRECT_CELL = 0.5, FEATURE = 40, DIRECT_ROW = 2
# Of a typical parent's rows.
cdef double SMALLER_SHARE = 0.35


@cython.final
cdef class DenseBuilder(CpuBuilder):
    """In a histogram, a block's features follow each other with cumulative sums for each channel in turn:
    gradient, Hessian and, if rows are counted, count."""

    cdef tuple block_references
    cdef Buffer block_storage
    cdef void** blocks
    cdef int64_t[:, ::1] cells
    cdef int[::1] features, n_cells

    def __init__(self, Partition partition, layout, settings, int threads):
        super().__init__(partition, settings, threads)
        n_bins = layout.n_bins
        self.block_references, self.min_shared_rows = layout.blocks, layout.min_shared_rows
        self.block_storage = Buffer()
        self.blocks = <void**>self.block_storage.reserve(len(layout.blocks) * sizeof(void*))
        for index, block in enumerate(layout.blocks):
            self.blocks[index] = <void*>block
            self.cycles_per_row += block.cycles_per_row
        scratch_size = max([block.scratch_size for block in layout.blocks], default=0)
        self.cells = aligned_zeros((threads, scratch_size), np.int64)

        by_block = [block.features for block in layout.blocks]
        self.features = np.array([feature for features in by_block for feature in features], np.intc)
        self.n_cells = np.array([padded(n_bins[feature]) for feature in self.features], np.intc)
        starts = np.cumsum([0] + [len(features) for features in by_block])
        first_cells = np.concatenate([[0], np.cumsum(self.n_cells, dtype=np.intp)])
        self.lay_out(starts, (2 + self.quantized.counted) * np.diff(first_cells[starts]), n_bins.sum(), threads)
        self.max_direct_rows = most_direct_rows(self.n_cells, self.cycles_per_row, self.column_share)

    def spans_by_feature(self):
        """Where each feature starts in a histogram, and its size, in an order that does not depend on the blocks."""
        sizes = np.asarray(self.n_cells, np.intp) * (2 + self.quantized.counted)
        return np.column_stack([sizes.cumsum() - sizes, sizes])[np.argsort(self.features)]

    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int thread,
                       double* out) noexcept nogil:
        (<FeatureBlock>self.blocks[block]).add_rows(rows, n, self.quantized, add, &self.cells[thread, 0], out)

    cdef void show(self, int block, const double* sums, int _thread, const Visitor* visitor) noexcept nogil:
        cdef int slot
        for slot in range(self.block_starts[block], self.block_starts[block + 1]):
            if wants(visitor, self.features[slot]):
                self.show_feature(slot, sums, visitor)
            sums += (2 + self.quantized.counted) * self.n_cells[slot]

    cdef void show_directly(self, int node, int block, int thread, const Visitor* visitor) noexcept nogil:
        cdef uint32_t* rows = &self.row_lists[thread, 0]
        cdef int64_t* cells = &self.cells[thread, 0]
        cdef double* sums = &self.scratch[thread, 0, 0]
        cdef Cursor cursor = Cursor(0, self.partition.n_chunks, 0)
        cdef Py_ssize_t n = self.partition.gather(node, &cursor, ROWS_PER_FLUSH, rows)
        cdef const int64_t* words
        cdef Window column
        cdef int slot, plane
        for slot in range(self.block_starts[block], self.block_starts[block + 1]):
            if not wants(visitor, self.features[slot]):
                continue
            column = self.partition.codes.open(self.features[slot], 0, self.partition.n_rows, thread)
            for plane in range(self.quantized.n_planes):
                words = self.quantized.planes[plane].words
                if column.wide:
                    add_column(<const uint16_t*>column.codes, column.stride, rows, n, words, cells)
                else:
                    add_column(<const uint8_t*>column.codes, column.stride, rows, n, words, cells)
                cells[self.partition.n_bins[self.features[slot]]] = 0  # the missing values
                self.quantized.cumulate(plane, cells, self.n_cells[slot], False, sums)
            self.show_feature(slot, sums, visitor)

    cdef inline void show_feature(self, int slot, const double* channels, const Visitor* visitor) noexcept nogil:
        cdef int n = self.n_cells[slot]
        cdef FeatureSums sums = FeatureSums(self.features[slot], n, channels, channels + n, NULL)
        if self.quantized.counted:
            sums.count = channels + 2 * n
        visitor.see(visitor.context, &sums)


cdef inline void add_column(const bin_t* codes, Py_ssize_t stride, const uint32_t* rows, Py_ssize_t n,
                            const int64_t* words, int64_t* cells) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        cells[codes[rows[i] * stride]] += words[rows[i]]


cdef Py_ssize_t most_direct_rows(n_cells, double cycles_per_row, double share) except -1:
    """The size of parent at which summing a `share` of the features for both children costs as much as summing
    all bundles for the smaller one and subtracting."""
    cdef double cells = np.sum(n_cells), features = len(n_cells)
    cdef double saved = (SUBTRACTED_CELL - 2 * share * DIRECT_CELL) * cells + (1 - 2 * share) * FEATURE * features
    cdef double extra_per_row = share * features * DIRECT_ROW - cycles_per_row * SMALLER_SHARE
    return <Py_ssize_t>min(ROWS_PER_FLUSH, max(0, saved) / max(extra_per_row, 1e-9))
