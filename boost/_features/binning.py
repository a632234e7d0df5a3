"""Bin several sets of a matrix's rows in two passes over it: one finds the edges, and one writes the codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boost._core.histograms.storage import Bins
from boost._data.matrix import DenseMatrix, Matrix, SparseMatrix, StreamedMatrix
from boost._distributed.communicator import Communicator
from boost._features.bin_edges import EdgeFinder, find_sparse_edges
from boost._features.bin_mapper import BinMapper, CodeWriter
from boost._features.feature_map import FeatureMap
from boost._utils.typing import Array, Indices


@dataclass(frozen=True, eq=False)
class RowSet:
    """Some features of some sorted `rows`, or of all. A sparse matrix's features are some of its columns."""

    features: FeatureMap
    rows: Indices | None = None
    ids: Array | None = None

    def count(self, matrix: Matrix) -> int:
        return matrix.n_rows if self.rows is None else len(self.rows)


class BinningRequest(NamedTuple):
    """The rows that decide the edges, and any others that are to be binned by the same edges."""

    training: RowSet
    held_out: RowSet | None


class BinnedRows(NamedTuple):
    mapper: BinMapper
    training: Bins
    held_out: Bins | None


def bin_row_sets(
    matrix: Matrix, requests: Sequence[BinningRequest], max_bin: int, threads: int, communicator: Communicator
) -> list[BinnedRows]:
    if isinstance(matrix, SparseMatrix):
        return [_bin_sparse(matrix, request, max_bin) for request in requests]
    mappers = _find_edges(matrix, [request.training for request in requests], max_bin, threads, communicator)
    writers = {
        row_set: CodeWriter(mapper, row_set.count(matrix), threads)
        for mapper, request in zip(mappers, requests, strict=True)
        for row_set in request
        if row_set is not None
    }
    _write_codes(matrix, writers)
    return [
        BinnedRows(mapper, writers[training].finish(communicator), None if other is None else writers[other].finish())
        for mapper, (training, other) in zip(mappers, requests, strict=True)
    ]


def bin_all_rows(matrix: Matrix, features: FeatureMap, mapper: BinMapper, threads: int) -> Bins:
    """Bin another matrix by edges that are already known, in one pass."""
    if isinstance(matrix, SparseMatrix):
        return mapper.bin_sparse(matrix.by_column(None, features.sources))
    writer = CodeWriter(mapper, matrix.n_rows, threads)
    _write_codes(matrix, {RowSet(features): writer})
    return writer.finish()


def _bin_sparse(matrix: SparseMatrix, request: BinningRequest, max_bin: int) -> BinnedRows:
    columns = request.training.features.sources
    training = matrix.by_column(request.training.rows, columns)
    mapper = find_sparse_edges(training, max_bin)
    held_out = None if request.held_out is None else mapper.bin_sparse(matrix.by_column(request.held_out.rows, columns))
    return BinnedRows(mapper, mapper.bin_sparse(training), held_out)


def _find_edges(
    matrix: DenseMatrix | StreamedMatrix,
    row_sets: Sequence[RowSet],
    max_bin: int,
    threads: int,
    communicator: Communicator,
) -> list[BinMapper]:
    finders = [
        EdgeFinder(row_set.count(matrix), len(row_set.features), row_set.ids, max_bin, threads, communicator)
        for row_set in row_sets
    ]
    sampled = [
        finder.picked if row_set.rows is None else row_set.rows[finder.picked]
        for row_set, finder in zip(row_sets, finders, strict=True)
    ]
    for batch in matrix.batches():
        sample, picked = batch.matrix, [batch.find(rows)[0] for rows in sampled]
        if isinstance(matrix, StreamedMatrix):
            # A view would keep the whole batch in memory. The sets share one copy of the rows that any has picked.
            copied = np.unique(np.concatenate(picked))
            sample, picked = sample.take(copied), [np.searchsorted(copied, rows) for rows in picked]
        for row_set, finder, rows in zip(row_sets, finders, picked, strict=True):
            finder.count(row_set.features.of(batch.matrix, batch.select(row_set.rows)[0]))
            finder.keep(row_set.features.of(sample, rows))
    return [finder.finish() for finder in finders]


def _write_codes(matrix: DenseMatrix | StreamedMatrix, writers: dict[RowSet, CodeWriter]) -> None:
    for batch in matrix.batches():
        for row_set, writer in writers.items():
            own, places = batch.select(row_set.rows)
            writer.write(row_set.features.of(batch.matrix, own), places)
