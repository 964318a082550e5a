"""What both commands share: file options, one-line errors, and CSV that is safe in a spreadsheet.

Nothing heavy is imported at the top, so that ``--help`` answers at once.
"""

import argparse
import atexit
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FILE_OPTIONS = ("encoding", "sheet", "separator", "decimal", "header")


def pair(text: str) -> tuple[str, str]:
    """Parse an option's NAME=VALUE."""
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def values(text: str) -> list[str]:
    """Parse an option's A,B,C."""
    return [value.strip() for value in text.split(",")]


def add_file_options(parser: argparse.ArgumentParser, holding: str) -> None:
    """Add the files to read, and the options that ``reading_options`` collects."""
    parser.add_argument("file", nargs="+", help=f"{holding}: files, a folder or a pattern")
    parser.add_argument(
        "--column",
        "--columns",
        type=pair,
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the file's name for a column, or nothing if it has none; may be repeated",
    )
    parser.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="[COLUMN=]A,B",
        help="codes for no answer, as in --missing=-99,-1; may be repeated",
    )
    parser.add_argument("--encoding", help="of a text file (default: UTF-8)")
    parser.add_argument("--sheet", help="of a workbook that has several tables")
    parser.add_argument(
        "--separator",
        type=lambda text: text.replace(r"\t", "\t"),
        help="between cells (default: found from the header)",
    )
    parser.add_argument("--decimal", choices=[".", ","], help="mark, where it is unclear")
    parser.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether there is one, if unclear"
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the arguments that both readers take."""
    columns: dict[str, Any] = {}
    for role, name in arguments.column:  # A role that is given again has several columns.
        columns.setdefault(role, []).append(name or None)
    codes: dict[str, list[str]] = {}
    for text in arguments.missing:
        column, _, listed = text.rpartition("=")
        codes.setdefault(column.strip(), []).extend(values(listed))
    if "" in codes and len(codes) > 1:
        raise ValueError("Give a column with every --missing, or with none.")
    return {
        "source": arguments.file if len(arguments.file) > 1 else arguments.file[0],
        "columns": {role: names if len(names) > 1 else names[0] for role, names in columns.items()},
        "missing": codes.get("", codes) or None,
    } | {name: getattr(arguments, name) for name in FILE_OPTIONS}


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--seed`` and the options that ``write_outputs`` serves."""
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")
    parser.add_argument("--out", type=Path, metavar="FILE.nc", help="save the whole result")
    parser.add_argument("--csv", type=Path, metavar="FOLDER", help="write the tables as CSV")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a report")
    parser.add_argument("--pseudonyms", action="store_true", help="hide people's ids in the report")


def write_outputs(
    arguments: argparse.Namespace, result: Any, tables: Mapping[str, "pd.DataFrame"], **report: Any
) -> None:
    """Save, tabulate and report a result as the options ask. One failure costs no other file."""
    writers: dict[Path, Callable[[Path], object]] = {}
    if getattr(arguments, "out", None):
        writers[arguments.out] = result.save
    for name, table in tables.items() if arguments.csv else ():
        writers[arguments.csv / f"{name}.csv"] = partial(write_csv, table)
    if getattr(arguments, "report", None):
        writers[arguments.report] = partial(
            result.report, pseudonyms=arguments.pseudonyms, **report
        )
    failures = {}
    for path, write in writers.items():
        try:
            write(spare_the_inputs(arguments, path))
        except (OSError, ValueError) as error:
            failures[path] = error
    if failures:
        first, *others = failures
        also = f" Nor could {', '.join(map(str, others))}." if others else ""
        kept = ", ".join(str(path) for path in writers if path not in failures)
        raise OSError(
            f"{failures[first]}{also}" + (f" These were written: {kept}." if kept else "")
        )


def spare_the_inputs(arguments: argparse.Namespace, path: Path) -> Path:
    """Return a path to write to, unless it is a folder or a file that the command reads."""
    from bayesconf._shared.files.parsing import find_files

    given = [*getattr(arguments, "file", []), *map(vars(arguments).get, ("gold", "features"))]
    inputs = (file for one in filter(None, given) for file in find_files(Path(one).expanduser()))
    if path.is_dir() or (path.exists() and any(map(path.samefile, inputs))):
        raise ValueError(f"{path} is a folder or an input file. Write to another path.")
    return path


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table in which no text can run as a formula."""
    from bayesconf._shared.files.storage import replacing

    def inert(cell: Any) -> Any:
        return (
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
        )

    safe = frame.reset_index(allow_duplicates=True).map(inert).rename(columns=inert)
    with replacing(path) as scratch:  # Excel reads UTF-8 only after a byte-order mark.
        safe.to_csv(scratch, index=False, encoding="utf-8-sig")


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> int:
    """Call the chosen subcommand's ``action`` with its arguments, and return the exit status."""
    arguments = parser.parse_args(argv)
    os.environ.setdefault("MPLBACKEND", "agg")
    if argv is None:  # The process is ours. Collecting the libraries' objects takes over a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every id.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _prepare_outputs(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(  # type: ignore[assignment]
                f"{parser.prog}: warning: {message}", file=sys.stderr
            )
            return arguments.action(arguments) or 0
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: error: {_one_line(error, arguments)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted", file=sys.stderr)
        return 130


def _one_line(error: Exception, arguments: argparse.Namespace) -> str:
    """Return a message on one line, with the options that stand for the arguments that it names."""
    message = " ".join(str(error).split())
    names = re.findall(r"\b([a-z_]+)=", message.replace("columns=", "column="))
    options = [f"--{x.replace('_', '-')}" for x in dict.fromkeys(names) if x in arguments]
    return message + (
        f" In this command, see {' and '.join(options)} in --help." if options else ""
    )


def _prepare_outputs(arguments: argparse.Namespace) -> None:
    """Find out before a long fit, and not after it, whether its results can be written."""
    files = [path for name in ("out", "report") if (path := getattr(arguments, name, None))]
    if len({path.resolve() for path in files}) < len(files):
        raise ValueError("--out and --report name the same file. Give each its own.")
    folders = [spare_the_inputs(arguments, path).parent for path in files]
    for folder in filter(None, [*folders, getattr(arguments, "csv", None)]):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(f"{folder} cannot be written to. Choose another folder.")
