"""The `boost` command: train, predict and report."""

import argparse
import codecs
import importlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from boost.cli.options import PARAMETERS, PER_ROW


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles and the like, which hold no data
            warnings.showwarning = _show_warning
            _refuse_overwriting_inputs(options)
            importlib.import_module(f"boost.cli.{options.command}").run(options)
    except KeyboardInterrupt:
        print("boost: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        hint = "; install the extra: pip install 'boost-gbdt[cli]'" if isinstance(error, ModuleNotFoundError) else ""
        print(f"boost: error: {' '.join(str(error).split()) or type(error).__name__}{hint}", file=sys.stderr)
        return 1
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"boost: warning: {message}", file=sys.stderr)


def _parser() -> Parser:
    parser = Parser(prog="boost", description="Gradient-boosted trees on CSV, TSV, Excel and Parquet files.")
    commands = parser.add_subparsers(dest="command", required=True)

    train = commands.add_parser("train", help="fit a model, and print its validated score")
    train.add_argument("data")
    train.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    train.add_argument("-o", "--output", required=True, metavar="MODEL")
    train.add_argument("--task", choices=["classify", "regress"], help="by default, told from the target and the loss")
    train.add_argument("--loss", metavar="NAME")
    train.add_argument("--quantiles", type=_value, metavar="0.1,0.9", help="levels for the quantile loss")
    train.add_argument("--drop", nargs="+", default=[], metavar="COLUMN", help="columns to leave out")
    for name, meaning in PER_ROW.items():
        train.add_argument(*_flags(name), metavar="COLUMN", help=meaning)
    parameters = train.add_argument_group("parameters", "As in the library. Give lists as a,b and dicts as JSON.")
    for name, meaning in PARAMETERS.items():
        parameters.add_argument(*_flags(name), type=_value, metavar="VALUE", help=meaning.replace("`", ""))

    predict = commands.add_parser("predict", help="write a prediction for each row")
    report = commands.add_parser("report", help="write an HTML page on how a model does, and why")
    for command in (predict, report):
        command.add_argument("model")
        command.add_argument("data")
    predict.add_argument(
        "-o", "--output", metavar="OUT", help=".csv, .xlsx or .parquet; by default CSV on standard output"
    )
    predict.add_argument("--keep", nargs="+", default=[], metavar="COLUMN", help="columns to copy, such as ids")
    report.add_argument("-o", "--output", required=True, metavar="PAGE")
    report.add_argument("--target", metavar="COLUMN", help="by default, the column that the model was trained on")

    for command in (train, predict, report):
        reading = command.add_argument_group("reading files", "Few files need any of these.")
        reading.add_argument("--sheet", metavar="NAME", help="of a workbook; by default the first")
        reading.add_argument("--delimiter", metavar="CHARACTER")
        reading.add_argument("--decimal", choices=[".", ","], metavar="CHARACTER", help="where 1,200 could mean either")
        reading.add_argument("--skip", type=int, metavar="LINES", help="lines above the header")
        reading.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y, where the dates do not tell")
        reading.add_argument("--encoding", type=_encoding, metavar="NAME", help="never detected; utf-8")
        reading.add_argument(
            "--csv", action="append", default=[], metavar="NAME=VALUE", help="any option of DuckDB's read_csv"
        )
    return parser


def _flags(name: str) -> list[str]:
    return list(dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]))


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false"}.get(text, text))
    except ValueError:
        return [_value(part) for part in text.split(",")] if "," in text else text


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _refuse_overwriting_inputs(options: argparse.Namespace) -> None:
    for path in (options.data, getattr(options, "model", None)):
        if path and options.output and os.path.exists(options.output) and os.path.samefile(path, options.output):
            raise ValueError(f"the output {options.output} is also an input; choose another name")
