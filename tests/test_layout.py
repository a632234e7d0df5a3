"""Imports go one way, and each outside library stays in its own corner."""

import re
from pathlib import Path

import pytest
from samples import run_python

SOURCE = Path(__file__).parents[1] / "boost"
# A part may import from its own layer and those before it.
LAYERS = [
    {"_typing", "_limits", "_arrays", "_core"},
    {"_threads", "_links", "_forest", "_files", "_peers"},
    {"_response", "_config"},
    {"_data"},
    {"losses", "_format", "_lazy"},
    {"metrics"},
    {"model", "_explain", "_nodes", "interop"},
    {"_loading"},
    {"_train"},
    {"estimators", "plot"},
    {"cli", "__init__", "__main__"},
]
HOMES = {"sklearn": {"estimators"}, "narwhals": {"_data"}, "matplotlib": {"plot", "cli"}, "duckdb": {"cli"}}
FILES = [path for path in sorted(SOURCE.rglob("*")) if path.suffix in (".py", ".pyx", ".pxd", ".pxi")]


def layer(part):
    return next(number for number, parts in enumerate(LAYERS) if part in parts)


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(SOURCE)))
def test_imports_go_downward(path):
    part, text = Path(path.relative_to(SOURCE).parts[0]).stem, path.read_text(encoding="utf-8")
    for imported in re.findall(r"^\s*from boost(?:\.| import )(\w+)", text, re.MULTILINE):
        assert layer(imported) <= layer(part), f"{part} imports {imported}"
    for library in re.findall(r"^\s*(?:from|import) (\w+)", text, re.MULTILINE):
        assert part in HOMES.get(library, {part}), f"{part} imports {library}"


def test_show_config_names_the_cpu_level_in_use():
    assert "CPU level: baseline" in run_python("import boost; boost.show_config()", BOOST_CPU_LEVEL="baseline")
