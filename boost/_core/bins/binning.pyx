"""The passes over the rows that turn numbers into bins. `_features/bin_edges.py` decides where the edges go."""
import numpy as np

cimport cython
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport INFINITY, fabs, isinf, isnan, nextafter, nextafterf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from boost._core.bins.columns cimport Columns, Tile, open_tile
from boost._core.bins.edge_index cimport EdgeIndex
from boost._core.intrinsics cimport double_bits
from boost._core.kernel_table cimport TILE_ROWS
from boost._core.kernels cimport simd
from boost._core.parallel cimport ceil_div, run_tasks

cdef enum:
    # A cache line's worth.
    COLUMNS_PER_TASK = 16
    # While a column has shown no more values than this, comparing with each is quicker than hashing.
    FEW_VALUES = 8
    BYTE_CODES = 256

cdef struct CountingPass:
    void* counter
    void* columns

cdef struct BinningPass:
    void* index
    void* columns
    uint8_t* codes  # one feature after another
    Py_ssize_t feature_stride
    bint wide
    uint8_t* has_missing


@cython.final
cdef class ValueCounter:
    """Count each column's distinct values, giving up on a column once it has more than `limit`."""

    cdef Py_ssize_t limit, width
    cdef int slot_bits, threads
    cdef double[:, ::1] values
    cdef int64_t[:, ::1] counts
    cdef int64_t[::1] n_distinct
    cdef int32_t[:, ::1] first_slots

    def __init__(self, Py_ssize_t n_rows, Py_ssize_t n_columns, Py_ssize_t limit, int threads):
        self.limit, self.threads, self.slot_bits = limit, threads, int(2 * min(limit, n_rows) + 1).bit_length()
        self.values = np.empty((n_columns, 1 << self.slot_bits))
        self.counts = np.zeros((n_columns, 1 << self.slot_bits), np.int64)
        self.n_distinct = np.zeros(n_columns, np.int64)
        self.first_slots = np.empty((n_columns, FEW_VALUES), np.int32)
        self.width = min(COLUMNS_PER_TASK, ceil_div(n_columns, threads))

    def add(self, Columns columns):
        """Count some of the `n_rows` rows."""
        cdef CountingPass arguments = CountingPass(<void*>self, <void*>columns)
        with nogil:
            run_tasks(count_columns, &arguments, ceil_div(columns.n_columns, self.width), self.threads)

    def distinct(self, Py_ssize_t column):
        """The column's values in order and how often each occurs, or None past the limit. NaN is left out."""
        if self.n_distinct[column] > self.limit:
            return None
        counts = self.counts.base[column]
        filled = counts.nonzero()[0]
        values = self.values.base[column][filled]
        order = values.argsort()
        return values[order], counts[filled[order]]

    cdef void count(self, Columns columns, Py_ssize_t task) noexcept nogil:
        cdef Tile tile
        cdef const double* values
        cdef Py_ssize_t batch, column, first = task * self.width
        for batch in range(ceil_div(columns.n_rows, TILE_ROWS)):
            open_tile(&tile, batch * TILE_ROWS, columns.n_rows)
            for column in range(first, min(first + self.width, columns.n_columns)):
                if self.n_distinct[column] <= self.limit:
                    values = columns.read(column, &tile)
                    if self.n_distinct[column] > FEW_VALUES or not self.count_known(column, values, tile.n):
                        self.insert(column, values, tile.n)

    cdef bint count_known(self, Py_ssize_t column, const double* tile, Py_ssize_t n) noexcept nogil:
        """Count a tile if it holds only values that have been seen."""
        cdef const int32_t* slots = &self.first_slots[column, 0]
        cdef Py_ssize_t counts[FEW_VALUES]
        cdef Py_ssize_t index, n_tried = 0, n_left = n
        while n_left and n_tried < self.n_distinct[column]:
            counts[n_tried] = simd.count_equal(tile, n, self.values[column, slots[n_tried]])
            n_left -= counts[n_tried]
            n_tried += 1
        if n_left:
            return False
        for index in range(n_tried):
            self.counts[column, slots[index]] += counts[index]
        return True

    cdef void insert(self, Py_ssize_t column, const double* tile, Py_ssize_t n) noexcept nogil:
        cdef double* values = &self.values[column, 0]
        cdef int64_t* counts = &self.counts[column, 0]
        cdef uint64_t slot, bits, mask = (1 << self.slot_bits) - 1
        cdef int shift = 64 - self.slot_bits
        cdef double value
        cdef Py_ssize_t i
        for i in range(n):
            value = tile[i] + 0.0  # -0.0 becomes 0.0
            if isnan(value):
                continue
            bits = double_bits(value)
            slot = ((bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL) >> shift
            while counts[slot] != 0 and values[slot] != value:
                slot = (slot + 1) & mask
            if counts[slot] == 0:
                values[slot] = value
                if self.n_distinct[column] < FEW_VALUES:
                    self.first_slots[column, self.n_distinct[column]] = slot
                self.n_distinct[column] += 1
                if self.n_distinct[column] > self.limit:
                    return
            counts[slot] += 1


cdef void count_columns(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    cdef const CountingPass* arguments = <CountingPass*>context
    (<ValueCounter>arguments.counter).count(<Columns>arguments.columns, task)


def read_columns(Columns columns, const Py_ssize_t[::1] which):
    """Copy some columns out, one to a row of the result."""
    cdef double[:, ::1] out = np.empty((which.shape[0], columns.n_rows))
    cdef Py_ssize_t batch, index
    cdef Tile tile
    with nogil:
        for batch in range(ceil_div(columns.n_rows, TILE_ROWS)):
            open_tile(&tile, batch * TILE_ROWS, columns.n_rows)
            for index in range(which.shape[0]):
                memcpy(&out[index, tile.start], columns.read(which[index], &tile), tile.n * sizeof(double))
    return out.base


def count_runs(const double[::1] ordered):
    """The distinct values of a sorted array and how often each occurs. NaN is left out."""
    cdef double[::1] values = np.empty(ordered.shape[0])
    cdef int64_t[::1] counts = np.empty(ordered.shape[0], np.int64)
    cdef Py_ssize_t n
    with nogil:
        n = fill_runs(&ordered[0], ordered.shape[0], &values[0], &counts[0])
    return values.base[:n], counts.base[:n]


def place_edges(const double[::1] values, const int64_t[::1] counts, Py_ssize_t max_bins):
    """The edges for sorted distinct values, given how often each occurs."""
    cdef double[::1] edges = np.empty(max_bins)
    cdef Py_ssize_t n = 0
    if values.shape[0]:
        with nogil:
            n = fill_edges(&values[0], &counts[0], values.shape[0], max_bins, &edges[0])
    return edges.base[:n].copy()


cdef Py_ssize_t fill_runs(const double* ordered, Py_ssize_t n, double* values, int64_t* counts) noexcept nogil:
    cdef Py_ssize_t i, n_runs = 0, start = 0
    for i in range(n):
        if isnan(ordered[i]):
            break
        if i == 0 or ordered[i] != ordered[i - 1]:
            n_runs, start = n_runs + 1, i
        values[n_runs - 1], counts[n_runs - 1] = ordered[i], i + 1 - start
    return n_runs


cdef Py_ssize_t fill_edges(const double* values, const int64_t* counts, Py_ssize_t n, Py_ssize_t max_bins,
                           double* edges) noexcept nogil:
    """A bin for each value if they fit, else bins of about equal counts. Returns the number of edges.

    A value too frequent to share a bin gets its own, and the other bins are spread over what is left.
    """
    # Where values must share bins anyway, leaving a code for missing ones keeps 256 bins within a byte.
    if max_bins == BYTE_CODES and n > BYTE_CODES:
        max_bins -= 1
    cdef Py_ssize_t i, n_edges = 0, light_bins = max_bins
    cdef double light_rows = 0, filled = 0
    cdef bint close
    for i in range(n):
        light_rows += counts[i]
    cdef double heavy = light_rows / max_bins
    for i in range(n):
        if counts[i] >= heavy:
            light_rows -= counts[i]
            light_bins -= 1
    for i in range(n - 1):
        if counts[i] < heavy:
            filled += counts[i]
        close = (
            n - i <= max_bins - n_edges
            or counts[i] >= heavy
            or (counts[i + 1] >= heavy and 4 * filled * light_bins >= light_rows)
            or (counts[i + 1] < heavy and (filled + counts[i + 1] / 2.0) * light_bins > light_rows)
        )
        if close and n_edges < max_bins - 1:
            edges[n_edges] = midway(values[i], values[i + 1])
            n_edges += 1
            light_bins -= filled > 0
            light_rows -= filled
            filled = 0
    return n_edges


cdef inline double midway(double low, double high) noexcept nogil:
    """An edge with low <= edge < high. Beside an infinity, it leaves all finite values on one side."""
    if isinf(high):
        return DBL_MAX
    cdef double edge = max(-DBL_MAX, low / 2 + high / 2)
    # Later values often lie on a midpoint but for rounding. All that a float32 cannot tell from it go left, so that
    # formats which compare float32 agree.
    cdef float single = <float>edge
    cdef double last_alike = nextafter((<double>single + nextafterf(single, INFINITY)) / 2, -INFINITY)
    if single != edge and low <= last_alike < high and fabs(edge) < FLT_MAX:
        return last_alike
    return edge if low <= edge < high else low


def assign_bins(EdgeIndex index, Columns columns, codes, int threads):
    """Write the rows' bins to `codes`, of shape (features, rows), and return which features had a NaN.

    Bin b holds edges[b - 1] < x <= edges[b], and the code after the last bin is NaN.
    """
    has_missing = np.zeros(columns.n_columns, bool)
    if columns.n_rows == 0:
        return has_missing
    cdef uint8_t[:, :] out = codes.view(np.uint8)
    cdef uint8_t[::1] flags = has_missing.view(np.uint8)
    cdef BinningPass arguments = BinningPass(
        <void*>index, <void*>columns, &out[0, 0], out.strides[0], codes.itemsize == 2, &flags[0])
    with nogil:
        run_tasks(assign_tile, &arguments, ceil_div(columns.n_rows, TILE_ROWS), threads)
    return has_missing


cdef void assign_tile(void* context, Py_ssize_t task, int _thread) noexcept nogil:
    cdef BinningPass arguments = (<BinningPass*>context)[0]
    cdef Tile tile
    open_tile(&tile, task * TILE_ROWS, (<Columns>arguments.columns).n_rows)
    cdef int32_t found[TILE_ROWS]
    cdef Py_ssize_t i, feature, start = tile.start, n = tile.n
    cdef const double* values
    cdef uint8_t* out
    for feature in range((<Columns>arguments.columns).n_columns):
        values = (<Columns>arguments.columns).read(feature, &tile)
        # Writing the flag only once keeps the threads from fighting over its cache line.
        if (<EdgeIndex>arguments.index).locate(feature, values, n, found) and not arguments.has_missing[feature]:
            arguments.has_missing[feature] = True
        out = arguments.codes + feature * arguments.feature_stride
        if arguments.wide:
            for i in range(n):
                (<uint16_t*>out)[start + i] = found[i]
        else:
            for i in range(n):
                out[start + i] = found[i]
