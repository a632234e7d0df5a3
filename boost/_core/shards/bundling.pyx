"""Store several features of few bins in one column, so that one histogram update serves them all.

A bundle's codes number the combinations of bins that occur in the rows. That covers both small products
(eight flags make 256 codes) and exclusive columns (forty one-hot columns make 40).
"""
import numpy as np

from libc.stdint cimport uint8_t

from boost._core.parallel cimport ceil_div
from boost._core.types cimport bin_t

cdef enum:
    MAX_CODES = 256
    MAX_MEMBER_CODES = 64
    # Taking a bundle's histogram apart costs per code, so few rows are better off with few codes.
    ROWS_PER_CODE = 48
    BUNDLES_TRIED = 4
    ROWS_PER_LOOK = 8192


class Bundle:
    """Features that share a column: `members[feature][code]` is the feature's bin in rows with that code."""

    def __init__(self, feature, column, n_codes):
        self.column = column
        self.members = {feature: np.arange(n_codes)}
        self.n_codes = n_codes

    def join(self, feature, column, n_codes, limit):
        """Take the feature in, unless that makes more than `limit` codes."""
        seen = np.zeros((self.n_codes, n_codes), np.uint8)
        if not mark_combinations(self.column, column, seen, limit):
            return False
        old_codes, bins = seen.nonzero()
        seen[old_codes, bins] = np.arange(len(bins))
        joined = self.column if len(self.members) > 1 else np.empty_like(column)
        look_up(self.column, column, seen, joined)
        self.members = {member: table[old_codes] for member, table in self.members.items()} | {feature: bins}
        self.column, self.n_codes = joined, len(bins)
        return True


def bundle_features(bins, n_codes):
    """Cover every feature that has more than one code with bundles; most hold a single feature."""
    limit = min(MAX_CODES, bins.shape[1] // ROWS_PER_CODE)
    bundles = []
    for feature in np.argsort(n_codes, kind="stable").tolist():
        size = int(n_codes[feature])
        candidates = reversed(bundles[-BUNDLES_TRIED:]) if size <= min(MAX_MEMBER_CODES, limit // 2) else []
        if size > 1 and not join_any(candidates, feature, bins[feature], size, limit):
            bundles.append(Bundle(feature, bins[feature], size))
    return bundles


def join_any(bundles, feature, column, n_codes, limit):
    for bundle in bundles:
        if bundle.join(feature, column, n_codes, limit):
            return True
    return False


def mark_combinations(const bin_t[::1] first, const bin_t[::1] second, uint8_t[:, ::1] seen, int limit):
    """Mark the pairs of codes that occur, stopping with False soon after there are more than `limit`."""
    cdef Py_ssize_t batch, start, i, width = seen.shape[1]
    cdef uint8_t* table = &seen[0, 0]
    cdef int n_seen = 0
    with nogil:
        for batch in range(ceil_div(first.shape[0], ROWS_PER_LOOK)):
            start = batch * ROWS_PER_LOOK
            for i in range(start, min(start + ROWS_PER_LOOK, first.shape[0])):
                table[first[i] * width + second[i]] = 1
            n_seen = 0
            for i in range(seen.shape[0] * width):
                n_seen += table[i]
            if n_seen > limit:
                break
    return n_seen <= limit


def look_up(const bin_t[::1] first, const bin_t[::1] second, const uint8_t[:, ::1] table, bin_t[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(first.shape[0]):
            out[i] = table[first[i], second[i]]
