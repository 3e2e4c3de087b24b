"""The files of a report."""

import csv
import io
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import cache
from pathlib import Path

from dialogym import __version__, files
from dialogym.benchmarks import scoring
from dialogym.benchmarks.report.document import Plot, Record, Section, Sheet, slug
from dialogym.benchmarks.report.joining import join
from dialogym.benchmarks.report.markdown import markdown
from dialogym.benchmarks.report.sections import READING, sections
from dialogym.benchmarks.run.results import Run
from dialogym.errors import InputError
from dialogym.fingerprint import digest

HERE = Path(__file__).parent
_STAMP = {"format_version": 1}
_FORMULA = ("=", "+", "-", "@")
_PNG_END = b"IEND\xaeB`\x82"


def write_report(
    runs: Iterable[Run],
    folder: files.PathLike,
    against: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Path:
    """Write report.html, report.md, tables/*.csv and plots/*.png, and return the page's path.

    Args:
        runs: A `Leaderboard`'s, or those from `load_results`.
        against: The method that paired differences are taken from. By default, each track's best.
        progress: Called with the number of plots drawn, and their total.
    """
    folder = Path(folder)
    joined = join([(f"run {place}", run) for place, run in enumerate(runs)])
    if not joined:
        raise InputError("there is no finished result to report")
    against = scoring.method_label(against, [run.config for run in joined])
    parts = sections(joined, against)
    blocks = [block for part in parts for block in [*part.summary, *part.details]]
    sheets = {"scores": scoring.rows(joined, against)}
    for sheet in (block for block in blocks if isinstance(block, Sheet) and block.records):
        sheets.setdefault(sheet.name, []).extend(sheet.records)
    for name, records in sheets.items():
        _write(folder / "tables" / f"{name}.csv", _csv(records).encode())
    plots, images = [block for block in blocks if isinstance(block, Plot)], {}
    for plot in plots:
        images[plot.name] = _picture(plot, folder / "plots" / f"{plot.name}.png")
        if progress:
            progress(len(images), len(plots))
    _write(folder / "report.md", markdown(parts, READING).encode())
    _write(folder / "report.html", _page(parts, images).encode())
    return folder / "report.html"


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
    encoded = {name: b64encode(image).decode() for name, image in images.items()}
    template = environment.get_template("page.html")
    return template.render(sections=parts, images=encoded, reading=READING, version=__version__)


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
    return files.read_text(HERE / "drawing.py")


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
