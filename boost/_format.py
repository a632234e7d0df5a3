"""The model file, which docs/serving.md describes byte by byte. Nothing in it is ever executed."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from boost._data.clock import find_zone
from boost._data.features import FEATURE_ARRAYS, Features
from boost._data.kinds import Category, Code, Duration, Kind, Moment, Number
from boost._data.schema import Schema
from boost._forest import ARRAYS, Forest
from boost._limits import MAX_CLASSES, MAX_COLUMNS
from boost._links import LINKS
from boost._response import CLASSIFICATION, Response, Task
from boost._typing import Array, Floats

MAGIC = b"\x89BOOST\r\n"
VERSION = 1
# Magic, version, length of the file, length of the description, and the CRC-32 of those four.
PREAMBLE = struct.Struct("<8sIQQI")
CHECKSUM = struct.Struct("<I")
ALIGNMENT = 8
STORED: dict[str, np.dtype[Any]] = {
    name: np.dtype(dtype).newbyteorder("<") for name, dtype in (FEATURE_ARRAYS | ARRAYS).items()
}


def encode(
    schema: Schema,
    features: Features,
    forest: Forest,
    intercept: Floats,
    response: Response,
    arguments: dict[str, str | None],
) -> bytes:
    arrays = {name: getattr(features if name in FEATURE_ARRAYS else forest, name) for name in STORED}
    description = {
        "task": response.task,
        "loss": response.loss,
        "link": response.link,
        "classes": None if response.classes is None else _describe_classes(response.classes),
        "fitted": response.fitted,
        "intercept": intercept.tolist(),
        "arguments": arguments,
        "n_columns": schema.n_columns,
        "names": schema.names,
        "kinds": [_describe_kind(column, kind) for column, kind in sorted(schema.kinds.items())],
        "absent_is_missing": schema.absent_is_missing,
        "lengths": {name: len(array) for name, array in arrays.items()},
    }
    text = json.dumps(description, allow_nan=False).encode()
    sections = [text] + [array.astype(STORED[name], copy=False).tobytes() for name, array in arrays.items()]
    body = b"".join(part for section in sections for part in (section, bytes(-len(section) % ALIGNMENT)))
    head = PREAMBLE.pack(MAGIC, VERSION, PREAMBLE.size + len(body) + CHECKSUM.size, len(text), 0)[: -CHECKSUM.size]
    return b"".join([head, CHECKSUM.pack(zlib.crc32(head)), body, CHECKSUM.pack(zlib.crc32(body))])


def decode(content: bytes) -> dict[str, Any]:
    """The arguments of a Model, with every index checked."""
    text_length = check_preamble(content, len(content))
    body = memoryview(content)[PREAMBLE.size : -CHECKSUM.size]
    if CHECKSUM.pack(zlib.crc32(body)) != content[-CHECKSUM.size :]:
        raise ValueError("the model file is corrupt: its checksum does not match")
    with malformed("model file"):
        return _decode_body(body, text_length)


def check_preamble(content: bytes, size: int) -> int:
    """Judge a file by its first bytes and its size, and return the length of its description."""
    if not MAGIC.startswith(content[: len(MAGIC)]):
        raise ValueError("this is not a model file of boost, XGBoost (JSON, UBJSON) or LightGBM, or it is corrupt")
    if len(content) < PREAMBLE.size:
        raise ValueError(f"the model file is truncated: it has only {len(content)} bytes")
    _, version, length, text_length, head_checksum = PREAMBLE.unpack_from(content)
    if version > VERSION:
        sound = head_checksum == zlib.crc32(content[: PREAMBLE.size - CHECKSUM.size])
        raise ValueError(
            f"the model file has format version {version}, newer than version {VERSION} that this release reads; "
            f"upgrade boost{'' if sound else ' (or the file is corrupt: its checksum does not match)'}"
        )
    if head_checksum != zlib.crc32(content[: PREAMBLE.size - CHECKSUM.size]):
        raise ValueError("the model file is corrupt: the checksum of its first bytes does not match")
    if size != length:
        fault = "truncated" if size < length else "corrupt"
        raise ValueError(f"the model file is {fault}: it has {size:,} bytes, and should have {length:,}")
    return text_length


@contextmanager
def malformed(what: str) -> Iterator[None]:
    """Report whatever goes wrong in reading a file of the wrong shape as one kind of error."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, OSError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read the {what}: {reason}") from None


def check_parts(schema: Schema, features: Features, forest: Forest, intercept: Floats, response: Response) -> None:
    """Raise ValueError unless the parts of a model that came from outside fit together."""
    n_outputs, n_classes = forest.n_outputs, 0 if response.classes is None else len(response.classes)
    sound = {
        "number of columns": type(schema.n_columns) is int and 0 < schema.n_columns <= MAX_COLUMNS,
        "column names": schema.names is None or len(set(map(str, schema.names))) == schema.n_columns,
        "column kinds": all(type(column) is int and 0 <= column < schema.n_columns for column in schema.kinds),
        "intercept": intercept.shape == (n_outputs,) and 0 < n_outputs <= MAX_CLASSES and np.isfinite(intercept).all(),
        "task or link": response.task in get_args(Task) and response.link in LINKS,
        "classes": n_classes == (n_outputs if response.task == "multiclass" else 2 * (response.task in CLASSIFICATION)),
        "number of outputs": response.task != "binary" or n_outputs == 1,
    }
    for part, is_sound in sound.items():
        if not is_sound:
            raise ValueError(f"invalid {part}")
    features.check(schema.n_columns)
    forest.check(len(features))


def _decode_body(body: memoryview, text_length: int) -> dict[str, Any]:
    description = json.loads(bytes(body[:text_length]))
    arrays, start = {}, text_length
    for name, dtype in STORED.items():
        start += -start % ALIGNMENT
        stored = np.frombuffer(body, np.uint8 if dtype.kind == "b" else dtype, description["lengths"][name], start)
        arrays[name] = stored
        start += stored.nbytes
    intercept = np.array(description["intercept"], np.float64)
    names, classes = description["names"], description["classes"]
    parts: dict[str, Any] = {
        "schema": Schema(
            description["n_columns"],
            None if names is None else tuple(map(str, names)),
            {kind["column"]: _read_kind(kind) for kind in description["kinds"]},
            bool(description["absent_is_missing"]),
        ),
        "features": Features(*(arrays[name] for name in FEATURE_ARRAYS)),
        "forest": Forest(len(intercept), **{name: arrays[name] for name in ARRAYS}),
        "intercept": intercept,
        "response": Response(
            description["task"],
            str(description["loss"]),
            description["link"],
            None if classes is None else _read_classes(classes),
            dict(description["fitted"]),
        ),
    }
    check_parts(**parts)
    return parts | {"arguments": dict(description["arguments"])}


def _describe_kind(column: int, kind: Any) -> dict[str, Any]:
    return {"column": column, "kind": kind.name} | {field.name: getattr(kind, field.name) for field in fields(kind)}


def _read_kind(description: dict[str, Any]) -> Kind:
    match description["kind"]:
        case "number":
            return Number(int(description["origin"]))
        case "category":
            return Category(tuple(map(str, description["levels"])), bool(description["numeric"]))
        case "datetime":
            if description["zone"] is not None:
                find_zone(description["zone"])
            return Moment(description["zone"])
    return {"code": Code, "duration": Duration}[description["kind"]]()


def _describe_classes(classes: Array) -> dict[str, Any]:
    if classes.dtype.kind in "biuf":
        return {"type": classes.dtype.name, "labels": classes.tolist()}
    return {"type": "text", "labels": [str(label) for label in classes]}


def _read_classes(description: dict[str, Any]) -> Array:
    if description["type"] == "text":
        return np.array([str(label) for label in description["labels"]], object)
    if np.dtype(description["type"]).kind not in "biuf":
        raise ValueError("invalid classes")
    return np.array(description["labels"], description["type"]).reshape(-1)
