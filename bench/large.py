"""Streaming from Parquet beside the in-memory fit, and Dask beside xgboost.dask."""

import tempfile
from functools import partial
from pathlib import Path

import data
import pyarrow
import pyarrow.dataset
import pyarrow.parquet
from cluster import cluster_holding, peer_on_dask
from harness import Report, make, parser, peak_megabytes, print_setup, race

from boost._distributed.dask import communicator

FILE_ROWS, STREAMED_COLUMNS, DASK_COLUMNS = 1_000_000, 40, 28


class TimedFit:
    """Stands in for an estimator in `peak_megabytes`, so that one fit gives both time and memory."""

    def __init__(self, record):
        self.record = record

    def fit(self, X, y):
        times, _ = race({"fit": partial(make("boost", "binary").fit, X, y)}, repeats=1)
        self.record.write_text(str(times["fit"]))


def streamed(n_rows, n_rows_in_memory):
    report = Report(
        f"Streaming {STREAMED_COLUMNS} float32 columns: 100 trees of depth 6",
        {"fit": "{:.1f} s", "rows a second": "{:,.0f}", "peak memory": "{:,.0f} MB"},
    )
    split = data.synthetic(n_rows_in_memory, STREAMED_COLUMNS)
    seconds = race({"fit": partial(make("boost", "binary").fit, split.X, split.y)}, repeats=1)[0]["fit"]
    report.add(f"{n_rows_in_memory:,} rows in memory", seconds, n_rows_in_memory / seconds, float("nan"))
    with tempfile.TemporaryDirectory() as folder:
        for index in range(n_rows // FILE_ROWS):
            rows = slice(start := index * FILE_ROWS % n_rows_in_memory, start + FILE_ROWS)
            columns = {f"x{i}": column for i, column in enumerate(split.X[rows].T.copy())} | {"y": split.y[rows]}
            pyarrow.parquet.write_table(
                pyarrow.table(columns), Path(folder, f"{index:04}.parquet"), use_dictionary=False, compression="none"
            )
        del split
        source, record = pyarrow.dataset.dataset(folder), Path(folder, "seconds")
        megabytes = peak_megabytes(TimedFit(record), source, "y")
        seconds = float(record.read_text())
    report.add(f"{n_rows:,} rows from Parquet", seconds, n_rows / seconds, megabytes)


def remember_communicator():
    """Keep each fit's communicator on the worker, to read its counts afterwards."""
    create = communicator.DaskCommunicator.__init__

    def remembering(made, *arguments):
        create(made, *arguments)
        communicator.latest = made

    communicator.DaskCommunicator.__init__ = remembering


def on_dask(n_rows, n_workers):
    with cluster_holding(data.synthetic(n_rows, DASK_COLUMNS), n_workers) as (client, X, y):
        client.run(remember_communicator)
        sent = []
        for rounds in (1, 11):
            make("boost", "binary", rounds, threads=1).fit(X, y)
            sent.append(max(client.run(lambda: (communicator.latest.n_messages, communicator.latest.n_bytes)).values()))
        peer = peer_on_dask("xgboost")
        fits = {"boost": partial(make("boost", "binary", threads=1).fit, X, y), "xgboost": partial(peer.fit, X, y)}
        times, _ = race(fits, repeats=1)
    messages, n_bytes = ((more - fewer) / 10 for fewer, more in zip(*sent, strict=True))
    return times["boost"], times["xgboost"] / times["boost"], messages, n_bytes / 1e6


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--streamed-rows", type=int, default=50_000_000)
    arguments.add_argument("--dask-rows", type=int, default=5_000_000)
    options = arguments.parse_args()
    print_setup("dask", "pyarrow")
    if options.dask_rows:
        report = Report(
            f"Dask, {options.dask_rows:,} x {DASK_COLUMNS}: 100 trees of depth 6, a thread per worker",
            {"boost fit": "{:.1f} s", "over xgboost.dask": "{:.1f}x"}
            | {"messages per tree and worker": "{:.0f}", "sent per tree and worker": "{:.2f} MB"},
        )
        report.add("2 workers", *on_dask(options.dask_rows, 2))
    if options.streamed_rows:
        streamed(options.streamed_rows, min(options.streamed_rows, 5_000_000))


if __name__ == "__main__":
    main()
