"""Fit on a Dask cluster: every worker that holds rows runs the same fit, and they exchange sums."""

import copy
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import dask
import distributed
import numpy as np
import pandas as pd

from boost._data.dataset import lookup
from boost._data.table import as_table, is_dask
from boost._lazy import partitions
from boost._train import mail
from boost._train.callbacks import callbacks_of
from boost._train.fit import Fit, fit
from boost._train.params import Params, seed_of, validate
from boost._train.progress import Progress
from boost._train.relay import Relay
from boost.model import Model

POLL_SECONDS, CLOSING_SECONDS = 0.2, 5
Part = dict[str, Any]  # one partition of X, under "X", and of each per-row argument


def fit_on_cluster(
    kind: str, params: Params, X: Any, arguments: Mapping[str, Any], eval_set: Any, start: Model | None
) -> Fit:
    validate(params)
    if str(params.loss).lower().startswith("cox"):
        raise ValueError("the cox loss compares every row with all later ones, so it cannot be sharded; use aft")
    if not (params.cv is None or isinstance(params.cv, str | Real)):
        raise ValueError("cv for a Dask collection must be 'auto', a number of folds or a share")
    try:
        client = distributed.get_client()
    except ValueError:
        raise ValueError("X is a Dask collection, so fit needs a client: dask.distributed.Client()") from None

    named = {name: value for name, value in arguments.items() if isinstance(value, str) and name == "groups"}
    sets = [_parts(X, arguments)] + [_evaluation_parts(entry) for entry in eval_set or []]
    if kind == "ranker":
        sets = [_whole_queries(parts, named.get("groups"), len(client.nthreads())) for parts in sets]
    workers, shares = _place(client, sets)

    progress, callbacks = Progress(params.verbose, params.n_estimators), callbacks_of(params)
    relay = Relay([progress, *callbacks] if callbacks or progress.bar is not None else [])
    remote = copy.copy(params)
    remote.__dict__ = {field.name: getattr(params, field.name) for field in fields(params)}
    remote.verbose, remote.random_state, remote.callbacks = False, seed_of(params.random_state), None
    name, futures = uuid.uuid4().hex, []
    try:
        client.run(mail.open_box, name, workers=workers)
        for worker, share in zip(workers, shares, strict=True):
            task = _Task(name, workers, kind, remote, start, relay.far_end())
            futures.append(client.submit(task, *share, workers=[worker], key=f"boost-fit-{uuid.uuid4().hex}"))
        with progress:
            _watch(client, futures, workers, relay)
        result: Any = futures[0].result()
        return replace(result, params=result.params | {"callbacks": params.callbacks, "verbose": params.verbose})
    finally:
        _close(client, name, futures, workers, relay)


class _Task:
    """One worker's share of the fit. Being an object keeps Dask from looking for tasks in its fields."""

    def __init__(self, name: str, workers: list[str], kind: str, params: Params, start: Any, relay: Any) -> None:
        self.name, self.workers, self.kind, self.params, self.start = name, workers, kind, params, start
        self.relay = relay

    def __call__(self, training: list[Part], *evaluation: list[Part]) -> Fit | None:
        peers, params = mail.WorkerPeers(self.name, self.workers), copy.copy(self.params)
        distributed.secede()  # or two fits could each hold the thread that the other waits for
        params.n_jobs = params.n_jobs or peers.threads
        params.callbacks = self.relay.callbacks(peers)
        arguments = _joined(training)
        arguments["partition"] = np.repeat([part["number"] for part in training], [len(part["X"]) for part in training])
        eval_set = [_joined(parts) for parts in evaluation]
        try:
            result = fit(self.kind, params, arguments.pop("X"), arguments, eval_set, self.start, peers)
        except ValueError as error:
            if " row " not in str(error):
                raise
            raise ValueError(f"{error}, among the rows of partitions {[part['number'] for part in training]}") from None
        return replace(result, params=result.params | {"callbacks": None}) if peers.rank == 0 else None


def _parts(X: Any, arguments: Mapping[str, Any]) -> list[Any]:
    """A delayed Part for each partition."""
    if not is_dask(X):
        raise TypeError("with a Dask collection as X, each entry of eval_set must hold Dask collections too")
    pieces, constants = {"X": partitions(X)}, {}
    for name, value in arguments.items():
        if is_dask(value):
            pieces[name] = partitions(value)
            if len(pieces[name]) != len(pieces["X"]):
                raise ValueError(f"{name} has {len(pieces[name])} partitions, but X has {len(pieces['X'])}")
        elif value is None or isinstance(value, str) or (isinstance(value, list) and isinstance(value[0], str)):
            constants[name] = value
        else:
            raise TypeError(f"with a Dask collection as X, {name} must be one too, or a column's name")
    rows = enumerate(zip(*pieces.values(), strict=True))
    return [dask.delayed(_part)(number, constants, **dict(zip(pieces, row, strict=True))) for number, row in rows]


def _part(number: int, constants: dict[str, Any], **pieces: Any) -> Part:
    if not isinstance(pieces["X"], np.ndarray | pd.DataFrame):
        raise TypeError(f"the partitions of X must be pandas frames or NumPy arrays, not {type(pieces['X']).__name__}")
    for name, piece in pieces.items():
        if len(piece) != len(pieces["X"]):
            raise ValueError(f"partition {number} has {len(piece)} rows of {name}, but {len(pieces['X'])} of X")
    return constants | pieces | {"number": number}


def _evaluation_parts(entry: Any) -> list[Any]:
    if isinstance(entry, tuple | list):
        return _parts(entry[0], {"y": entry[1]})
    if isinstance(entry, Mapping):
        return _parts(entry["X"], {name: value for name, value in entry.items() if name != "X"})
    return _parts(entry, {})


def _whole_queries(parts: list[Any], column: str | None, n_workers: int) -> list[Any]:
    """A query must be on one worker, so a ranker's rows are dealt out by query, keeping their order."""
    dealt = [dask.delayed(_deal, nout=n_workers)(part, column, n_workers) for part in parts]
    return [dask.delayed(_numbered)([hands[hand] for hands in dealt], hand) for hand in range(n_workers)]


def _deal(part: Part, column: str | None, n_hands: int) -> list[Part]:
    groups = lookup("groups", column if part.get("groups") is None else part["groups"], as_table(part["X"]))
    if groups is None:
        raise ValueError("a ranker needs groups: the id of each row's query")
    hand = pd.util.hash_array(np.asarray(groups)) % n_hands
    return [
        {name: value[hand == own] if _has_rows(value) else value for name, value in part.items()}
        for own in range(n_hands)
    ]


def _numbered(parts: list[Part], number: int) -> Part:
    return _joined(parts) | {"number": number}


def _has_rows(value: Any) -> bool:
    return hasattr(value, "shape")


def _joined(parts: list[Part]) -> Part:
    def join(pieces: list[Any]) -> Any:
        pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pd.concat(pieces)

    first = {name: value for name, value in parts[0].items() if name != "number"}
    return {name: join([part[name] for part in parts]) if _has_rows(value) else value for name, value in first.items()}


def _emptied(part: Part) -> Part:
    return {name: value[:0] if _has_rows(value) else value for name, value in part.items()}


def _place(client: Any, sets: list[list[Any]]) -> tuple[list[str], list[list[list[Any]]]]:
    """The workers that hold parts, and each one's parts of each set; an empty one where it has none."""
    computed = [client.compute(parts) for parts in sets]
    everything = [future for futures in computed for future in futures]
    distributed.wait(everything)
    for future in everything:
        if future.status != "finished":
            future.result()
    holders = client.who_has(everything)
    held: dict[str, list[list[Any]]] = defaultdict(lambda: [[] for _ in sets])
    for index, futures in enumerate(computed):
        for future in futures:
            held[min(holders[future.key])][index].append(future)
    workers = sorted(held)
    blanks = [client.submit(_emptied, futures[0], pure=False) for futures in computed]
    return workers, [[own or [blank] for own, blank in zip(held[worker], blanks, strict=True)] for worker in workers]


def _watch(client: Any, futures: list[Any], workers: list[str], relay: Relay) -> None:
    """Serve callbacks until the fit ends, and raise as soon as any worker fails or is lost."""
    while not all(future.status == "finished" for future in futures):
        if not relay.serve(POLL_SECONDS):
            with suppress(TimeoutError):
                distributed.wait([future for future in futures if not future.done()], POLL_SECONDS, "FIRST_COMPLETED")
        if lost := set(workers) - set(client.nthreads()):
            raise RuntimeError(f"the Dask worker {min(lost)} was lost, so the fit has been stopped everywhere")
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()


def _close(client: Any, name: str, futures: list[Any], workers: list[str], relay: Relay) -> None:
    alive = [worker for worker in workers if worker in client.nthreads()]
    client.run(mail.close_box, name, workers=alive, on_error="ignore")
    with suppress(TimeoutError):
        running = [future for future, worker in zip(futures, workers, strict=False) if worker in alive]
        distributed.wait(running, CLOSING_SECONDS)
    client.cancel(futures)
    relay.close()
