cimport cython

from boost._core.bins.transforms cimport Transforms
from boost._core.buffer cimport CACHE_LINE, Buffer, on_cache_line
from boost._core.kernel_table cimport STRIP_COLUMNS, TILE_ROWS

cdef struct Column:
    const char* data
    Py_ssize_t stride
    int dtype
    int strip  # the first of STRIP_COLUMNS columns that lie side by side in each row, with this one; or -1

# Up to TILE_ROWS rows, of which one feature after another is read.
cdef struct Tile:
    Py_ssize_t start
    Py_ssize_t n
    int strip  # that `strip_values` holds
    double* values
    double* operand  # a feature's second or later source
    double* strip_values
    char memory[(2 + STRIP_COLUMNS) * TILE_ROWS * 8 + CACHE_LINE]


cdef inline void open_tile(Tile* tile, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    tile.start, tile.n, tile.strip = start, min(<Py_ssize_t>TILE_ROWS, end - start), -1
    tile.values = <double*>on_cache_line(tile.memory)
    tile.operand, tile.strip_values = tile.values + TILE_ROWS, tile.values + 2 * TILE_ROWS


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_columns
    cdef object arrays
    cdef Transforms transforms
    cdef Buffer storage
    cdef Column* columns
    cdef const Py_ssize_t[::1] selection
    cdef const Py_ssize_t* rows

    cdef const double* read(self, Py_ssize_t feature, Tile* tile) noexcept nogil
    cdef void copy(self, Column source, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil
    cdef void fetch_ahead(self, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t n) noexcept nogil
    cdef void read_rows(self, Py_ssize_t start, Py_ssize_t n, double* out, Py_ssize_t stride) noexcept nogil
