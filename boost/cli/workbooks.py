"""Read and write .xlsx files."""

import csv
import datetime as dt
import math
import zipfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from boost._data.columns.values import level_of

MAX_ROWS = 1_048_576
# A sheet's rows end at their last cell, and notes may stand to the right of its table.
CSV_SETTINGS = {"delim": ",", "null_padding": True, "strict_mode": False, "parallel": False}


def is_workbook(path: str) -> bool:
    return path.lower().endswith((".xlsx", ".xlsm"))


def write_as_csv(path: str, sheet_name: str | None, copy: str) -> None:
    """A sheet's values, with each formula's saved result. By default it is the first sheet that is not hidden."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"cannot read {path} as a workbook: {error}") from None
    try:
        sheets = [s for s in book.worksheets if (s.title == sheet_name if sheet_name else s.sheet_state == "visible")]
        if not sheets:
            raise ValueError(f"{path} has no sheet {sheet_name!r}; its sheets are {str(book.sheetnames)[1:-1]}")
        sheets[0].reset_dimensions()  # which some programs record wrongly
        with open(copy, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(map(_as_text, row) for row in sheets[0].iter_rows(values_only=True))
    finally:
        book.close()


def _as_text(value: Any) -> str:
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return "" if value is None else str(value) if isinstance(value, bool) else level_of(value)


def write_workbook(path: str, tables: Iterator[pa.Table]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook(write_only=True)
    sheet, n_rows = book.create_sheet("predictions"), 1

    def cell_of(value: Any) -> Any:
        if value is None or (isinstance(value, int | float) and math.isfinite(value) and abs(value) < 2**53):
            return value
        if isinstance(value, dt.date) and getattr(value, "tzinfo", None) is None:
            return value
        cell = openpyxl.cell.WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s"  # and not a formula, even if it starts with =
        return cell

    try:
        for number, table in enumerate(tables):
            if (n_rows := n_rows + table.num_rows) > MAX_ROWS:
                raise ValueError(f"a sheet holds at most {MAX_ROWS:,} rows; write a .csv or .parquet file")
            if number == 0:
                sheet.append(list(map(cell_of, table.column_names)))
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                sheet.append(list(map(cell_of, row)))
    finally:
        book.save(path)  # which also removes the sheet's temporary file
