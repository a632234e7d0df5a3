"""The parameters. Each has its type, default, rule and description here, for the estimators' help, the command line
and the manual alike."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, Protocol, TypeAlias, get_args

import numpy as np

from boost._train import rules
from boost._train.callbacks import Callbacks
from boost._utils.limits import MAX_BIN, MAX_DEPTH, MAX_LEAVES, MAX_ROUNDS, MAX_ROWS
from boost._utils.typing import SizedColumn
from boost.losses._base import Loss, LossFunction
from boost.metrics import MetricLike

DEFAULT_LOSSES = {"regressor": "squared_error", "classifier": "log_loss", "ranker": "ndcg", "survival": "aft"}

Method = Literal["newton", "gradient", "friedman"]
# A column's name, or its position among the features.
ColumnKey: TypeAlias = str | int
IndexPairs: TypeAlias = Iterable[tuple[SizedColumn, SizedColumn]]


class Splitter(Protocol):
    """One of scikit-learn's cross-validators, or the like."""

    def split(self, X: Any, y: Any, groups: Any, /) -> IndexPairs: ...


def parameter(default: Any, rule: rules.Rule | None, description: str) -> Any:
    """A parameter without a rule is checked once the target is known."""
    return field(default=default, metadata={"rule": rule, "description": description})


@dataclass(eq=False, repr=False, kw_only=True)
class Params:
    """As the user gave them. None leaves the choice to the mode."""

    loss: str | Loss | LossFunction = parameter(
        "squared_error", None, "The loss to minimise: a name, an object from `boost.losses`, or your own."
    )
    method: Method = parameter(
        "newton",
        rules.one_of(*get_args(Method)),
        'With `"newton"`, splits and leaves use the gradient and the Hessian. With `"gradient"` they use the gradient '
        'alone. With `"friedman"`, splits use the gradient alone and leaves use both.',
    )
    n_estimators: int | None = parameter(
        None,
        rules.whole(1, MAX_ROUNDS),
        "The number of rounds, for the fixed mode. If it is unset, the automatic mode chooses it and the other unset "
        "parameters by validation.",
    )
    learning_rate: float | None = parameter(
        None, rules.POSITIVE, "What each tree's values are multiplied by. It is 0.1 in the fixed mode."
    )
    max_depth: int | None = parameter(
        None,
        rules.whole(1, MAX_DEPTH),
        "The greatest depth of a tree. It is 6 in the fixed mode, or unlimited if `max_leaves` is set.",
    )
    max_leaves: int | None = parameter(
        None, rules.whole(2, MAX_LEAVES), "The most leaves in a tree. If it is set, the best leaf is split first."
    )
    min_child_weight: float | None = parameter(
        None, rules.AMOUNT, "The least sum of Hessians in a leaf. It is 1 in the fixed mode."
    )
    min_split_gain: float | None = parameter(None, rules.AMOUNT, "The least gain of a split. It is 0 if unset.")
    min_samples_leaf: int | None = parameter(
        None,
        rules.whole(1, MAX_ROWS),
        "The fewest rows in a leaf. It is 1 if unset; a higher number takes a second pass for each histogram.",
    )
    reg_lambda: float | None = parameter(
        None, rules.AMOUNT, "The L2 penalty on leaf values. It is 1 in the fixed mode."
    )
    reg_alpha: float | None = parameter(None, rules.AMOUNT, "The L1 penalty on leaf values. It is 0 if unset.")
    max_delta_step: float | None = parameter(
        None,
        rules.AMOUNT,
        "A bound on a leaf's step before the learning rate, or 0 for none. In the fixed mode it is 1 for counts, "
        "amounts and the Cox loss, and 0 otherwise.",
    )
    subsample: float | None = parameter(None, rules.SHARE, "The share of rows drawn for each round. It is 1 if unset.")
    colsample_bytree: float | None = parameter(
        None, rules.SHARE, "The share of columns drawn for each tree. It is 1 if unset."
    )
    colsample_bylevel: float | None = parameter(
        None, rules.SHARE, "The share of a tree's columns drawn for each level. It is 1 if unset."
    )
    colsample_bynode: float | None = parameter(
        None, rules.SHARE, "The share of a level's columns drawn for each node. It is 1 in the fixed mode."
    )
    max_bin: int | None = parameter(
        None,
        rules.whole(2, MAX_BIN),
        "The most bins for a feature; one with no more distinct values gets a bin for each. It is 255 if unset.",
    )
    vector_leaves: bool | None = parameter(
        None,
        rules.FLAG,
        "Whether a round grows one tree for all outputs, rather than one for each. It is off in the fixed mode.",
    )
    monotone_constraints: Mapping[str, int] | Mapping[int, int] | Collection[int] | None = parameter(
        None,
        rules.DIRECTIONS,
        "The columns that the prediction must rise or fall with, as `{column: 1 or -1}` or as a list with an entry "
        "for each column. They hold for every raw score but a spread, and with `init_model` only for the new trees.",
    )
    interaction_constraints: Sequence[Sequence[ColumnKey]] | None = parameter(
        None,
        rules.COLUMN_GROUPS,
        "Lists of columns that may share a path in a tree. A column in none of the lists interacts with no other. "
        "With no lists at all there is no constraint.",
    )
    categorical_features: Collection[ColumnKey] | None = parameter(
        None, rules.COLUMNS, "The columns to read as categories, besides those of text or of a categorical type."
    )
    balance_totals: bool = parameter(
        True,
        rules.FLAG,
        "Whether to move the intercept of a model of counts or amounts so that its predictions add up to the "
        "training total.",
    )
    base_score: float | Sequence[float] | None = parameter(
        None, rules.FINITE, "The starting prediction, on the target's scale. It is the best constant if unset."
    )
    eval_metric: MetricLike | Sequence[MetricLike] | None = parameter(
        None,
        None,
        "What to measure on validation rows: a name, a function of `(y, predictions)`, or a list of those, whose "
        "last one stops training. It is the loss if unset.",
    )
    early_stopping_rounds: int | None = parameter(
        None,
        rules.whole(1, MAX_ROUNDS),
        "Stop after so many rounds without improvement, and keep the best round. Without `eval_set` or `cv`, the "
        "fixed mode validates on a fifth of the rows.",
    )
    cv: Literal["auto"] | int | float | Splitter | IndexPairs | None = parameter(
        None,
        rules.CV,
        'How to validate: `"auto"`, a number of folds, a held-out share, a scikit-learn splitter or a list of index '
        'pairs. The model is still fitted on all rows. Any but `"auto"` stops the fit from grouping rows by an id.',
    )
    time_limit: float | None = parameter(
        None, rules.POSITIVE, "The seconds within which the fit ends, with the best model so far of at least one round."
    )
    n_jobs: int | None = parameter(
        None,
        rules.JOBS,
        "The number of threads, which never changes the model. Unset or -1 means all usable cores, and -2 all but one.",
    )
    random_state: int | np.random.RandomState | np.random.Generator | None = parameter(
        0, rules.SEED, "The seed for folds and for samples of rows and columns. `None` draws a new one for each fit."
    )
    device: Literal["cpu"] = parameter("cpu", rules.one_of("cpu"), 'Where to train. `"cpu"` is the only choice.')
    verbose: int | Literal["auto"] = parameter(
        "auto",
        rules.VERBOSE,
        'Whether to show a progress bar. With `"auto"` it appears after 2 seconds, in a terminal or a notebook.',
    )
    callbacks: Callbacks = parameter(
        None,
        rules.CALLBACKS,
        "Functions of `(round, metrics)` that are called after each round and stop the fit by returning `True`, or a "
        "`Checkpoint`.",
    )


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierParams(Params):
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = parameter(
        None,
        rules.CLASS_WEIGHT,
        'For a classifier, what each class\'s sample weights are multiplied by: `"balanced"` or a dict. It shifts the '
        "probabilities.",
    )


DESCRIPTIONS: dict[str, str] = {field.name: field.metadata["description"] for field in fields(ClassifierParams)}


def validate(params: Params) -> None:
    for each in fields(params):
        rule, value = each.metadata.get("rule"), getattr(params, each.name)
        if rule is not None and value is not None and not rule.allows(value):
            raise ValueError(f"{each.name} must be {rule.wording}, not {value!r:.80}")


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    source = np.random.default_rng() if random_state is None else random_state
    return int.from_bytes(source.bytes(4), "little")
