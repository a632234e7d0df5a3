"""The command line, on files as people save them."""

import base64
import csv
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import shop

import boost
from boost.cli import main, text, training_table

QUICK = ["--n-estimators", "15"]


def table():
    data = shop(300).assign(when=lambda t: t.when.dt.normalize()).round({"score": 3, "spend": 3})
    return data.assign(code=np.array(["007", "7", "070"])[data.age % 3], spend=data.spend + 2 * (data.age % 3))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, and return what it printed, or its error if `fails`.

    It must give no warning but one that has the words `warns`.
    """
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, warns=None):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert (code != 0, err.count("boost: error"), err.count("boost: warning")) == (fails, fails, bool(warns)), err
        assert err.count("\n") == fails + bool(warns)
        assert re.search(warns or "", err)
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


def with_title(rows, title):
    return f"{title}\n{title and re.sub('[^,]', '', title)}\n{rows}"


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
        lambda t: t.to_csv(index=False).replace("\n", "\r\n", 99).replace("\r\n", "\r\n  \r\n", 9),
        lambda t: t.to_csv(index=False).replace("\n", ",\n"),
        lambda t: t.to_csv(index=False).replace("\n", ",\n", 1),
        lambda t: t.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1),
        lambda t: "sep=|\n" + t.to_csv(index=False, sep="|"),
        lambda t: t.rename(columns=" {} ".format).to_csv(index=False),
        lambda t: t.to_csv(index=False, date_format="%d %b %Y"),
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
        (["0.5", "2"], ['"1,200.5"', "-"]),
        (["1", "2"], [*map(str, range(100, 200))]),
        (["a", "b"], ['"a"', '"b, ""c"""']),
        (["2024-01-01", "2024-01-02"], ["2024-01-02 06:00:00", "2024-01-02 18:00:00"]),
        (["01/02/2024", "02/02/2024"], ["13/02/2024", "14/02/2024"]),
    ],
)
def test_a_column_that_changes_far_down_is_read_as_if_every_row_had_been_seen(run, early, late, tmp_path, monkeypatch):
    values = early * 3000 + late * 100
    lines = [f"{value},{(early + late).index(value)}" for value in values]
    (tmp_path / "data.csv").write_text("\n".join(["x,spend", *lines]))
    run("train", "data.csv", "--target", "spend", "-o", "whole", *QUICK)
    monkeypatch.setattr(text, "BATCH_ROWS", 2048)
    monkeypatch.setattr(training_table, "STREAMED_BYTES", 0)
    run("train", "data.csv", "--target", "spend", "-o", "streamed", *QUICK)
    expected = boost.BoostRegressor(n_estimators=15).fit(pd.read_csv("data.csv", dtype={"x": str}), "spend")
    assert boost.load("whole").to_bytes() == boost.load("streamed").to_bytes() == expected.model_.to_bytes()


def days(form, n=600):
    return pd.date_range("2023-01-01", periods=n).strftime(form).tolist()


@pytest.mark.parametrize(
    ("values", "options", "said"),
    [
        (days("%d/%m/%y"), [], "datetime written as %d/%m/%y: x"),
        (days("%d-%b-%Y"), [], "datetime written as %d-%b-%Y: x"),
        (days("%d%m%Y"), ["--date-format", "%d%m%Y"], "datetime written as %d%m%Y: x"),
        ([f"{5 * n:,}" for n in range(600)], [], "number written as 1,234.5: x"),
        ([f"{1000 + n:,}" for n in range(600)], ["--decimal", ","], "number written as 1234,5: x"),
        ([f"${n}.50" for n in range(600)], [], "number written as $1,234.5: x"),
        ([n // 6 for n in range(600)], [], "number or code: x"),
    ],
)
@pytest.mark.parametrize("streamed_bytes", [0, 10**9])
def test_it_says_how_a_column_was_read_and_the_model_remembers(run, values, options, said, streamed_bytes, monkeypatch):
    monkeypatch.setattr(training_table, "STREAMED_BYTES", streamed_bytes)
    pd.DataFrame({"x": values, "spend": range(600)}).to_csv("data.csv", index=False)
    assert said in run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, *options)
    predictions = np.array(run("predict", "model", "data.csv").split()[1:], float)
    assert np.corrcoef(predictions, range(600))[0, 1] > 0.99
    assert np.array_equal(predictions, boost.load("model").predict({"x": values}))


def test_a_stray_cell_gets_a_warning_and_a_later_unit_an_error(run):
    pd.DataFrame({"x": [*map("{} kg".format, range(99)), "12 or so"], "spend": range(100)}).to_csv(
        "data.csv", index=False
    )
    run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, warns="'x' holds '12 or so'")
    pd.DataFrame({"x": ["5 lb", "6 lb"]}).to_csv("new.csv", index=False)
    assert re.search("'x' holds '5 lb'.*row 0", run("predict", "model", "new.csv", fails=True))


def sales():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"shop": random.choice(["north", "Total"], 5000), "year": random.integers(2000, 2005, 5000)})
    return data.assign(price=random.uniform(1, 9, 5000).round(2), spend=random.integers(900, size=5000))


@pytest.mark.parametrize("batch_rows", [2048, 4999, 10**5])
@pytest.mark.parametrize(
    ("above", "below", "said"),
    [
        ("", "Total,,{price:.2f},{spend}\n", "last row holds the sums"),
        ("", ",All,5.01,{spend}\n,,,\n", "last row holds the sums"),
        (",-,$/kg,EUR\n", "", "first row holds units"),
    ],
)
def test_a_row_that_is_no_data_is_left_out_and_keeps_its_place(
    run, above, below, said, batch_rows, tmp_path, monkeypatch
):
    monkeypatch.setattr(text, "BATCH_ROWS", batch_rows)
    header, rows = sales().to_csv(index=False).split("\n", 1)
    (tmp_path / "data.csv").write_text(f"{header}\n{rows}")
    (tmp_path / "saved.csv").write_text(f"{header}\n{above}{rows}{below.format(**sales().sum())}")
    expected = trained(run).splitlines()
    assert said in run("train", "saved.csv", "--target", "spend", "-o", "other", *QUICK)
    assert boost.load("other").to_bytes() == boost.load("model").to_bytes()
    expected.insert(1 if above else len(expected), '""')
    assert run("predict", "model", "saved.csv", warns=said).splitlines() == expected


def test_a_last_row_that_is_merely_large_is_data(run):
    pd.concat([sales(), sales()[:1].assign(shop="Total", spend=10**7)]).to_csv("data.csv", index=False)
    assert "5,001 rows" in run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK)


def write(*lines, name="data.csv"):
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def predicted(run, *lines):
    write(*lines, name="new.csv")
    return np.array(run("predict", "model", "new.csv").split()[1:], float)


@pytest.mark.parametrize("batch_rows", [2048, 10**5])
@pytest.mark.parametrize("footer", [["sum"], ["sum", "mean"], ["mean", "sum"]])
def test_sums_and_means_of_rounded_cells_are_left_out(run, footer, batch_rows, monkeypatch):
    monkeypatch.setattr(text, "BATCH_ROWS", batch_rows)
    data = pd.DataFrame(np.random.default_rng(0).uniform(100, 5000, (2047, 2)), columns=["x", "spend"])
    assert (data.round().sum() != data.sum().round()).all()
    pd.concat([data, data.agg(footer)]).map("${:,.0f}".format).to_csv("data.csv", index=False)
    printed = run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK)
    assert "2,047 rows" in printed
    assert re.findall(r"holds the (\w+)s of", printed) == footer


@pytest.mark.parametrize("x", [[2**n for n in range(20)], [1, -1] * 20 + [1, 1, 2], [100, 200, 300, 600]])
def test_a_last_row_that_is_a_sum_by_chance_is_data(run, x):
    write("x,spend", *(f"{value},{row % 3}" for row, value in enumerate(x)))
    assert f"{len(x)} rows" in run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, "--cv", "none")


def test_rows_like_those_of_training_are_predicted(run):
    boost.BoostRegressor(n_estimators=3).fit({"g": list("ab") * 50, "q": range(0, 9000, 90)}, range(100)).save("model")
    assert len(predicted(run, "g,q", "a,1001", "b,2002", "b,1003", "a,4006")) == 4
    assert len(predicted(run, "g,q,closed", "a,,pending", "b,2,2024-01-03", "b,1,2024-01-05")) == 3
    write("g,q", "a,1001", "b,2002", "b,1003", "All,4006")
    assert run("predict", "model", "data.csv", warns="holds the sums").endswith('""\n')


def test_decimal_commas_in_one_column_settle_the_others_when_predicting(run):
    X = {"km": np.arange(0, 200_000, 500), "price": np.arange(400) % 50, "length": np.arange(400) % 7}
    model = boost.BoostRegressor(n_estimators=40).fit(X, X["km"] / 1000 + 30 * X["length"])
    model.save("model")
    expected = model.predict({"km": [150_000, 950], "price": [10.5, 3], "length": [1.106, 2.5]})
    assert predicted(run, "km;price;length", "150.000;10,50;1.106", "950;3;2.500") == pytest.approx(expected)


def test_the_target_and_the_exposure_keep_their_formats(run):
    write("x;years;spend", *(f"{n};{n / 100:.3f};{n * n / 1000:.3f}".replace(".", ",") for n in range(1, 300)))
    printed = run("train", "data.csv", "--target", "spend", "--exposure", "years", "-o", "model", *QUICK)
    assert "number written as 1234,5: years (the exposure), spend (the target)" in printed
    expected = boost.load("model").predict({"x": [250], "years": [2.5]})
    assert predicted(run, "x;years", "250;2,500") == predicted(run, "x;years", "250;2.5") == expected
    for name, row in (("comma", "250;2,500;62,500"), ("point", "250;2.5;62.5")):
        write("x;years;spend", row, row.replace("62", "61"), name="new.csv")
        run("report", "model", "new.csv", "-o", name)
    assert len({re.search("<table>.*</table>", Path(name).read_text())[0] for name in ("comma", "point")}) == 1


@pytest.mark.parametrize("first", ["950", "1.000 €"])
def test_a_guessed_point_gets_a_warning(run, first):
    write("x;spend", f"{first};0", *(f"{n}.250{first[5:]};{n}" for n in range(1, 99)))
    run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, warns="'x' .*point is read as.*--decimal")


def test_a_margin_and_row_numbers_are_no_features(run):
    data = sales()[:300].sample(200, random_state=0)
    data.to_excel("margin.xlsx", index=False, startcol=1, startrow=2)
    data.to_csv("numbered.csv")
    data.set_index(data.shop.rename(None)).to_csv("labelled.csv")
    for name, more in (("margin.xlsx", []), ("numbered.csv", []), ("labelled.csv", ["column0"])):
        printed = run("train", name, "--target", "spend", "-o", "model", *QUICK)
        assert ("only numbers the rows" in printed) == (name == "numbered.csv")
        assert boost.load("model").feature_names == [*more, "shop", "year", "price"]


def test_workbooks_are_read_and_written(run):
    table().assign(id=["=1+1", "007", "x"] * 100).to_csv("ids.csv", index=False)
    table().to_csv("data.csv", index=False)
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(book, sheet_name="Notes")
        table().to_excel(book, sheet_name="Rows", index=False, startrow=2)
    expected = trained(run)
    assert trained(run, "book.xlsx", "--sheet", "Rows") == expected
    run("predict", "model", "ids.csv", "--keep", "id,code", "-o", "out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.value for cell in header] == ["id", "code", "prediction"]
    assert [(row[0].value, row[0].data_type) for row in rows[:2]] == [("=1+1", "s"), ("007", "s")]
    assert [row[2].value for row in rows] == pytest.approx(list(map(float, expected.split()[1:])))


def test_apostrophes_are_no_quotes_and_headers_keep_their_case(run, tmp_path):
    (tmp_path / "data.csv").write_text("X,x,a,b,spend\n" + "'tis,1,0,0,1\nboys',2,0,0,2\nit,3,0,0,4\n" * 20)
    assert "60 rows" in run("train", "data.csv", "--target", "spend", "-o", "model", *QUICK, "--drop", "a,b")
    assert boost.load("model").feature_names == ["X", "x"]


def test_a_file_without_a_header_is_told_the_options(run):
    sales().to_csv("data.csv", index=False, header=False)
    train = ["train", "data.csv", "--target", "spend", "-o", "model", *QUICK]
    assert "--csv header=false --csv names=" in run(*train, fails=True)
    assert "5,000 rows" in run(*train, "--csv", "header=false", "--csv", "names=shop,year,price,spend")


@pytest.mark.parametrize(("target", "loss"), [("spend", "poisson"), ("price", "squared_error")])
def test_counts_over_an_exposure_get_the_poisson_loss(run, target, loss):
    sales().to_csv("data.csv", index=False)
    assert loss in run("train", "data.csv", "--target", target, "--exposure", "year", "-o", "model", *QUICK)


def test_kept_ids_stay_with_their_rows_when_faulty_lines_are_ignored(run, tmp_path):
    boost.BoostRegressor(n_estimators=40).fit({"x": [1, 2] * 20}, [1, 2] * 20).save("model")
    (tmp_path / "new.csv").write_text("id,x\na,1\nb,1,1,1\nNA,2\nc\nd,1\n")
    printed = run("predict", "model", "new.csv", "--keep", "id", "--csv", "ignore_errors=true")
    assert pd.read_csv(io.StringIO(printed), na_filter=False).round().values.tolist() == [["a", 1], ["NA", 2], ["d", 1]]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["x,spend,spend", "1,2,2", "3,4,4"], [], "more than one column named 'spend'"),
        (["x,spend", *["1,2"] * 5000, "3", "4,5"], [], "Line: 5002"),
        (["x,spend", "1,2", "3,4"], ["--date-format", "%d/%m/%Y"], "no column has dates"),
        (["x,spend", "1,2", "3,4"], ["--date-format", "%j"], "no date format"),
        (["x,spend", "2024-01-01 10:00,1", "2024-01-01 10:00Z,2", "2024-01-01,3"], [], "has a time zone.*row 1"),
        (["x,spend", *(f"1,{n}.5" for n in range(99)), "1,oops"], [], "'oops' at row 99"),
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
    monkeypatch.setattr(text, "BATCH_ROWS", 16)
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
    monkeypatch.setattr(text, "BATCH_ROWS", 16)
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
