"""Imports go one way, and each outside library stays in its own corner."""

import ast
import fnmatch
import graphlib
import re
from pathlib import Path

import pytest
from samples import run_python

SOURCE = Path(__file__).parents[1] / "boost"
# A part may import from itself and from those before it.
PARTS = [
    "errors",
    "_utils.typing",
    "_core",
    "_utils",
    "_data",
    "_distributed",
    "_features",
    "_model",
    "losses",
    "metrics",
    "_io",
    "model",
    "_train",
    "estimators",
    "plot",
    "cli",
    "__main__",
    "",
]
HOMES = {
    "sklearn": ["estimators"],
    "narwhals": ["_data.tables"],
    "matplotlib": ["plot", "cli"],
    "duckdb": ["cli"],
    "dask": ["_distributed.dask"],
    "distributed": ["_distributed.dask"],
}


def is_within(module, part):
    return f"{module}.".startswith(f"boost.{part}." if part else "boost.")


def read_imports(root):
    """For each module, all that it imports: at the top or in a function, for types, by a string, or with cimport."""
    files = [path for path in sorted(root.rglob("*")) if path.suffix in (".py", ".pyi", ".pyx", ".pxd", ".pxi")]
    names = {path: ".".join(path.relative_to(root.parent).with_suffix("").parts) for path in files}
    imports = {name.removesuffix(".__init__"): set() for name in names.values()}
    for path, name in names.items():
        found = imports[name.removesuffix(".__init__")]
        for node in ast.walk(parse(path)):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parents = name.split(".")[: -node.level] if node.level else []
                origin = ".".join([*parents, *filter(None, [node.module])])
                found |= {
                    f"{origin}.{each.name}" if f"{origin}.{each.name}" in imports else origin for each in node.names
                }
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
                found |= set(fnmatch.filter(imports, as_pattern(node.args[0])))
    return {module: found - {module} for module, found in imports.items()}


def parse(path):
    """Of Cython, only what imports."""
    text = path.read_text(encoding="utf-8")
    if path.suffix not in (".py", ".pyi"):
        statements = re.findall(r"^ *((?:from \S+ )?c?import (?:\([^)]*\)|.+))", text, re.MULTILINE)
        statements += re.findall(r"import_module\(f?\"[^\"]*\"\)", text)
        text = "\n".join(statements).replace("cimport", "import")
    return ast.parse(text)


def as_pattern(node):
    """A module's name, with a wildcard for whatever is only known at run time."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(as_pattern, node.values))
    return node.value if isinstance(node, ast.Constant) else "*"


def find_circle(imports):
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


IMPORTS = read_imports(SOURCE)


def test_there_is_no_circle_of_imports():
    assert find_circle(IMPORTS) is None


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("b.py", "import boost.a"),
        ("b.py", "from boost import a"),
        ("b.py", "from . import a"),
        ("b.py", "from .a import (\n    x,\n)"),
        ("b.py", "def f():\n    from boost.a import x"),
        ("b.py", "if TYPE_CHECKING:\n    from boost.a import X"),
        ("b.py", "importlib.import_module('boost.a')"),
        ("b.py", "import_module(f'boost.{name}')"),
        ("b.py", "__import__(name)"),
        ("b.pxd", "from boost.a cimport X"),
        ("b.pyx", "def f():\n    import boost.a"),
    ],
)
def test_a_circle_is_found_however_it_is_written(file, text, tmp_path):
    (tmp_path / "boost").mkdir()
    (tmp_path / "boost" / "a.py").write_text("from boost.b import y")
    (tmp_path / "boost" / file).write_text(text)
    assert set(find_circle(read_imports(tmp_path / "boost"))) == {"boost.a", "boost.b"}


def layer(module):
    return next(number for number, part in enumerate(PARTS) if is_within(module, part))


@pytest.mark.parametrize("module", IMPORTS)
def test_imports_go_downward_and_libraries_stay_at_home(module):
    for imported in IMPORTS[module]:
        library = imported.partition(".")[0]
        assert library != "boost" or layer(imported) <= layer(module), imported
        assert any(is_within(module, home) for home in HOMES.get(library, [""])), imported


@pytest.mark.parametrize("part", ["losses", "metrics", "_data"])
def test_no_loss_metric_or_reader_of_data_knows_of_a_cluster(part):
    for module in [module for module in IMPORTS if is_within(module, part)]:
        assert not [imported for imported in IMPORTS[module] if is_within(imported, "_distributed")], module
    for path in [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]:
        assert not re.search("communicator|allreduce|dask|worker", path.read_text(encoding="utf-8"), re.IGNORECASE), (
            path
        )


def test_show_config_names_the_cpu_level_in_use():
    assert "CPU level: baseline" in run_python("import boost; boost.show_config()", BOOST_CPU_LEVEL="baseline")
