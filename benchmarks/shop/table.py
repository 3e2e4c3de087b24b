"""The named columns of a till's export. Rows are streamed, and only the first are kept whole."""

import csv
import os
import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import date, datetime, time, timedelta
from itertools import chain, count, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from dialogym import checks, files
from dialogym.arrays import Array
from dialogym.benchmarks.shop.spellings import Column, Stamp, folded, tidy
from dialogym.envs.coffee.populations.history import MAX_ORDERS
from dialogym.errors import InputError

SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HEADER_WITHIN = 100
TOP_ROWS = 20_000
_BATCH, _ROWS_A_REPORT = 200, 20_000  # A batch stays in the processor's cache.
_QUOTED = re.compile(r'"([^"]|"")*"')

Progress = Callable[[int, int], None]
Row = tuple[int, list[Any]]  # its line, and its cells
Rows = Iterator[Row]


class Export(NamedTuple):
    """The rows that are not empty. `lines` are their numbers, as an editor shows them.

    `top` has the first `TOP_ROWS` of every column, also of those that were not asked for.
    """

    columns: dict[str, Column]
    lines: Array
    empty_rows: int
    top: dict[str, Column]


class _StrayQuote(InputError):
    pass


class _Header(NamedTuple):
    """A row that may be the header. The likeliest compares as the greatest."""

    matches: int
    filled: int
    earliness: int
    cells: list[str]

    @property
    def line(self) -> int:
        return -self.earliness


def read_table(
    path: Path, names: Sequence[str], sheet: str | None, encoding: str, progress: Progress
) -> Export:
    try:
        if path.stat().st_size > files.MAX_BYTES:
            raise InputError(f"it is larger than the limit of {files.MAX_BYTES >> 20} MiB")
        if path.suffix.lower() in WORKBOOKS:
            return _read_workbook(path, names, sheet, progress)
        if sheet is not None:
            raise InputError(f"--sheet is only for workbooks: {checks.listed(WORKBOOKS)}")
        return _read_text(path, names, encoding, progress)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror or error}") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"damaged, locked, too large, or no workbook ({error})") from error
    except UnicodeError as error:
        raise InputError(
            f"not {encoding} text ({error}). Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's CSV in western languages, utf-16 for its Unicode text"
        ) from error


def _read_text(path: Path, names: Sequence[str], encoding: str, progress: Progress) -> Export:
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError:
        raise checks.validation_error(
            "--encoding", "a name such as utf-8 or cp1252", encoding
        ) from None
    with file:
        top = list(islice(file, HEADER_WITHIN))
        top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
        headers = {mark: _likeliest(_top_rows(top, mark), names) for mark in SEPARATORS}
        separator = max(headers, key=lambda mark: headers[mark][:3])
        header, size = headers[separator], path.stat().st_size

        def report(line: int) -> None:
            if file.seekable():
                progress(os.lseek(file.fileno(), 0, os.SEEK_CUR), size)

        try:
            rows = _split(chain(top[header.line :], file), separator, header.line)
            return _collect(rows, header, names, report)
        except _StrayQuote:
            if separator != "\t":
                raise
        # Spreadsheets quote a TSV's cells as a CSV's. Databases do not: their tabs suffice.
        file.seek(0)
        return _collect(islice(_split_at_tabs(file), header.line, None), header, names, report)


def _top_rows(lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ((reader.line_num, row) for row in reader)


def _split(lines: Iterator[str], separator: str, above: int) -> Rows:
    # Strictly, or one stray quote would swallow the rows up to the next.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            last = above + reader.line_num
            if last > line and separator == "\t" and "\t" in "".join(row):
                raise csv.Error("it holds whole rows")
            yield line, row
            line = last + 1
    except csv.Error as error:
        raise _StrayQuote(
            f"line {line} has a quotation mark that is not closed at its cell's end, "
            f"or a very long cell ({error})"
        ) from error


def _split_at_tabs(lines: Iterator[str]) -> Rows:
    for line, text in enumerate(lines, 1):
        cells = text.rstrip("\r\n").split("\t")
        yield line, [c[1:-1].replace('""', '"') if _QUOTED.fullmatch(c) else c for c in cells]


def _read_workbook(
    path: Path, names: Sequence[str], only: str | None, progress: Progress
) -> Export:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > files.MAX_BYTES:
                raise InputError(f"it unpacks to more than {files.MAX_BYTES >> 20} MiB")
    with closing(CalamineWorkbook.from_path(path)) as book:
        titles = book.sheet_names
        if only is not None:
            titles = [checks.choice("--sheet", only, titles)]
        headers: dict[str, _Header] = {}
        for title in titles:
            sheet = book.get_sheet_by_name(title)
            headers[title] = _likeliest(islice(_sheet_rows(sheet), HEADER_WITHIN), names)
            if headers[title] == max(headers.values()):
                best, header = sheet, headers[title]
    if len(fitting := [title for title in titles if headers[title].matches == len(names)]) > 1:
        raise InputError(
            f"the sheets {checks.listed(fitting)} all have these columns: choose one with --sheet"
        )
    rows = islice(_sheet_rows(best), header.line, None)
    return _collect(rows, header, names, lambda line: progress(line, best.total_height + 1))


def _sheet_rows(sheet: CalamineSheet) -> Rows:
    rows = sheet.iter_rows() if sheet.height else iter(())
    for line in count(1):
        try:
            row = next(rows)
        except StopIteration:
            return
        except BaseException as error:  # Rust's panic is no Exception, and cannot be imported.
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            raise InputError(
                f"line {line} of the sheet {sheet.name!r} has a date or a duration that is far out "
                "of range. Clear that cell, or save the sheet as CSV"
            ) from error
        yield line, row


def _likeliest(rows: Rows, names: Sequence[str]) -> _Header:
    """The first row that holds the most of `names`, and then the most cells."""
    wanted, best = set(map(folded, names)), _Header(0, 0, 0, [])
    for line, row in rows:
        cells = [tidy(_text(cell)) for cell in row]
        matches = len(wanted.intersection(map(folded, cells)))
        best = max(best, _Header(matches, sum(map(bool, cells)), -line, cells))
    return best


def _place(name: str, header: _Header) -> int:
    places = [place for place, cell in enumerate(header.cells) if folded(cell) == folded(name)]
    if not header.filled:
        raise InputError("it is empty")
    if not places:
        there = checks.listed(checks.shown(cell) for cell in header.cells if cell)
        raise InputError(
            f"no column is named {name!r}. The columns, in line {header.line}: {there}"
        )
    if len(places) > 1:
        numbers = checks.listed(place + 1 for place in places)
        raise InputError(f"the columns {numbers} are all named {name!r}: rename all but one")
    return places[0]


def _collect(
    rows: Rows, header: _Header, names: Sequence[str], report: Callable[[int], None]
) -> Export:
    columns = [_Gathering(_place(name, header)) for name in names]
    top: list[list[Any]] = []
    lines, total, width, widest = array("i"), 0, len(header.cells), 0
    while batch := list(islice(rows, _BATCH)):
        total += len(batch)
        if batch := [numbered for numbered in batch if any(numbered[1])]:
            cells = [row for _, row in batch]
            # Some tills end each row with a separator, but not the header.
            widest = widest or max(width, len(cells[0]))
            if set(map(len, cells)) != {width}:
                _even_out(batch, width, widest)
            for column in columns:
                column.extend(cells)
            top += cells[: TOP_ROWS - len(top)]
            lines.extend([line for line, _ in batch])
        if len(lines) > MAX_ORDERS:
            raise InputError(f"it has more than the limit of {MAX_ORDERS:,} rows")
        if total % _ROWS_A_REPORT == 0:
            report(header.line + total)
    read = {name: column.finish() for name, column in zip(names, columns, strict=True)}
    every = {
        name: _Gathering(place, top).finish() for place, name in enumerate(header.cells) if name
    }
    return Export(read, np.array(lines), total - len(lines), every)


class _Gathering:
    """A column that is being read."""

    def __init__(self, place: int, rows: Sequence[list[Any]] = ()) -> None:
        self._cell = itemgetter(place)
        self._codes = array("i")
        self._seen: dict[Any, int] = defaultdict(count().__next__)
        self.extend(rows)

    def extend(self, rows: Sequence[list[Any]]) -> None:
        self._codes.extend(map(self._seen.__getitem__, map(self._cell, rows)))

    def finish(self) -> Column:
        texts = [cell if type(cell) is str else _text(cell) for cell in self._seen]
        return Column(np.array(self._codes, np.int64), texts)


def _even_out(batch: list[Row], width: int, widest: int) -> None:
    for line, row in batch:
        if len(row) > widest or any(row[width:]):
            raise InputError(
                f"line {line} has {len(row)} cells, but the header has {width}. A value that "
                f"holds the separator must stand in quotes; got {checks.shown(row)}"
            )
        row += [""] * (width - len(row))


def _text(cell: Any) -> str:
    """A workbook's cell as its CSV would have it."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.microsecond:  # Stored as a fraction of a day.
        with suppress(OverflowError):
            cell = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
    return Stamp(cell) if isinstance(cell, date | time | timedelta) else str(cell)
