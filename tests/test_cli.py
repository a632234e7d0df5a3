"""The command line, on files as people save them."""

import base64
import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from samples import shop

import boost
from boost.cli import main, reading

QUICK = ["--n-estimators", "15"]


def table():
    data = shop(300).assign(when=lambda t: t.when.dt.normalize()).round({"score": 3, "spend": 3})
    return data.assign(code=np.array(["007", "7", "070"])[data.age % 3], spend=data.spend + 2 * (data.age % 3))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, and return what it printed, or its error if `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (code != 0, err.count("\n")) == (fails, fails), err
        return err if fails else out

    return run


def trained(run, name="data.csv", *options):
    run("train", name, "--target", "spend", "-o", "model", *QUICK, *options)
    return run("predict", "model", name, *options)


@pytest.mark.parametrize("name", [None, "customer"])
def test_a_stored_index_is_no_feature_and_a_folders_partition_columns_are(run, name):
    data = table()[["age", "city", "spend"]].dropna()
    data.sort_values("spend").rename_axis(name).to_parquet("indexed.parquet")
    data.to_parquet("folder", partition_cols=["city"])
    for path in ("indexed.parquet", "folder"):
        assert trained(run, path).count("\n") == 1 + len(data)
        assert boost.load("model").feature_names == ["age", "city"]


def test_training_gives_the_librarys_model_and_says_how_it_did(run):
    table().to_parquet("data.parquet")
    printed = run("train", "data.parquet", "--target", "spend", "-o", "model", "--max_depth", 3, "--drop", "score")
    expected = boost.BoostRegressor(max_depth=3).fit(table().drop(columns="score"), "spend")
    assert boost.load("model").to_bytes() == expected.model_.to_bytes()
    assert "regression" in printed
    score, constant = map(float, re.search(r"rmse: ([\d.]+), against ([\d.]+)", printed).groups())
    assert (score, constant) == pytest.approx((expected.cv_score_, table().spend.std()), rel=0.01)


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        (np.array(["yes", "no", "yes"]), [], "2 classes (no, yes)"),
        (np.array([0, 1, 1]), [], "2 classes (0, 1)"),
        (np.array([1, 2, 3]), [], "regression"),
        (np.array([1, 2, 3]), ["--task", "classify"], "3 classes"),
        (np.array([0, 1, 1]), ["--loss", "poisson"], "regression"),
        (np.array([1, 2, 3]), ["--quantiles", "0.1,0.9"], ", quantile,"),
        (np.array([0, 1, 2]), ["--loss", "ndcg", "--groups", "age"], "ranking"),
        (np.array([1, 2, 3]), ["--event", "member"], "survival"),
    ],
)
def test_it_says_which_task_it_chose_and_predicts_and_reports_on_it(run, target, options, said):
    table().assign(spend=np.tile(target, 100), member=lambda t: t.member * 1).to_csv("data.csv", index=False)
    assert said in run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, *options)
    assert len(run("predict", "model", "data.csv").splitlines()) == 301
    run("report", "model", "data.csv", "-o", "page.html")


def with_title(text, title):
    return f"{title}\n{title and re.sub('[^,]', '', title)}\n{text}"


@pytest.mark.parametrize(
    "save",
    [
        lambda t: t.to_csv(index=False, sep=";", decimal=","),
        lambda t: t.to_csv(index=False, sep="\t"),
        lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
        lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL),
        lambda t: t.to_csv(index=False, na_rep="NA"),
        lambda t: with_title(t.to_csv(index=False), "Sales in 2024"),
        lambda t: with_title(t.to_csv(index=False), "Sales in 2024,,,,,,"),
        lambda t: t.to_csv(index=False).replace("\n", "\n\n,,,,,,\n", 9) + "\n\n",
        lambda t: t.to_csv(index=False, date_format="%d/%m/%Y"),
        lambda t: t.to_csv(index=False, date_format="%m/%d/%Y"),
        lambda t: (
            "\ufeffSales\r\n"
            + t.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_predictions(run, save, tmp_path):
    table().to_csv("clean.csv", index=False)
    (tmp_path / "saved [1].csv").write_bytes(save(table()).encode())
    expected = trained(run, "clean.csv")
    assert run("predict", "model", "saved [1].csv") == expected
    assert trained(run, "saved [1].csv") == expected


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (["1", "2"], ["1.25", "1.75"]),
        (["0.5", "2"], ["high", "low"]),
        (["", ""], ["10", "20"]),
        (["7", "16"], ["007", "016"]),
        (["a", "b"], ['"a"', '"b, ""c"""']),
        (["2024-01-01", "2024-01-02"], ["2024-01-02 06:00:00", "2024-01-02 18:00:00"]),
        (["01/02/2024", "02/02/2024"], ["13/02/2024", "14/02/2024"]),
    ],
)
def test_a_column_that_changes_far_down_is_read_as_if_every_row_had_been_seen(run, early, late, tmp_path, monkeypatch):
    values = early * 20_000 + late * 100
    lines = [f"{value},{(early + late).index(value)}" for value in values]
    (tmp_path / "data.csv").write_text("\n".join(["x,spend", *lines]))
    predictions = trained(run), boost.load("model").to_bytes()
    monkeypatch.setattr(reading, "SAMPLED_ROWS", reading.ALL_ROWS)
    assert (trained(run), boost.load("model").to_bytes()) == predictions


def days(form, n=600):
    return pd.date_range("2023-01-01", periods=n).strftime(form).tolist()


@pytest.mark.parametrize(
    ("values", "message", "remedy"),
    [
        (days("%d/%m/%y"), "ambiguous.*--date-format='%d/%m/%y'", ["--date-format", "%d/%m/%y"]),
        (days("%d-%b-%Y"), "dates in an unknown format", ["--date-format", "%d-%b-%Y"]),
        (days("%d/%m/%Y 00:00"), "dates in an unknown format", ["--date-format", "%d/%m/%Y %H:%M"]),
        ([f"{5 * n:,}" for n in range(600)], "'1,000' in row 200", ["--csv", "thousands=,"]),
        (days("%Y-%d-%m"), "dates in an unknown format", ["--date-format", "%Y-%d-%m"]),
        ([f"${n}.50" for n in range(600)], "formatted numbers", None),
        ([*range(599), "12 or so"], "'12 or so' in row 599", None),
    ],
)
def test_numbers_and_dates_are_never_taken_for_categories(run, values, message, remedy):
    pd.DataFrame({"x": values, "spend": range(600)}).to_csv("data.csv", index=False)
    assert re.search(message, run("train", "data.csv", "--target", "spend", "-o", "model", fails=True))
    if remedy:
        assert np.corrcoef(np.array(trained(run, "data.csv", *remedy).split()[1:], float), range(600))[0, 1] > 0.99
    else:
        run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, "--categorical-features", "x")


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["x,spend,spend", "1,2,2", "3,4,4"], [], "more than one column named 'spend'"),
        (["x,spend", *["1,2"] * 5000, "3", "4,5"], [], "Line: 5002"),
        (["x,spend", *(f"{day},1" for day in days("%d/%m/%y"))], ["--date-format", "%d/%m/%Y"], "two digits"),
        (["x,spend", *(f"1,{n}.5" for n in range(99)), "1,oops"], [], "'oops' in row 99.*--task classify"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(run, lines, options, message, tmp_path):
    (tmp_path / "data.csv").write_text("\n".join(lines))
    assert re.search(message, run("train", "data.csv", "--target", "spend", "-o", "model", *options, fails=True))


def test_text_that_usually_means_missing_is_kept_for_ids_and_known_levels(run, tmp_path):
    data = pd.DataFrame({"country": ["NA", "€U", None] * 20, "spend": [1.0, 5, 9] * 20})
    model = boost.BoostRegressor(n_estimators=30).fit(data, "spend")
    model.save("model")
    (tmp_path / "new.csv").write_text("id,country\nNA,NA\n,\nNULL,€U\n3,NULL\n", encoding="cp1252")
    printed = run("predict", "model", "new.csv", "--keep", "id", "--encoding", "cp1252")
    ids, predictions = zip(*(line.split(",") for line in printed.split()[1:]), strict=True)
    assert ids == ("NA", "NULL", "3")
    assert np.array(predictions, float) == pytest.approx(model.predict(data[:3]))


def test_a_fixed_fit_can_do_without_validation(run):
    table().to_csv("data.csv", index=False)
    assert "validate" not in run("train", "data.csv", "--target", "spend", "-o", "quick", *QUICK, "--cv", "none")
    trained(run)
    assert boost.load("quick").to_bytes() == boost.load("model").to_bytes()


def test_spaces_around_text_count_only_for_a_model_that_knows_them(run):
    clean = table().drop(columns="code")
    padded = clean.assign(city=" " + clean.city + "  ")
    clean.to_csv("clean.csv", index=False)
    padded.to_csv("data.csv", index=False)
    expected = trained(run, "clean.csv")
    assert run("predict", "model", "data.csv") == expected == trained(run, "data.csv")

    model = boost.BoostRegressor(n_estimators=10).fit(padded, "spend")
    model.model_.save("model")
    np.testing.assert_allclose(np.array(run("predict", "model", "data.csv").split()[1:], float), model.predict(padded))


def test_ambiguous_dates_and_other_encodings_name_the_option(run):
    data = table().assign(when=lambda t: pd.to_datetime({"year": 2024, "month": t.age % 12 + 1, "day": t.age % 11 + 1}))
    data = data.assign(city=data.city.replace("東京", "Tromsø"))
    data.to_csv("clean.csv", index=False)
    data.to_csv("data.csv", index=False, date_format="%d/%m/%Y", encoding="latin-1")
    train = ["train", "data.csv", "--target", "spend", "-o", "model"]
    assert "--encoding" in run(*train, fails=True)
    assert re.search("'when' are ambiguous.*--date-format", run(*train, "--encoding", "latin-1", fails=True))
    assert trained(run, "data.csv", "--encoding", "latin-1", "--date-format", "%d/%m/%Y") == trained(run, "clean.csv")


def test_predict_streams_in_order_with_the_training_types_and_kept_columns(run, monkeypatch):
    table().to_csv("data.csv", index=False)
    trained(run)
    monkeypatch.setattr(reading, "BATCH_ROWS", 16)
    new = table().query("code == '7'").assign(id=lambda t: [f"{i:05}" for i in t.index])
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    for name, read in (
        ("out.csv", lambda path: pd.read_csv(path, dtype={"id": str})),
        ("out.parquet", pd.read_parquet),
    ):
        run("predict", "model", "new.csv", "--keep", "id", "-o", name)
        assert read(name).columns.tolist() == ["id", "prediction"]
        assert read(name).id.tolist() == new.id.tolist()
        assert read(name).prediction.to_numpy() == pytest.approx(boost.load("model").predict(new))


def test_text_stays_text_in_a_csv_and_in_the_report(run, tmp_path):
    data = table().rename(columns={"city": "<script>", "age": r"$\x$"}).assign(id="@SUM(1)", debt="-3")
    data.assign(spend=np.where(data.spend > 5, "=1+1", "<b>$y$")).to_csv("data.csv", index=False)
    rows = list(
        csv.DictReader(io.StringIO(trained(run) and run("predict", "model", "data.csv", "--keep", "id", "debt")))
    )
    assert {row["prediction"] for row in rows} == {"'=1+1", "<b>$y$"}
    assert (rows[0]["id"], rows[0]["debt"]) == ("'@SUM(1)", "-3")
    run("report", "model", "data.csv", "-o", "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|https?:", page)
    assert all(base64.b64decode(image).startswith(b"\x89PNG") for image in re.findall('base64,([^"]+)', page))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nowhere.csv", "--target", "spend"], "nowhere.csv"),
        (["train", "data.csv", "--target", "Spend"], "no column 'Spend'"),
        (["train", "data.csv", "--target", "city"], "the target 'city' must be present"),
        (["train", "data.csv", "--target", "spend", "--max-depth", "deep"], "max_depth"),
        (["train", "twice.csv", "--target", "spend"], "header is repeated"),
        (["predict", "data.csv", "data.csv"], "not a model file"),
        (["predict", "model", "late.csv"], "column 'age' holds 'old'"),
        (["report", "model", "late.csv"], "column 'age' holds 'old'"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_old_output_alone(run, arguments, message, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 16)
    table().to_csv("data.csv", index=False)
    (tmp_path / "twice.csv").write_text(2 * table().to_csv(index=False), encoding="utf-8")
    table().assign(age=[*range(299), "old"]).to_csv("late.csv", index=False)
    trained(run)
    (tmp_path / "out").write_text("old")
    before = sorted(tmp_path.iterdir())
    assert message in run(*arguments, "-o", "out", fails=True)
    assert ((tmp_path / "out").read_text(), sorted(tmp_path.iterdir())) == ("old", before)


def test_an_input_is_never_overwritten(run):
    table().to_csv("data.csv", index=False)
    assert "also an input" in run("train", "data.csv", "--target", "spend", "-o", "./data.csv", fails=True)
