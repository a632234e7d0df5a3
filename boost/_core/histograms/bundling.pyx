"""Feature bundling: store several features of few bins in one column, so that one update serves them all.

A bundle's codes number the combinations of bins that occur in the rows. That covers both small products
(eight flags make 256 codes) and LightGBM's exclusive feature bundling (forty one-hot columns make 40).
"""
import numpy as np

from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t
from libc.string cimport memset

from boost._core.types cimport bin_t

cdef enum:
    MAX_CODES = 256
    MAX_MEMBER_CODES = 64
    # Taking a bundle's histogram apart costs per code, so few rows are better off with few codes.
    ROWS_PER_CODE = 48
    BUNDLES_TRIED = 4


class Bundle:
    """Features that share a column of codes."""

    def __init__(self, feature, column, n_codes):
        self.features, self.column, self.n_codes = [feature], column, n_codes
        self.joins = []  # for each later feature, each new code's old code and bin

    def join(self, feature, column, n_codes, limit):
        """Take the feature in, unless that makes more than `limit` codes."""
        joined = np.empty_like(column)
        if column.itemsize == 1:
            pairs = number_pairs[uint8_t](self.column, column, joined, self.n_codes, n_codes, limit)
        else:
            pairs = number_pairs[uint16_t](self.column, column, joined, self.n_codes, n_codes, limit)
        if pairs is not None:
            self.features.append(feature)
            self.joins.append(pairs)
            self.column, self.n_codes = joined, len(pairs)
        return pairs is not None

    def bins(self):
        """Each feature's bin in the rows with each code, of shape (features, codes)."""
        cdef int32_t[:, ::1] bins = np.empty((len(self.features), self.n_codes), np.int32)
        cdef const int32_t[:, ::1] pairs
        cdef Py_ssize_t member, code
        for code in range(bins.shape[1]):
            bins[0, code] = code
        for member in reversed(range(1, bins.shape[0])):
            pairs = self.joins[member - 1]
            for code in range(bins.shape[1]):
                bins[0, code], bins[member, code] = pairs[bins[0, code], 0], pairs[bins[0, code], 1]
        return np.asarray(bins)


def bundle_features(bins, n_codes):
    """Cover every feature that has more than one code with bundles; most hold a single feature."""
    limit = min(MAX_CODES, bins.shape[1] // ROWS_PER_CODE)
    bundles = []
    for feature in np.argsort(n_codes, kind="stable").tolist():
        size, column = int(n_codes[feature]), bins[feature]
        if size <= 1:
            continue
        is_small = size <= min(MAX_MEMBER_CODES, limit // 2)
        for bundle in reversed(bundles[-BUNDLES_TRIED:]):
            if is_small and bundle.join(feature, column, size, limit):
                break
        else:
            bundles.append(Bundle(feature, column, size))
    return bundles


cdef number_pairs(const bin_t[::1] first, const bin_t[::1] second, bin_t[::1] out, int n_first, int n_second,
                  int limit):
    """Number the rows' pairs of codes as they turn up. Returns the pairs in that order, or None past `limit`."""
    cdef int16_t numbers[MAX_CODES * MAX_MEMBER_CODES]
    cdef int32_t pairs[MAX_CODES + 1][2]
    cdef int16_t* number
    cdef Py_ssize_t row, n_pairs = 0
    memset(numbers, -1, n_first * n_second * sizeof(int16_t))
    with nogil:
        for row in range(first.shape[0]):
            number = &numbers[second[row] * n_first + first[row]]
            if number[0] < 0:
                number[0], pairs[n_pairs][0], pairs[n_pairs][1] = n_pairs, first[row], second[row]
                n_pairs += 1
                if n_pairs > limit:
                    break
            out[row] = number[0]
    if n_pairs > limit:
        return None
    return np.frombuffer((<char*>pairs)[:n_pairs * sizeof(pairs[0])], np.int32).reshape(n_pairs, 2)
