"""Turn finished boosters into one Model."""

from dataclasses import replace

import numpy as np

from boost._data.dataset import Reader
from boost._data.features import Features
from boost._forest import Forest
from boost._response import Response
from boost._train.booster import Problem
from boost._train.ensemble import Ensemble
from boost._train.params import Params
from boost._typing import Floats
from boost.losses import Quantile
from boost.model import Model


def assemble(problem: Problem, ensemble: Ensemble, reader: Reader, start: Model | None) -> Model:
    """The mean of the boosters at their best round, after the trees of `start`, as a single forest."""
    boosters, loss = ensemble.in_model, problem.loss
    parts = [] if start is None else [(start.features, start.forest)]
    for booster in boosters:
        forest = booster.forest(ensemble.stopping.best_round, 1 / len(boosters), reader.weight_divisor)
        parts.append((booster.features, forest))
    first_numbers = np.cumsum([0] + [len(features) for features, _ in parts])
    forests = [
        forest.renumbered(first + np.arange(len(features)))
        for first, (features, forest) in zip(first_numbers, parts, strict=False)
    ]
    intercept = np.mean([booster.intercept for booster in boosters], axis=0) if start is None else start.intercept
    arguments: dict[str, str | None] = {
        name: column for name, column in reader.named.items() if isinstance(column, str)
    }
    arguments |= {"offset": arguments.get("offset")} if "offset" in reader.given else {}
    return Model(
        problem.schema,
        Features.join([features for features, _ in parts]),
        Forest.join(forests),
        intercept,
        Response(problem.dataset.target.task, loss.name, loss.link, reader.classes),
        arguments,
    ).pruned()


def finished(
    model: Model, problem: Problem, ensemble: Ensemble, params: Params, start: Model | None
) -> tuple[Model, Floats | None]:
    """Balance and calibrate the model. Also returns the held-out rows' scores, adjusted alike."""
    loss, target = problem.loss, problem.dataset.target
    held_out_scores = ensemble.best_scores if ensemble.held_out else None
    if isinstance(loss, Quantile):
        model = replace(model, response=replace(model.response, fitted={"levels": loss.settings().tolist()}))
        if held_out_scores is not None and params.n_estimators is None:
            # Trees draw every quantile toward the training rows, and bands come out too narrow for new ones.
            # Averaging undoes about half of that, so half of what the folds' single forests need is enough.
            shift = loss.intercept(replace(ensemble.targets["cv"], offset=held_out_scores))
            return replace(model, intercept=model.intercept + shift / 2), held_out_scores + shift[:, None]
    balances = params.balance_totals and loss.balances
    if not balances and not loss.calibrates:
        return model, held_out_scores

    scores = model.scores(problem.dataset.arrays, problem.threads).T
    if target.offset is not None:
        scores += target.offset - (0 if start is None else start.scores(problem.dataset.arrays, problem.threads).T)
    shift = np.log(target.mean(target.y) / target.mean(np.exp(scores))) if balances else np.zeros(loss.n_outputs)
    model = replace(model, intercept=model.intercept + shift)
    if held_out_scores is not None:
        held_out_scores = held_out_scores + shift[:, None]
    if loss.calibrates:
        # Rows that the trees have not seen show the true spread; training rows understate it.
        if ensemble.best_scores is not None and loss.name != "cox":
            target, scores = list(ensemble.targets.values())[-1], ensemble.best_scores
        fitted = loss.calibrate(target, scores + shift[:, None])
        model = replace(model, response=replace(model.response, fitted=fitted))
    return model, held_out_scores
