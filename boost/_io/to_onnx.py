"""Write ONNX, with the reading of the input columns inside the graph."""

import json
from typing import Any

import numpy as np

from boost._core.bins.transforms import Operation
from boost._data.columns.types import EXACT_INTEGERS, FIRST_LEVEL, MISSING, NUMBER, UNSEEN, Category, Code
from boost._io.exporting import column_of_each_feature
from boost._model.forest import LEAF
from boost._model.parts import ModelParts

try:
    from onnx import TensorProto, helper, numpy_helper
except ModuleNotFoundError as error:
    raise ImportError("exporting to ONNX needs the extra 'onnx': pip install 'boost-gbdt[onnx]'") from error

ML = "ai.onnx.ml"
OPSETS = {"": 17, ML: 3}
IR_VERSION = 8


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
    if len(model.forest.words):
        column = columns[model.forest.feature[model.forest.n_words.argmax()]]
        raise ValueError(f"ONNX export cannot hold the imported category splits on {model.schema.name(column)!r}")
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
    raw = graph.add("Cast", _trees(graph, model, _features(graph, model, inputs[0].name)), to=TensorProto.DOUBLE)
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


def _features(graph: Graph, model: ModelParts, first_input: str) -> str:
    schema, features = model.schema, model.features
    read: dict[int, str] = {}
    parts = []
    for feature, column in enumerate(features.sources.tolist()):
        column_type, name, operation = schema.type_of(column), schema.name(column), features.operation[feature]
        if operation not in (Operation.COPY, Operation.LOOKUP) or not (
            column_type in (NUMBER, Code()) or isinstance(column_type, Category)
        ):
            raise ValueError(
                f"ONNX export cannot hold how column {name!r} is read ({column_type.holds}); give it as numbers"
            )
        if column not in read:
            value = graph.add("Gather", "X", [column], axis=1) if schema.names is None else name
            read[column] = (
                _codes(graph, column_type, value, name, schema.names is None)
                if isinstance(column_type, Category)
                else value
            )
        if operation == Operation.LOOKUP:
            assert isinstance(column_type, Category)
            table = features.table(feature)
            # Missing has a value of its own only if training had it.
            if "" in column_type.codes and table[MISSING] != table[UNSEEN]:
                raise ValueError(
                    f"ONNX export cannot tell the empty text in column {name!r} from a missing value; "
                    "replace one of them with the other, and fit again"
                )
            table = np.pad(
                table, (0, FIRST_LEVEL + len(column_type.levels) - len(table)), constant_values=table[UNSEEN]
            )
            parts.append(graph.add("Gather", table, read[column]))
        else:
            parts.append(read[column])
    if not parts:
        rows = graph.add("Concat", graph.add("Shape", first_input, end=1), [1], axis=0)
        return graph.add("Expand", [[0.0]], rows)
    return graph.add("Concat", *parts, axis=1)


def _codes(graph: Graph, column_type: Category, value: str, name: str, in_matrix: bool) -> str:
    """ONNX has no missing text, so the empty text stands for it, unless that is itself a level."""
    encoder: dict[str, Any] = {"domain": ML, "default_int64": UNSEEN}
    if not column_type.numeric and not in_matrix:
        codes = {"": MISSING} | column_type.codes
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


def _trees(graph: Graph, model: ModelParts, features: str) -> str:
    forest = model.forest
    is_leaf = forest.feature == LEAF
    node = np.arange(len(is_leaf)) - forest.tree_start[forest.tree_of_node]
    owner, output = forest.value_owners()
    return graph.add(
        "TreeEnsembleRegressor",
        features,
        domain=ML,
        n_targets=forest.n_outputs,
        nodes_treeids=forest.tree_of_node.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=forest.feature.clip(0).tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(forest.threshold),
        nodes_truenodeids=(forest.left * ~is_leaf).tolist(),
        nodes_falsenodeids=((forest.left + 1) * ~is_leaf).tolist(),
        nodes_missing_value_tracks_true=(forest.missing_left * 1).tolist(),
        target_treeids=forest.tree_of_node[owner].tolist(),
        target_nodeids=node[owner].tolist(),
        target_ids=output.tolist(),
        target_weights_as_tensor=numpy_helper.from_array(forest.values),
    )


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
