"""Reads the named columns of a till's exports: CSV, TSV or workbooks, one or several."""

import csv
import os
import re
import shlex
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from io import BytesIO
from itertools import chain, count, islice, repeat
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
_BATCH = 200  # So many rows stay in the processor's cache.
_QUOTED = re.compile(r'"([^"]|"")*"')

Progress = Callable[[int, int], None]
Row = tuple[int, list[Any]]  # its line, and its cells


class ExportTable(NamedTuple):
    """Some columns of the rows that are not empty.

    Attributes:
        parts: The name of each file or sheet.
        part: For each row, its place in `parts`.
        lines: For each row, its line, as an editor shows it.
    """

    columns: dict[str, Column]
    parts: list[str]
    part: Array
    lines: Array
    empty_rows: int

    def place(self, row: int) -> str:
        return f"line {self.lines[row]} of {self.parts[self.part[row]]}"


class _Batch(NamedTuple):
    part: str
    header: list[str]
    rows: list[Row]


class Exports:
    """Files that are read once, as a stream. Each must have the columns `names`.

    Attributes:
        top: All columns of the first `TOP_ROWS` rows, by which to choose what to `read`.
    """

    def __init__(
        self,
        paths: list[Path],
        names: list[str],
        sheets: list[str],
        encoding: str,
        progress: Progress,
    ) -> None:
        self._rest = _batches(paths, names, sheets, encoding, progress)
        self._first = list(islice(self._rest, TOP_ROWS // _BATCH))
        headings = chain(*(batch.header for batch in self._first), names)
        self.top = _collect(self._first, {folded(name): name for name in headings if name}.values())

    def read(self, names: list[str]) -> ExportTable:
        first, self._first = self._first, []
        return _collect(chain(first, self._rest), names)


def _collect(batches: Iterable[_Batch], names: Iterable[str]) -> ExportTable:
    """Each different cell is stored once. A column that a part lacks is blank there."""
    cells: dict[str, dict[Any, int]] = {name: defaultdict(count().__next__) for name in names}
    codes = {name: array("i") for name in cells}
    parts: list[str] = []
    part, lines, total = array("i"), array("i"), 0
    for batch in batches:
        if batch.part not in parts:
            parts.append(batch.part)
            places = {folded(name): place for place, name in enumerate(batch.header)}
            getters = {
                name: itemgetter(places[folded(name)]) for name in cells if folded(name) in places
            }
        total += len(batch.rows)
        filled = [numbered for numbered in batch.rows if any(numbered[1])]
        rows = [row for _, row in filled]
        for name, seen in cells.items():
            column = map(getters[name], rows) if name in getters else repeat("", len(rows))
            codes[name].extend(map(seen.__getitem__, column))
        lines.extend([line for line, _ in filled])
        part.extend(repeat(len(parts) - 1, len(rows)))
        if len(lines) > MAX_ORDERS:
            raise InputError(f"{batch.part}: more than the limit of {MAX_ORDERS:,} rows")
    columns = {
        name: Column(
            np.array(codes[name], np.int64), [c if type(c) is str else _text(c) for c in seen]
        )
        for name, seen in cells.items()
    }
    return ExportTable(columns, parts, np.array(part), np.array(lines), total - len(lines))


def _batches(
    paths: list[Path], names: list[str], sheets: list[str], encoding: str, progress: Progress
) -> Iterator[_Batch]:
    titles: list[str] = []
    for done, path in enumerate(paths):

        def report(share: float, done: int = done) -> None:
            progress(int(100 * (done + share) / len(paths)), 100)

        with _naming_errors(path, encoding):
            if path.stat().st_size > files.MAX_BYTES:
                raise InputError(f"it is larger than the limit of {files.MAX_BYTES >> 20} MiB")
            if path.suffix.lower() not in WORKBOOKS:
                yield from _text_batches(path, names, encoding, report)
                continue
            with closing(_open_workbook(path)) as book:
                titles += book.sheet_names
                for sheet in _choose_sheets(book, names, sheets):
                    yield from _sheet_batches(path, sheet, names, report)
    for title in sheets:
        if not titles:
            raise InputError(f"--sheet is only for workbooks: {checks.listed(WORKBOOKS)}")
        checks.choice("--sheet", title, titles)


@contextmanager
def _naming_errors(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror or error}") from error
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: damaged, locked, too large, or no workbook ({error})") from error
    except UnicodeError as error:
        raise InputError(
            f"{path}: not {encoding} text ({error}). Save it as UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's CSV in western languages, utf-16 for its Unicode text"
        ) from error


def _text_batches(
    path: Path, names: list[str], encoding: str, report: Callable[[float], None]
) -> Iterator[_Batch]:
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError:
        raise checks.validation_error("--encoding", "a name such as cp1252", encoding) from None
    with file:
        top = list(islice(file, HEADER_WITHIN))
        top[:1] = [line.removeprefix("\ufeff") for line in top[:1]]
        headers = {mark: _find_header(_top_rows(top, mark), names) for mark in SEPARATORS}
        separator = max(headers, key=lambda mark: _fit(headers[mark], names))
        above, size = headers[separator][0], path.stat().st_size
        lines = chain(top[above:], file)
        rows = (
            _split_tsv(list(lines), above) if separator == "\t" else _split(lines, separator, above)
        )
        for batch in _in_batches(str(path), headers[separator], rows, names):
            yield batch
            if file.seekable():
                report(os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)


def _top_rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ((reader.line_num, row) for row in reader)


def _split(lines: Iterable[str], separator: str, above: int) -> Iterator[Row]:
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
        raise InputError(
            f"line {line} has a quotation mark that is not closed at its cell's end, "
            f"or a very long cell ({error})"
        ) from error


def _split_tsv(lines: list[str], above: int) -> Iterator[Row]:
    """Spreadsheets quote a TSV's cells as a CSV's. Databases do not, since tabs are enough."""
    with suppress(InputError):
        if all(_split(lines, "\t", above)):
            return _split(lines, "\t", above)
    rows = (text.rstrip("\r\n").split("\t") for text in lines)
    return enumerate(([_unquoted(cell) for cell in row] for row in rows), above + 1)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _open_workbook(path: Path) -> CalamineWorkbook:
    """calamine reads an error such as #N/A as a blank, so those cells are retyped as text."""
    if not zipfile.is_zipfile(path):
        return CalamineWorkbook.from_path(path)
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > files.MAX_BYTES:
            raise InputError(f"it unpacks to more than {files.MAX_BYTES >> 20} MiB")
        if not any(b' t="e"' in archive.read(name) for name in archive.namelist()):
            return CalamineWorkbook.from_path(path)
        with zipfile.ZipFile(
            retyped := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as copy:
            for name in archive.namelist():
                copy.writestr(name, archive.read(name).replace(b' t="e"', b' t="str"'))
    retyped.seek(0)
    return CalamineWorkbook.from_filelike(retyped)


def _choose_sheets(
    book: CalamineWorkbook, names: list[str], titles: list[str]
) -> list[CalamineSheet]:
    """The sheets with these titles. Without titles, the only one that has the named columns."""
    if titles:
        if not (chosen := [title for title in dict.fromkeys(titles) if title in book.sheet_names]):
            raise checks.validation_error(
                "--sheet", f"one of {checks.listed(book.sheet_names)}", titles[0]
            )
        return [book.get_sheet_by_name(title) for title in chosen]
    sheets = [book.get_sheet_by_name(title) for title in book.sheet_names]
    fits = {sheet.name: _fit(_find_header(_sheet_rows(sheet), names), names) for sheet in sheets}
    if len(fitting := [title for title, fit in fits.items() if fit[0] == len(names)]) > 1:
        options = shlex.join(word for title in fitting for word in ("--sheet", title))
        raise InputError(
            f"the sheets {checks.listed(fitting)} all have these columns. Name those to import, "
            f"as in {options}"
        )
    return [max(sheets, key=lambda sheet: fits[sheet.name])]


def _sheet_batches(
    path: Path, sheet: CalamineSheet, names: list[str], report: Callable[[float], None]
) -> Iterator[_Batch]:
    header = _find_header(_sheet_rows(sheet), names)
    rows = islice(_sheet_rows(sheet), header[0], None)
    for batch in _in_batches(f"{path} (sheet {sheet.name!r})", header, rows, names):
        yield batch
        report(batch.rows[-1][0] / (sheet.total_height + 1))


def _sheet_rows(sheet: CalamineSheet) -> Iterator[Row]:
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


def _find_header(rows: Iterator[Row], names: list[str]) -> Row:
    top = ((line, [tidy(_text(cell)) for cell in row]) for line, row in islice(rows, HEADER_WITHIN))
    return max(top, key=lambda row: _fit(row, names), default=(0, []))


def _fit(header: Row, names: Sequence[str]) -> tuple[int, int]:
    """How much a row looks like the header: the `names` that it holds, and then its cells."""
    cells = [folded(cell) for cell in header[1] if cell]
    return sum(folded(name) in cells for name in names), len(cells)


def _in_batches(part: str, header: Row, rows: Iterator[Row], names: list[str]) -> Iterator[_Batch]:
    """The rows, each with at least the header's width."""
    _check_header(header, names)
    width, widest = len(header[1]), 0
    while batch := list(islice(rows, _BATCH)):
        # Some tills end each row with a separator, but not the header.
        widest = widest or next((max(width, len(row)) for _, row in batch if any(row)), 0)
        for line, row in [numbered for numbered in batch if len(numbered[1]) != width]:
            if any(row[width:]) or (any(row) and len(row) > widest):
                raise InputError(
                    f"line {line} has {len(row)} cells, but the header has {width}. A value that "
                    f"holds the separator must stand in quotes; got {checks.shown(row)}"
                )
            row += [""] * (width - len(row))
        yield _Batch(part, header[1], batch)


def _check_header(header: Row, names: list[str]) -> None:
    line, cells = header
    if not any(cells):
        raise InputError("it is empty")
    for name in names:
        places = [place for place, cell in enumerate(cells, 1) if folded(cell) == folded(name)]
        if not places:
            found = checks.listed(checks.shown(cell) for cell in cells if cell)
            raise InputError(f"no column is named {name!r}. The columns, in line {line}: {found}")
        if len(places) > 1:
            numbers = checks.listed(places)
            raise InputError(f"the columns {numbers} are all named {name!r}: rename all but one")


def _text(cell: Any) -> str:
    """A workbook's cell as its CSV would have it."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.microsecond:  # Stored as a fraction of a day.
        with suppress(OverflowError):
            cell = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
    return Stamp(cell) if isinstance(cell, date | time | timedelta) else str(cell)
