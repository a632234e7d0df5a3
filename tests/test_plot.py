"""Plots show the model's own numbers under the user's own names."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from samples import regression, shop

matplotlib.use("Agg")
import matplotlib.pyplot as plt

from boost import BoostClassifier, BoostRegressor, plot

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")
TABLE = shop().rename(columns={"age": r"$\age$ <30"})


@pytest.fixture(autouse=True)
def drawn_and_closed():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    return BoostRegressor(n_estimators=30, cv=3).fit(TABLE, "spend")


def rows(ax):
    return [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]


def test_the_learning_curve_marks_the_round_kept(model):
    curve, kept = plot.learning_curve(model).lines
    assert curve.get_ydata().tolist() == model.evals_result_["cv"]["rmse"]
    assert kept.get_xdata()[0] == 30


def test_importance_is_sorted_on_the_axes_given(model):
    ax = plt.subplots()[1]
    assert plot.importance(model.model_, ax=ax) is ax
    assert rows(ax) == model.feature_names_in_[np.argsort(-model.feature_importances_)].tolist()
    assert [bar.get_width() for bar in ax.patches] == sorted(model.feature_importances_, reverse=True)


def test_two_hundred_long_names_stay_legible():
    X, y = regression(d=200)
    wide = pd.DataFrame(X).add_prefix("a very long name for a column that goes on and on, number ")
    labels = rows(plot.importance(BoostRegressor(n_estimators=9).fit(wide, y)))
    assert len(set(labels)) == 20
    assert max(map(len, labels)) <= 34


def test_effects_of_numbers_categories_and_dates(model):
    x, y = plot.effect(model, TABLE, 0).lines[0].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(1 / 20, rel=0.2)
    assert rows(plot.effect(model, TABLE, "city"))[::4] == ["Oslo", "missing"]
    assert matplotlib.dates.num2date(plot.effect(model.explain(TABLE), "when").lines[0].get_xdata()[0]).year == 2024


def test_a_waterfall_ends_at_the_rows_score(model):
    ax = plot.waterfall(model, TABLE, row=3, top=2)
    assert ax.patches[-1].get_x() + ax.patches[-1].get_width() == pytest.approx(model.predict(TABLE)[3])
    assert rows(ax)[-1] == "3 other columns"


def test_a_tree_shows_conditions_on_input_columns(model):
    assert any(text.get_text().startswith("city in {Oslo}") for text in plot.tree(model).texts)


def test_many_classes_are_drawn_by_their_labels(mode):
    labels = np.array(["low", "mid", "high"])[np.digitize(TABLE.spend, [3, 5])]
    model = BoostClassifier(**mode).fit(TABLE.drop(columns="spend"), labels)
    assert {text.get_text() for text in plot.effect(model, TABLE[:200], 0).get_legend().texts} == set(labels)
    assert plot.waterfall(model, TABLE, output="mid").get_xlabel() == "raw score for mid"
    assert "Tree 0" in plot.tree(model).get_title()


def test_a_notebook_gets_a_summary_with_names_escaped(model):
    for page in (model._repr_html_(), model._repr_mimebundle_()["text/html"]):
        assert "validated rmse" in page
        assert "&lt;30" in page
