"""Turn finished boosters into one Model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boost._arrays import starts_of
from boost._data.dataset import Reader
from boost._data.features import Features
from boost._forest import Forest
from boost._response import Response
from boost._train.ensemble import Ensemble
from boost._train.params import Params
from boost._train.problem import Problem
from boost._typing import Floats
from boost.model import Model


def assemble(problem: Problem, ensemble: Ensemble, reader: Reader) -> Model:
    """The mean of the boosters at their best round, as a single forest."""
    boosters, loss, n_rounds = ensemble.in_model, problem.loss, ensemble.stopping.best_round
    features, forest = _joined(
        [(booster.features, booster.forest(n_rounds, 1 / len(boosters), reader.weight_divisor)) for booster in boosters]
    )
    intercept = np.mean([booster.intercept for booster in boosters], axis=0)
    response = Response(problem.dataset.target.task, loss.name, loss.link, reader.classes, loss.described())
    return Model(problem.schema, features, forest, intercept, response, reader.remembered_arguments()).pruned()


def adjusted(model: Model, problem: Problem, ensemble: Ensemble, params: Params) -> tuple[Model, Floats | None]:
    """Set the model's level and spread as its loss asks. Also returns the held-out rows' scores, moved alike."""
    loss, target = problem.loss, problem.dataset.target
    held_out_scores = ensemble.best_scores if ensemble.held_out else None
    shift = held_out_shift = np.zeros(loss.n_outputs)
    if held_out_scores is not None and params.n_estimators is None:
        # Averaging undoes about half of a single forest's bias, and the folds have single forests.
        held_out_shift = loss.held_out_bias(ensemble.targets["cv"], held_out_scores)
        shift = held_out_shift / 2

    balances, response = params.balance_totals and loss.balances, model.response
    if balances or loss.calibrates:
        scores = model.scores(problem.dataset.arrays, problem.threads).T + target.offsets
        if balances:
            shift = held_out_shift = np.log(target.mean(target.y) / target.mean(np.exp(scores)))
        if loss.calibrates:
            if ensemble.best_scores is not None and loss.calibrates_on_held_out:
                target, scores = list(ensemble.targets.values())[-1], ensemble.best_scores
            response = replace(response, fitted=loss.calibrate(target, scores + shift[:, None]))
    model = replace(model, intercept=model.intercept + shift, response=response)
    return model, None if held_out_scores is None else held_out_scores + held_out_shift[:, None]


def continued(start: Model | None, model: Model) -> Model:
    """The whole of a model that was fitted on top of the scores of `start`."""
    if start is None:
        return model
    features, forest = _joined([(start.features, start.forest), (model.features, model.forest)])
    return replace(model, features=features, forest=forest, intercept=start.intercept + model.intercept).pruned()


def _joined(parts: Sequence[tuple[Features, Forest]]) -> tuple[Features, Forest]:
    firsts = starts_of(np.array([len(features) for features, _ in parts]))
    forests = [
        forest.renumbered(first + np.arange(len(features)))
        for first, (features, forest) in zip(firsts, parts, strict=False)
    ]
    return Features.join([features for features, _ in parts]), Forest.join(forests)
