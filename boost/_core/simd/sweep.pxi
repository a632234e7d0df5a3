# Batch prediction on binned rows.
from libc.stdint cimport int32_t, uint8_t

from boost._core.kernel_table cimport SWEPT_ROWS, Sweep, lane_code


cdef void sweep(const Sweep* sweeps, int n_sweeps, const uint8_t* codes, uint8_t* slots) noexcept nogil:
    cdef uint8_t at[SWEPT_ROWS]
    cdef uint8_t flags[SWEPT_ROWS]
    cdef const uint8_t* lane
    cdef uint8_t slot, shift, cut, new_slot
    cdef int index, i
    for i in range(SWEPT_ROWS):
        at[i] = 0
    for index in range(n_sweeps):
        lane, slot = codes + sweeps[index].lane_start, sweeps[index].slot
        shift, cut, new_slot = sweeps[index].shift, sweeps[index].cut, sweeps[index].new_slot
        if sweeps[index].members != NULL:
            flag_lane(sweeps[index].members, lane, flags)
            lane, shift, cut = flags, 0, 0
        for i in range(SWEPT_ROWS):
            # A new slot is above all earlier ones, so taking the maximum moves the row there.
            at[i] = max(at[i], <uint8_t>(new_slot if (at[i] == slot) & (<uint8_t>(lane[i] + shift) > cut) else 0))
    for i in range(SWEPT_ROWS):
        slots[i] = at[i]


cdef inline void flag_lane(const CodeSet* members, const uint8_t* lane, uint8_t* flags) noexcept nogil:
    cdef CodeSet own = members[0]  # which the flags cannot overwrite, so that it stays in registers
    cdef int i
    if HAS_SHUFFLE:
        for i in range(SWEPT_ROWS // 32):
            flag_32(&own, lane + 32 * i, flags + 32 * i)
    else:
        for i in range(SWEPT_ROWS):
            flags[i] = contains(&own, lane[i])


cdef void add_vectors(const double* values, const int32_t* starts, Py_ssize_t n, Py_ssize_t width,
                      double* out) noexcept nogil:
    cdef const double* leaf
    cdef Py_ssize_t i, k
    for i in range(n):
        leaf = values + starts[i]
        for k in range(width):
            out[i * width + k] += leaf[k]


cdef void narrow_ranks(const int32_t* ranks, Py_ssize_t n, int32_t below, int32_t missing,
                       uint8_t* codes) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        codes[i] = lane_code(ranks[i], below, missing)
