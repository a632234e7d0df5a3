"""Compute features from input columns, in the same way for training and for prediction."""
cimport cython
from libc.math cimport NAN, fabs, floor

cdef double DAY = 86400
cdef double LIGHTGBM_ZERO = 1.0000000180025095e-35

cdef enum:
    UNSEEN = 1


@cython.final
cdef class Transforms:
    """The compiled form of `_data.features.Features`."""

    def __init__(self, features):
        self.source, self.operation = features.source, features.operation
        self.table_start, self.tables = features.table_start, features.tables
        self.n_features = self.source.shape[0]

    cdef void apply(self, Py_ssize_t feature, double* values, Py_ssize_t n) noexcept nogil:
        """Turn values of the feature's source column into the feature, in place."""
        cdef int operation = self.operation[feature]
        cdef const double* table
        cdef double size
        cdef Py_ssize_t i
        if operation == LOOKUP:
            table = &self.tables[self.table_start[feature]]
            size = self.table_start[feature + 1] - self.table_start[feature]
            for i in range(n):
                values[i] = table[<Py_ssize_t>values[i] if 0 <= values[i] < size else UNSEEN]
        elif operation == ZERO_AS_MISSING:
            for i in range(n):
                values[i] = NAN if fabs(values[i]) <= LIGHTGBM_ZERO else values[i]
        elif operation != COPY:
            for i in range(n):
                values[i] = calendar_part(values[i], operation) if fabs(values[i]) < 1e17 else NAN


cdef inline double calendar_part(double seconds, int part) noexcept nogil:
    """A part of the Gregorian date and time at `seconds` after 1970. Monday is 0; other days count from 1."""
    cdef int64_t days = <int64_t>floor(seconds / DAY)
    if part == HOUR:
        return (seconds - days * DAY) / 3600
    if part == WEEKDAY:
        return ((days + 3) % 7 + 7) % 7
    # Counted from a 1 March that starts a 400-year cycle, leap days fall at the ends of years.
    cdef int64_t of_cycle = ((days + 719468) % 146097 + 146097) % 146097
    cdef int64_t year = (of_cycle - of_cycle // 1460 + of_cycle // 36524 - of_cycle // 146096) // 365
    cdef int64_t since_march = of_cycle - (365 * year + year // 4 - year // 100)
    if part == DAY_OF_MONTH:
        return since_march - (153 * ((5 * since_march + 2) // 153) + 2) // 5 + 1
    # Leap years are numbered like the others, so that a holiday keeps its number.
    return since_march + 60 if since_march < 306 else since_march - 305
