"""The examples in the manual, and the example scripts, run."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib
import pytest
from samples import shop

from boost.cli import main

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page):
    namespace = {"__name__": "__main__"}
    exec("\n".join(blocks(page, "python")), namespace)
    assert "model" in namespace or "study" in namespace


def test_command_line_examples_run(tmp_path):
    shop().assign(churned=lambda t: t.spend > 4).drop(columns="spend").rename_axis("id").to_csv("customers.csv")
    for line in blocks(ROOT / "docs" / "command-line.md", "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("quickstart", r"test rows: +0\.9[4-9]"),
        (
            "depot",
            r"(?s)squared_error: [1-9]\d* routes.*poisson: 0 routes.*percentile is enough on (8[7-9]|9[0-5])%",
        ),
        ("newton_vs_gradient", "saved newton_vs_gradient.png"),
    ],
)
def test_example_scripts_show_what_they_claim(script, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
