"""The model file, which docs/serving.md describes byte by byte. Nothing in it is ever executed."""

import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from operator import attrgetter
from typing import Any

import numpy as np

from boost._data.columns.base import ColumnType
from boost._data.columns.clock import find_zone
from boost._data.columns.date_format import DateFormat
from boost._data.columns.number_format import NumberFormat
from boost._data.columns.types import Category, Code, Datetime, Duration, Number, Sentinel
from boost._data.profile import PROFILE_ARRAYS, Profile
from boost._data.schema import Schema
from boost._features.feature_map import FEATURE_ARRAYS, FeatureMap
from boost._io import format_1
from boost._model.forest import FOREST_ARRAYS, Forest
from boost._model.linear import LINEAR_ARRAYS, LinearTerms
from boost._model.parts import ModelParts
from boost._model.response import LossSpec, Response
from boost._utils.typing import Array

MAGIC = b"\x89BOOST\r\n"
VERSION = 2
# Magic, version, length of the file, length of the description, and the CRC-32 of those four.
PREAMBLE = struct.Struct("<8sIQQI")
CHECKSUM = struct.Struct("<I")
ALIGNMENT = 8
PARTS: dict[str, Mapping[str, type]] = {
    "features": FEATURE_ARRAYS,
    "forest": FOREST_ARRAYS,
    "linear": LINEAR_ARRAYS,
    "schema.profile": PROFILE_ARRAYS,
}
ARRAYS = {f"{part}.{name}": dtype for part, arrays in PARTS.items() for name, dtype in arrays.items()}
ARRAYS["complete_columns"] = np.int32
# Booleans are read as bytes, since a damaged file could hold any value.
STORED = {name: np.dtype(np.uint8 if dtype is np.bool_ else dtype).newbyteorder("<") for name, dtype in ARRAYS.items()}


def encode(model: ModelParts) -> bytes:
    schema, response = model.schema, model.response
    arrays = {name: attrgetter(name)(model) for name in STORED}
    description = {
        "task": response.task,
        "loss": response.loss.as_json(),
        "classes": None if response.classes is None else _describe_classes(response.classes),
        "fitted": response.fitted,
        "intercept": model.intercept.tolist(),
        "arguments": model.arguments,
        "n_columns": schema.n_columns,
        "names": schema.names,
        "types": [_describe_type(column, column_type) for column, column_type in sorted(schema.types.items())],
        "argument_types": {
            name: [_describe_type(*each) for each in enumerate(types)]
            for name, types in sorted(schema.argument_types.items())
        },
        "absent_is_missing": schema.absent_is_missing,
        "empty": sorted(schema.empty),
        "optional": sorted(schema.optional),
        "matrix_has_codes": schema.matrix_has_codes,
        "lengths": {name: len(array) for name, array in arrays.items()},
    }
    text = json.dumps(description, allow_nan=False, default=float).encode()
    sections = [text] + [array.astype(STORED[name], copy=False).tobytes() for name, array in arrays.items()]
    body = b"".join(part for section in sections for part in (section, bytes(-len(section) % ALIGNMENT)))
    head = PREAMBLE.pack(MAGIC, VERSION, PREAMBLE.size + len(body) + CHECKSUM.size, len(text), 0)[: -CHECKSUM.size]
    return b"".join([head, CHECKSUM.pack(zlib.crc32(head)), body, CHECKSUM.pack(zlib.crc32(body))])


def decode(content: bytes) -> ModelParts:
    """The parts of a model, with every index checked."""
    version, text_length = check_preamble(content, len(content))
    body = memoryview(content)[PREAMBLE.size : -CHECKSUM.size]
    if CHECKSUM.pack(zlib.crc32(body)) != content[-CHECKSUM.size :]:
        raise ValueError("the model file is corrupt: its checksum does not match")
    with malformed("model file"):
        description = json.loads(bytes(body[:text_length]))
        if version == 1:
            arrays = _read_arrays(body, text_length, format_1.array_layout(description))
            description, arrays = format_1.migrate(description, arrays)
        else:
            layout = {name: (dtype, description["lengths"][name]) for name, dtype in STORED.items()}
            arrays = _read_arrays(body, text_length, layout)
        model = _assemble(description, arrays)
        model.check()
        return model


def check_preamble(content: bytes, size: int) -> tuple[int, int]:
    """Judge a file by its first bytes and its size, and return its version and the length of its description."""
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
    return version, text_length


@contextmanager
def malformed(what: str) -> Iterator[None]:
    """Report whatever goes wrong in reading a file of the wrong shape as one kind of error."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, OSError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read the {what}: {reason}") from None


def _read_arrays(body: memoryview, start: int, layout: dict[str, tuple[np.dtype[Any], int]]) -> dict[str, Array]:
    arrays = {}
    for name, (dtype, length) in layout.items():
        start += -start % ALIGNMENT
        arrays[name] = np.frombuffer(body, dtype, length, start)
        start += arrays[name].nbytes
    return arrays


def _assemble(description: dict[str, Any], arrays: dict[str, Array]) -> ModelParts:
    by_part = {part: {name: arrays[f"{part}.{name}"] for name in names} for part, names in PARTS.items()}
    intercept = np.array(description["intercept"], np.float64)
    names, classes = description["names"], description["classes"]
    return ModelParts(
        schema=Schema(
            description["n_columns"],
            None if names is None else tuple(map(str, names)),
            {column["column"]: _read_type(column) for column in description["types"]},
            bool(description["absent_is_missing"]),
            frozenset(map(int, description["empty"])),
            frozenset(map(int, description["optional"])),
            bool(description["matrix_has_codes"]),
            Profile(**by_part["schema.profile"]),
            {name: _read_argument_types(name, types) for name, types in description["argument_types"].items()},
        ),
        features=FeatureMap(**by_part["features"]),
        forest=Forest(len(intercept), **by_part["forest"]),
        intercept=intercept,
        response=Response(
            description["task"],
            LossSpec.from_json(description["loss"]),
            None if classes is None else _read_classes(classes),
            dict(description["fitted"]),
        ),
        linear=LinearTerms(**by_part["linear"]),
        arguments=dict(description["arguments"]),
        complete_columns=arrays["complete_columns"],
    )


def _describe_type(column: int, column_type: Any) -> dict[str, Any]:
    settings = {field.name: getattr(column_type, field.name) for field in fields(column_type)}
    if "format" in settings:
        settings |= {
            "format": column_type.format and asdict(column_type.format),
            "markers": sorted(column_type.markers),
        }
    return {"column": column, "type": column_type.name} | settings


def _read_type(description: dict[str, Any]) -> ColumnType:
    match description["type"]:
        case "number":
            text = _read_text_settings(description, NumberFormat)
            return Number(int(description["origin"]), *text, bool(description["may_be_codes"]))
        case "sentinel":
            return Sentinel(value=float(description["value"]))
        case "category":
            flags = (bool(description[name]) for name in ("numeric", "ordered", "exact"))
            return Category(tuple(map(str, description["levels"])), *flags)
        case "datetime":
            if description["zone"] is not None:
                find_zone(description["zone"])
            return Datetime(description["zone"], *_read_text_settings(description, DateFormat))
        case "duration":
            return Duration(*_read_text_settings(description, DateFormat))
    return {"code": Code}[description["type"]]()


def _read_argument_types(name: str, descriptions: list[dict[str, Any]]) -> tuple[ColumnType, ...]:
    types = tuple(map(_read_type, descriptions))
    if not types or not all(isinstance(of, Number) or name == "time" for of in types):
        raise ValueError("invalid types of the arguments")
    return types


def _read_text_settings(description: dict[str, Any], kind: type) -> tuple[Any, frozenset[str]]:
    """A type's format and markers."""
    stored = description["format"]
    text_format = stored and kind(**{field.name: field.type(stored[field.name]) for field in fields(kind)})  # type: ignore[operator]
    return text_format or None, frozenset(map(str, description["markers"]))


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
