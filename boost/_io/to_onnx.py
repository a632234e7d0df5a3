"""Write ONNX, with the reading of the input columns inside the graph."""

import json
from functools import cache
from typing import Any

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.base import MISSING_TEXTS
from boost._data.columns.types import EXACT_INTEGERS, FIRST_LEVEL, MISSING, UNSEEN, Category
from boost._io.exporting import column_of_each_feature
from boost._model.forest import LEAF
from boost._model.parts import ModelParts
from boost._utils.arrays import starts_of
from boost._utils.typing import Array

try:
    from onnx import TensorProto, helper, numpy_helper
except ModuleNotFoundError as error:
    raise ImportError("exporting to ONNX needs the extra 'onnx': pip install 'boost-gbdt[onnx]'") from error

ML = "ai.onnx.ml"
OPSETS = {"": 17, ML: 3}
IR_VERSION = 8
# What a feature that is split into sets has for NaN, which no test of equality could find.
NO_LEVEL = -1


class Graph:
    """Collects nodes. Operands are the names of values, or arrays, which become constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *operands: Any, n_outputs: int = 1, **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        outputs = [f"boost/{len(self.nodes)}/{index}" for index in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def output(self, value: str, name: str, element: int, shape: list[int | None]) -> Any:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        return helper.make_tensor_value_info(name, element, shape)

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"boost/constant/{len(self.constants)}"))
        return self.constants[-1].name


def write(model: ModelParts) -> bytes:
    """Named columns are an input each, of shape (rows, 1); unnamed ones are the single matrix X."""
    if "offset" in model.arguments or model.arguments.get("exposure"):
        raise ValueError("ONNX export cannot hold a model that needs an offset or an exposure column")
    columns = column_of_each_feature(model, "ONNX export")
    on_sets = np.unique(model.forest.feature[model.forest.n_words > 0])
    if len(on_codes := on_sets[model.features.operation[on_sets] == Operation.COPY]):
        name = model.schema.name(columns[on_codes[0]])
        raise ValueError(f"ONNX export cannot hold the imported category splits on {name!r}")
    graph, schema = Graph(), model.schema
    # To ONNX the empty name means no input, and the graph's own values take the prefix.
    if refused := [name for name in schema.names or () if not name or name.startswith("boost/")]:
        raise ValueError(f"ONNX export cannot hold the column name {refused[0]!r}; rename the column")
    if schema.names is None:
        inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, [None, schema.n_columns])]
    else:
        elements = [
            TensorProto.STRING if _is_text(schema.type_of(c)) else TensorProto.DOUBLE for c in range(schema.n_columns)
        ]
        inputs = [helper.make_tensor_value_info(*pair, [None, 1]) for pair in zip(schema.names, elements, strict=True)]
    raw = graph.add(
        "Cast", _trees(graph, model, _features(graph, model, inputs[0].name, on_sets), on_sets), to=TensorProto.DOUBLE
    )
    outputs = _outputs(graph, model, graph.add("Add", raw, model.intercept), {value.name for value in inputs})
    document = helper.make_model(
        helper.make_graph(graph.nodes, "boost", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
        ir_version=IR_VERSION,
        producer_name="boost",
    )
    if model.response.classes is not None:
        helper.set_model_props(document, {"classes": json.dumps(model.response.classes.tolist(), default=str)})
    return document.SerializeToString()


def _is_text(column_type: Any) -> bool:
    return isinstance(column_type, Category) and not column_type.numeric


def _features(graph: Graph, model: ModelParts, first_input: str, on_sets: Array) -> str:
    """All the features, and then those `on_sets` once more, with NO_LEVEL for NaN."""
    schema, features = model.schema, model.features
    # Several features share a column's value, and its codes.
    value_of = cache(lambda column: schema.name(column) if schema.names else graph.add("Gather", "X", [column], axis=1))
    codes_of = cache(lambda column, of: _codes(graph, of, value_of(column), schema.name(column), schema.names is None))
    parts = []
    for place, feature in enumerate([*range(len(features)), *on_sets]):
        column = int(features.sources[feature])
        column_type, name, operation = schema.type_of(column), schema.name(column), features.operation[feature]
        is_readable = column_type.is_plain or isinstance(column_type, Category)
        if operation not in (Operation.COPY, Operation.LOOKUP, Operation.MATCH) or not is_readable:
            raise ValueError(
                f"ONNX export cannot hold how column {name!r} is read ({column_type.holds}); give it as numbers"
            )
        if operation == Operation.COPY:
            parts.append(value_of(column))
            continue
        category = features.category(feature, column_type)
        table = _table(features.table(feature), category, name)
        table = table if place < len(features) else np.nan_to_num(table, nan=NO_LEVEL)
        parts.append(graph.add("Gather", table, codes_of(column, category)))
    if not parts:
        rows = graph.add("Concat", graph.add("Shape", first_input, end=1), [1], axis=0)
        return graph.add("Expand", [[0.0]], rows)
    return graph.add("Concat", *parts, axis=1)


def _table(table: Array, category: Category, name: str) -> Array:
    # Missing has a value of its own only if training had it.
    if "" in category.codes and not np.array_equal(table[MISSING], table[UNSEEN], equal_nan=True):
        raise ValueError(
            f"ONNX export cannot tell the empty text in column {name!r} from a missing value; "
            "replace one of them with the other, and fit again"
        )
    return np.pad(table, (0, FIRST_LEVEL + len(category.levels) - len(table)), constant_values=table[UNSEEN])


def _codes(graph: Graph, column_type: Category, value: str, name: str, in_matrix: bool) -> str:
    """ONNX has no missing text, so the empty text stands for it, unless that is itself a level."""
    encoder: dict[str, Any] = {"domain": ML, "default_int64": UNSEEN}
    if not column_type.numeric and not in_matrix:
        codes = dict.fromkeys([""] if column_type.exact else MISSING_TEXTS, MISSING) | column_type.codes
        return graph.add("LabelEncoder", value, keys_strings=list(codes), values_int64s=list(codes.values()), **encoder)
    if not column_type.numeric or not all(level.lstrip("-").isdigit() for level in column_type.levels):
        raise ValueError(f"ONNX export cannot hold the levels of column {name!r}; give it a name, and as text")
    keys = {int(level): code for level, code in column_type.codes.items()} or {0: UNSEEN}
    if max(map(abs, keys)) >= EXACT_INTEGERS:
        raise ValueError(f"ONNX export cannot hold the levels of column {name!r} as doubles; give it as text")
    whole = graph.add("Cast", value, to=TensorProto.INT64)
    codes_of = graph.add("LabelEncoder", whole, keys_int64s=list(keys), values_int64s=list(keys.values()), **encoder)
    is_whole = graph.add("Equal", graph.add("Cast", whole, to=TensorProto.DOUBLE), value)
    codes_of = graph.add("Where", is_whole, codes_of, np.int64(UNSEEN))
    return graph.add("Where", graph.add("Equal", value, value), codes_of, np.int64(MISSING))


def _trees(graph: Graph, model: ModelParts, features: str, on_sets: Array) -> str:
    forest = model.forest
    nodes, number = _nodes(model, on_sets)
    owner, output = forest.value_owners()
    return graph.add(
        "TreeEnsembleRegressor",
        features,
        domain=ML,
        n_targets=forest.n_outputs,
        nodes_values_as_tensor=numpy_helper.from_array(nodes.pop("values")),
        **{f"nodes_{name}": values.tolist() for name, values in nodes.items()},
        target_treeids=forest.tree_of_node[owner].tolist(),
        target_nodeids=number[owner].tolist(),
        target_ids=output.tolist(),
        target_weights_as_tensor=numpy_helper.from_array(forest.values),
    )


def _nodes(model: ModelParts, on_sets: Array) -> tuple[dict[str, Array], Array]:
    """ONNX's attributes, and the number that each of the forest's nodes has in its tree there.

    A split on a set becomes a chain of tests of equality, which lead to one child if any holds.
    """
    forest = model.forest
    chains = {node: _chain(model, node) for node in np.flatnonzero(forest.n_words).tolist()}
    lengths = np.ones(len(forest.feature), np.intp)
    lengths[list(chains)] = [len(values) for values, _ in chains.values()]
    starts, root = starts_of(lengths), forest.tree_start[forest.tree_of_node]
    number, is_leaf = starts[:-1] - starts[root], forest.feature == LEAF
    left = np.where(is_leaf, root, root + forest.left)
    nodes = {
        "treeids": forest.tree_of_node,
        "modes": np.where(is_leaf, "LEAF", np.where(forest.n_words, "BRANCH_EQ", "BRANCH_LEQ")),
        "featureids": np.where(
            forest.n_words, len(model.features) + on_sets.searchsorted(forest.feature), forest.feature.clip(0)
        ),
        "values": forest.threshold,
        "truenodeids": number[left],
        "falsenodeids": number[left + ~is_leaf],
        "missing_value_tracks_true": (forest.missing_left & (forest.n_words == 0)) * 1,
    }
    nodes = {name: values.repeat(lengths) for name, values in nodes.items()}
    nodes["nodeids"] = np.arange(starts[-1]) - starts[root].repeat(lengths)
    for node, (values, goes_left) in chains.items():
        chain = slice(starts[node], starts[node + 1])
        if_any, if_none = number[left[node] + ([0, 1] if goes_left else [1, 0])]
        nodes["values"][chain], nodes["truenodeids"][chain] = values, if_any
        nodes["falsenodeids"][chain] = [*nodes["nodeids"][chain][1:], if_none]
    return nodes, number


def _chain(model: ModelParts, node: int) -> tuple[Array, bool]:
    """The values of its feature that a node sends to one side, whichever has fewer, and whether that is the left."""
    values = np.union1d(np.nan_to_num(model.features.table(model.forest.feature[node]), nan=NO_LEVEL), NO_LEVEL)
    is_left = np.where(
        values == NO_LEVEL, model.forest.missing_left[node], np.isin(values, model.forest.categories(node))
    )
    goes_left = 0 < is_left.sum() <= len(values) / 2 or is_left.all()
    return values[is_left == goes_left], bool(goes_left)


def _outputs(graph: Graph, model: ModelParts, raw: str, taken: set[str]) -> list[Any]:
    """`prediction`, or a classifier's `probabilities`."""
    outputs, width = model.response.loss.outputs, model.forest.n_outputs
    link = outputs.link
    if model.response.task == "binary":
        raw, width = graph.add("Mul", raw, [-1.0, 1.0]), 2
    if link in ("logit", "half_logit"):
        raw = graph.add("Sigmoid", graph.add("Mul", raw, 2.0) if link == "half_logit" else raw)
    elif link in ("log", "softmax"):
        raw = graph.add("Exp" if link == "log" else "Softmax", raw)
    elif "quantile" in outputs.roles:
        raw = graph.add("TopK", raw, [width], n_outputs=2, largest=0)
    elif "log_scale" in outputs.roles:
        raw, width = graph.add("Gather", raw, [0], axis=1), 1
    name = "prediction" if model.response.classes is None else "probabilities"
    while name in taken:
        name += "_"
    return [graph.output(raw, name, TensorProto.DOUBLE, [None, width])]
