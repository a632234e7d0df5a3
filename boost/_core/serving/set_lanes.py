"""Turn a forest's sets of codes, of any size, into sets of bytes that sweeps can test."""

from typing import Any, NamedTuple

import numpy as np

from boost._utils.typing import Array

MISSING, SET_BYTES = 255, 32
# A feature whose sets have only lower codes than this needs one lane, in which this byte stands for all others.
OTHER = 254
# Otherwise a lane has a bit for each of so many sets, which leaves the byte MISSING free.
SETS_PER_LANE = 7


class SetLanes(NamedTuple):
    """The lanes for the nodes that have sets, in order of feature.

    A lane's table gives the byte for a value below its feature's codes, for each of them, for one above, and for NaN.
    `right` has, for each of those nodes, a bit for every byte in its `lane` that goes right.
    """

    tables: list[Array]  # for each feature, of shape (lanes, codes + 3)
    lane: Array
    right: Array


def plan_set_lanes(forest: Any, n_features: int) -> SetLanes:
    nodes = np.flatnonzero(forest.n_words)
    tables = [np.empty((0, 3), np.uint8)] * n_features
    lane, left = np.zeros(len(nodes), np.intp), np.zeros((len(nodes), SET_BYTES), np.uint8)
    n_lanes = 0
    for feature in np.unique(forest.feature[nodes]).tolist():
        own = np.flatnonzero(forest.feature[nodes] == feature)
        members = _members(forest, nodes[own])
        if np.unpackbits(members[:, SET_BYTES - 1 :], axis=1, bitorder="little")[:, OTHER % 8 :].any():
            tables[feature], lane[own], left[own] = _bit_lanes(members)
        else:
            tables[feature] = np.array([[OTHER, *range(OTHER), OTHER, MISSING]], np.uint8)
            left[own] = members[:, :SET_BYTES]
        lane[own] += n_lanes
        n_lanes += len(tables[feature])
    left[:, -1] |= forest.missing_left[nodes].astype(np.uint8) << MISSING % 8
    return SetLanes(tables, lane, ~left)


def _members(forest: Any, nodes: Array) -> Array:
    """The nodes' sets as rows of bytes."""
    is_stored = np.arange(max(SET_BYTES // 4, forest.n_words[nodes].max())) < forest.n_words[nodes, None]
    row, word = np.nonzero(is_stored)
    words = np.zeros(is_stored.shape, "<u4")
    words[row, word] = forest.words[forest.word_start[nodes][row] + word]
    return words.view(np.uint8)


def _bit_lanes(members: Array) -> tuple[Array, Array, Array]:
    lane, bit = np.divmod(np.arange(len(members)), SETS_PER_LANE)
    tables = np.zeros((lane[-1] + 1, 8 * members.shape[1] + 3), np.uint8)
    for place in range(SETS_PER_LANE):
        flags = np.unpackbits(members[place::SETS_PER_LANE], axis=1, bitorder="little")
        tables[: len(flags), 1:-2] |= flags << place
    tables[:, -1] = MISSING
    has_bit = np.arange(MISSING) >> np.arange(SETS_PER_LANE)[:, None] & 1
    return tables, lane, np.packbits(has_bit, axis=1, bitorder="little")[bit]
