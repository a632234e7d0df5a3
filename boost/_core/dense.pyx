"""The shard for a dense table in this process's memory."""
import numpy as np

from boost._core.buffer import aligned_zeros
from boost._core.bundling import bundle_features

cimport cython
from libc.stdint cimport int64_t, uint32_t

from boost._core.buffer cimport Buffer
from boost._core.fixed_point cimport ROWS_PER_FLUSH, Units
from boost._core.histogram cimport HistogramShard, Plan
from boost._core.kernels cimport simd
from boost._core.local cimport LocalRows
from boost._core.panels cimport PREFETCH_ROWS, Panel
from boost._core.parallel cimport ceil_div, run_tasks
from boost._core.partition cimport Cursor, Partition
from boost._core.shard cimport Family
from boost._core.types cimport Node, Sums

cdef enum:
    MIN_PANEL_WIDTH = 4
    MIN_SHARED_ROWS = 256
    # Dividing by rows pays if the nodes of a typical tree's last level are still large enough to share.
    SHARED_NODES = 64


@cython.final
cdef class DenseShard(HistogramShard):
    """Binned rows twice over: by feature to partition them, and in panels, a block each, to sum them."""

    cdef LocalRows rows
    cdef Partition partition
    cdef list panel_list
    cdef Buffer panel_storage
    cdef void** panels
    cdef int64_t[:, ::1] cells
    cdef uint32_t[:, ::1] row_lists
    cdef Py_ssize_t min_shared_rows

    def __init__(self, LocalRows rows, binned, int threads):
        self.rows, self.partition = rows, rows.partition
        n_rows, n_bins, bundles = binned.n_rows, binned.n_bins, bundle_features(binned.codes, binned.n_codes)
        # A panel's cells should about fit in L1. Cores with AVX-512 have the caches for twice as many.
        n_panels = ceil_div(len(bundles), 32 if simd.vector_bytes == 64 else 16)
        # Threads must exchange either rows or histograms, so they divide up whichever is the larger.
        self.min_shared_rows = max(MIN_SHARED_ROWS, sum([bundle.n_codes for bundle in bundles]) // 4)
        if n_rows < SHARED_NODES * self.min_shared_rows and len(bundles) >= threads * MIN_PANEL_WIDTH:
            n_panels = ceil_div(n_panels, threads) * threads
            self.min_shared_rows = n_rows + 1
        # Bundles come in order of size, so dealing them out evens the panels' work.
        self.panel_list = [Panel(bundles[first::n_panels], n_bins, threads) for first in range(n_panels)]
        self.lay_out([panel.features for panel in self.panel_list], n_bins, rows.words.counted, threads)
        self.panel_storage = Buffer()
        self.panels = <void**>self.panel_storage.reserve(n_panels * sizeof(void*))
        cdef Py_ssize_t scratch_size = 0
        for index, panel in enumerate(self.panel_list):
            self.panels[index] = <void*>panel
            scratch_size = max(scratch_size, (<Panel>panel).scratch_size())
        self.cells = aligned_zeros((threads, scratch_size), np.int64)
        self.row_lists = np.zeros((threads, ROWS_PER_FLUSH + 2 * PREFETCH_ROWS), np.uint32)

    cdef Sums start_tree(self, Units units) except *:
        return self.rows.start_tree(units)

    cdef int prepare(self, const Node* nodes, int n_nodes, const Family* families,
                     int n_families) except -1 nogil:
        cdef Py_ssize_t other
        cdef Plan* plan
        cdef int family
        if families[0].parent >= 0:
            self.partition.divide(nodes, n_nodes, families, n_families)
        self.plan(families, n_families, n_nodes)
        for family in range(n_families):
            plan = &self.plans[family]
            plan.n_rows = self.partition.count(families[family].children[0])
            if families[family].parent >= 0:
                other = self.partition.count(families[family].children[1])
                plan.built, plan.n_rows = other < plan.n_rows, min(other, plan.n_rows)
            if plan.n_rows >= self.min_shared_rows and self.partition.threads > 1:
                plan.n_parts = self.partition.threads
        self.assign_memory()
        return run_tasks(build_part, <void*>self, self.n_parts * self.n_blocks, self.threads)

    cdef void build(self, int node, int block, int thread, double* out) noexcept nogil:
        self.build_chunks(node, Cursor(0, self.partition.n_chunks, 0), block, thread, out)

    cdef void build_part(self, Py_ssize_t task, int thread) noexcept nogil:
        # Tasks go share by share, so that a thread starts on the chunks that it has just partitioned.
        cdef Py_ssize_t n_shared = self.n_parts // self.partition.threads, n_chunks = self.partition.n_chunks
        cdef Py_ssize_t share = task // (n_shared * self.n_blocks), block = task % self.n_blocks
        cdef Py_ssize_t part = task // self.n_blocks % n_shared * self.partition.threads + share
        cdef const Plan* plan = self.plans
        while part >= plan.first_part + plan.n_parts:
            plan += 1
        self.build_chunks(
            self.families[plan - self.plans].children[plan.built],
            Cursor(n_chunks * share // plan.n_parts, n_chunks * (share + 1) // plan.n_parts, 0),
            block, thread, self.parts[part] + self.offsets[self.block_starts[block]])

    cdef void build_chunks(self, int node, Cursor cursor, int block, int thread, double* out) noexcept nogil:
        cdef uint32_t* rows = &self.row_lists[thread, 0]
        cdef Py_ssize_t n
        cdef bint add = False
        while not add or cursor.chunk < cursor.end_chunk:
            n = self.partition.gather(node, &cursor, ROWS_PER_FLUSH, rows)
            (<Panel>self.panels[block]).add_rows(rows, n, self.rows.words, add, &self.cells[thread, 0], out)
            add = True


cdef void build_part(void* shard, Py_ssize_t task, int thread) noexcept nogil:
    (<DenseShard>shard).build_part(task, thread)
