"""Compute features from input columns, in the same way for training and for prediction."""
cimport cython
from libc.math cimport NAN, fabs, floor, isnan

cdef double DAY = 86400
cdef double LIGHTGBM_ZERO = 1.0000000180025095e-35

cdef enum:
    MISSING, UNSEEN, FIRST_LEVEL


@cython.final
cdef class Transforms:
    """The compiled form of a `FeatureMap`.

    A feature starts as its first source column, is `combine`d with each further one, and then has its operation
    `apply`ed.
    """

    def __init__(self, features):
        self.operation, self.sources, self.n_codes = features.operation, features.sources, features.n_codes
        self.source_start, self.table_start, self.tables = features.source_start, features.table_start, features.tables
        self.n_features = self.operation.shape[0]

    cdef void combine(self, Py_ssize_t feature, Py_ssize_t position, double* values, const double* operand,
                      Py_ssize_t n) noexcept nogil:
        """Take in the column at a later `position` of `sources`. A LOOKUP's codes become an index in C order."""
        cdef double n_earlier = 1, n_codes = self.n_codes[position]
        cdef Py_ssize_t i
        for i in range(self.source_start[feature], position):
            n_earlier *= self.n_codes[i]
        for i in range(n):
            values[i] = known_code(values[i], n_earlier) * n_codes + known_code(operand[i], n_codes)

    cdef void apply(self, Py_ssize_t feature, double* values, Py_ssize_t n) noexcept nogil:
        """Turn the combined values of the feature's source columns into the feature, in place."""
        cdef int operation = self.operation[feature]
        cdef const double* table
        cdef double size
        cdef Py_ssize_t i, n_numbers
        if operation == LOOKUP:
            table = &self.tables[self.table_start[feature]]
            size = self.table_start[feature + 1] - self.table_start[feature]
            for i in range(n):
                values[i] = table[<Py_ssize_t>values[i] if 0 <= values[i] < size else UNSEEN]
        elif operation == MATCH:
            table = &self.tables[self.table_start[feature]]
            n_numbers = (self.table_start[feature + 1] - self.table_start[feature] - FIRST_LEVEL) // 2
            for i in range(n):
                values[i] = table[matching_code(values[i], table + FIRST_LEVEL + n_numbers, n_numbers)]
        elif operation == ZERO_AS_MISSING:
            for i in range(n):
                values[i] = NAN if fabs(values[i]) <= LIGHTGBM_ZERO else values[i]
        elif operation != COPY:
            for i in range(n):
                values[i] = calendar_part(values[i], operation) if fabs(values[i]) < 1e17 else NAN


cdef inline double known_code(double code, double n_codes) noexcept nogil:
    """A model that was trained further has levels that its older tables lack."""
    return code if (code >= 0) & (code < n_codes) else <double>UNSEEN  # `&` has no branch, so it vectorises


cdef inline Py_ssize_t matching_code(double value, const double* numbers, Py_ssize_t n) noexcept nogil:
    """A binary search without branches, among sorted numbers that have the codes from FIRST_LEVEL on."""
    cdef Py_ssize_t half, place = 0
    while n > 1:
        half = n // 2
        place += half * (numbers[place + half] <= value)
        n -= half
    if n and numbers[place] == value:
        return FIRST_LEVEL + place
    return MISSING if isnan(value) else UNSEEN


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
