"""What a query promises about its rows. Polars and DuckDB tell that only in the text of its plan."""

import re

# A step that is missing here, and varies all the same, is caught by a fit's checksums.
VARYING_STEP = re.compile(r"^\s*(SORT|UNIQUE|AGGREGATE|\w+ JOIN|\w*PYTHON|\w+\[maintain_order: false)", re.MULTILINE)
# Other methods may draw random numbers, break ties at random, or add up rows in any order.
ROW_BY_ROW = re.compile(
    r"(dt|str|struct|list|cat)\.\w+|is_\w+|\w*cast|\w+_horizontal|alias|then|otherwise|not|fill_null|coalesce|replace\w*"
    r"|abs|clip|round|floor|ceil|sqrt|pow|exp|log\w*|sin|cos"
)
METHOD_CALL = re.compile(r"\)\.([\w.]+)\(")
# A plan starts with its last step, and indents the steps that feed it.
STABLY_SORTED = re.compile(r"^( *)SORT BY \[.*maintain_order: true.*\n(\1 .*\n?)*", re.MULTILINE)
POLARS_REORDERING = re.compile(r"^\s*(SORT BY|(?!ASOF)\w+ JOIN:|\w+\[maintain_order: false)", re.MULTILINE)
DUCKDB_REORDERING = re.compile(
    r"(?P<sort>order.by|top.n\b)|join type: +(?!mark)|hash.group.by|(?<!streaming.)(?-i:WINDOW|Window)\b", re.IGNORECASE
)


def is_repeatable(plan: str) -> bool:
    """Whether a Polars query gives the same bits in the same order in every run."""
    return not VARYING_STEP.search(plan) and all(map(ROW_BY_ROW.fullmatch, METHOD_CALL.findall(plan)))


def polars_may_reorder(plan: str) -> bool:
    return POLARS_REORDERING.search(STABLY_SORTED.sub("", plan)) is not None


def duckdb_may_reorder(plan: str) -> bool:
    last = DUCKDB_REORDERING.search(plan)
    return last is not None and last["sort"] is None
