"""The files of a report."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import cache
from pathlib import Path

from dialogym import __version__, files
from dialogym.benchmarks.published import beside
from dialogym.benchmarks.report.document import Plot, Record, ReportTable, Section, Sheet, slug
from dialogym.benchmarks.report.grid import tiles
from dialogym.benchmarks.report.joining import join
from dialogym.benchmarks.report.latex import STAMP, latex
from dialogym.benchmarks.report.markdown import markdown
from dialogym.benchmarks.report.sections import sections
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.checks import printable
from dialogym.errors import InputError
from dialogym.fingerprint import digest

HERE = Path(__file__).parent
_STAMP = {"format_version": 1}
_FORMULA = ("=", "+", "-", "@")
_OURS = {
    r"(scores|(partial-)?ranking|differences|curves|phases|kinds|adaptation|visits|seeds"
    r"|transcripts)\.csv": b',"format_version"',
    r"[a-z0-9-]+\.tex": STAMP.encode(),
    r"[a-z0-9-]+-(curves|overall|phases|visits|regret)\.png": b"dialogym-plot",
}
_PNG_END = b"IEND\xaeB`\x82"


def write_report(
    runs: Iterable[Run],
    folder: files.PathLike,
    against: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    published: bool = True,
) -> Path:
    """Write report.html, report.md, tables/ and plots/, and return the page's path.

    Args:
        runs: A `Leaderboard`'s, or those from `load_results`.
        against: The method that paired differences are taken from. By default, each track's best.
        progress: Called with the number of plots drawn, and their total.
        published: Show the published results of these tracks too.
    """
    folder = Path(folder)
    joined = join([(f"run {place}", run) for place, run in enumerate(runs)])
    if not joined:
        raise InputError("there is no finished result to report")
    joined = beside(joined) if published else joined
    against = scoring.method_label(against, [run.config for run in joined])
    parts = sections(joined, against)
    blocks = [block for part in parts for block in [*part.summary, *part.details]]
    sheets = {"scores": scoring.rows(joined, against)}
    for sheet in (block for block in blocks if isinstance(block, Sheet) and block.records):
        sheets.setdefault(sheet.name, []).extend(sheet.records)
    tables = {f"{name}.csv": _csv(records) for name, records in sheets.items()}
    tables |= {f"{b.name}.tex": latex(b) for b in blocks if isinstance(b, ReportTable) and b.name}
    for name, text in tables.items():
        _write(folder / "tables" / name, printable(text, keep="\r\n").encode())
    plots, images = [block for block in blocks if isinstance(block, Plot)], {}
    for plot in plots:
        images[plot.name] = _picture(plot, folder / "plots" / f"{plot.name}.png")
        if progress:
            progress(len(images), len(plots))
    _write(folder / "report.md", markdown(parts).encode())
    _write(folder / "report.html", printable(_page(parts, images)).encode())
    _remove_stale(folder, {*tables, *(f"{name}.png" for name in images)})
    return folder / "report.html"


def _remove_stale(folder: Path, current: set[str]) -> None:
    """Only files with both a name and a mark of ours, so that nothing of the user's is lost."""
    for path in [*(folder / "tables").glob("*"), *(folder / "plots").glob("*")]:
        for pattern, mark in _OURS.items():
            stale = path.name not in current and re.fullmatch(pattern, path.name)
            if stale and mark in _existing(path)[:4096]:
                path.unlink(missing_ok=True)


def _page(parts: list[Section], images: dict[str, bytes]) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["slug"] = slug
    environment.filters["tiles"] = tiles
    encoded = {name: b64encode(image).decode() for name, image in images.items()}
    template = environment.get_template("page.html")
    return template.render(sections=parts, images=encoded, version=__version__)


def _picture(plot: Plot, path: Path) -> bytes:
    """Drawing is most of a report's time, so a file that already shows this plot is kept."""
    key = digest([astuple(plot), _drawing_code()])
    image = _existing(path)
    if not (key.encode() in image and image.endswith(_PNG_END)):
        from dialogym.benchmarks.report.drawing import draw

        files.write_whole(path, image := draw(plot, key))
    return image


@cache
def _drawing_code() -> str:
    return "".join(files.read_text(HERE / f"{name}.py") for name in ("drawing", "grid", "labels"))


def _csv(records: list[Record]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.DictWriter(text, [*columns, *_STAMP], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        writer.writerow({key: _inert(value) for key, value in record.items()} | _STAMP)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula, but for an apostrophe before it."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value


def _write(path: Path, content: bytes) -> None:
    if _existing(path) != content:
        files.write_whole(path, content)


def _existing(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
