"""The shard for a dense table."""
import numpy as np

from boost._core.buffer import aligned_zeros
from boost._core.shards.bundling import bundle_features
from boost._core.shards.codes import PanelCodes
from boost._core.shards.layout import make_panels

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from boost._core.buffer cimport Buffer
from boost._core.shards.codes cimport Window
from boost._core.shards.fixed_point cimport ROWS_PER_FLUSH
from boost._core.shards.local cimport LocalShard
from boost._core.shards.panels cimport Panel
from boost._core.shards.partition cimport Cursor, Partition
from boost._core.shards.shard cimport Visitor, wants
from boost._core.types cimport FeatureSums, bin_t, padded

# Costs in cycles: per cell of a kept histogram and of one made directly, per feature, and per row and feature.
cdef double SUBTRACTED_CELL = 2, DIRECT_CELL = 0.5, FEATURE = 40, DIRECT_ROW = 2
# Of a typical parent's rows.
cdef double SMALLER_SHARE = 0.35


@cython.final
cdef class DenseShard(LocalShard):
    """Each block is a panel. In a histogram, its features follow each other with cumulative sums for each
    channel in turn: gradient, Hessian and, if rows are counted, count."""

    cdef list panel_list
    cdef Buffer panel_storage
    cdef void** panels
    cdef int64_t[:, ::1] cells
    cdef int[::1] features, n_cells

    def __init__(self, Partition partition, binned, settings, int threads):
        super().__init__(partition, settings, threads)
        n_bins, bundles = binned.n_bins, bundle_features(binned.codes, binned.n_codes)
        self.panel_list, self.min_shared_rows = make_panels(bundles, n_bins, binned.n_rows, threads)
        self.panel_storage = Buffer()
        self.panels = <void**>self.panel_storage.reserve(len(self.panel_list) * sizeof(void*))
        for index, panel in enumerate(self.panel_list):
            self.panels[index] = <void*>panel
            self.cycles_per_row += panel.cycles_per_row
        scratch_size = max([panel.scratch_size for panel in self.panel_list], default=0)
        self.cells = aligned_zeros((threads, scratch_size), np.int64)

        blocks = [panel.features for panel in self.panel_list]
        self.features = np.array([feature for block in blocks for feature in block], np.intc)
        self.n_cells = np.array([padded(n_bins[feature]) for feature in self.features], np.intc)
        sizes = [(2 + self.words.counted) * sum([padded(n_bins[feature]) for feature in block]) for block in blocks]
        self.lay_out(np.cumsum([0] + [len(block) for block in blocks]), sizes, n_bins.sum(), threads)
        self.few_rows = most_direct_rows(self.n_cells, self.cycles_per_row, self.column_share)

    def partition_by_panels(self, codes):
        """Let go of the codes by feature, for the most part."""
        places = {feature: column for panel in self.panel_list for feature, column in panel.columns().items()}
        self.partition.codes = PanelCodes(codes, places)

    def spans_by_feature(self):
        """Where each feature starts in a histogram, and its size, in an order that does not depend on the panels."""
        sizes = np.asarray(self.n_cells, np.intp) * (2 + self.words.counted)
        return np.column_stack([sizes.cumsum() - sizes, sizes])[np.argsort(self.features)]

    cdef void add_rows(self, int block, const uint32_t* rows, Py_ssize_t n, bint add, int thread,
                       double* out) noexcept nogil:
        (<Panel>self.panels[block]).add_rows(rows, n, self.words, add, &self.cells[thread, 0], out)

    cdef void show(self, int block, const double* sums, int _thread, const Visitor* visitor) noexcept nogil:
        cdef int slot
        for slot in range(self.block_starts[block], self.block_starts[block + 1]):
            if wants(visitor, self.features[slot]):
                self.show_feature(slot, sums, visitor)
            sums += (2 + self.words.counted) * self.n_cells[slot]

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
            for plane in range(self.words.n_planes):
                words = self.words.planes[plane].words
                if column.wide:
                    add_column(<const uint16_t*>column.codes, column.stride, rows, n, words, cells)
                else:
                    add_column(<const uint8_t*>column.codes, column.stride, rows, n, words, cells)
                cells[self.partition.n_bins[self.features[slot]]] = 0  # the missing values
                self.words.cumulate(plane, cells, self.n_cells[slot], False, sums)
            self.show_feature(slot, sums, visitor)

    cdef inline void show_feature(self, int slot, const double* channels, const Visitor* visitor) noexcept nogil:
        cdef int n = self.n_cells[slot]
        cdef FeatureSums sums = FeatureSums(self.features[slot], n, channels, channels + n, NULL)
        if self.words.counted:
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
