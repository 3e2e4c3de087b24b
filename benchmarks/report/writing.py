"""The files of a report."""

import csv
import io
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dialogym import __version__, checks, files
from dialogym.benchmarks.published.merging import beside
from dialogym.benchmarks.report.document import (
    PLOT_STAMP,
    Plot,
    Record,
    ReportTable,
    Section,
    Sheet,
    as_json,
    slug,
)
from dialogym.benchmarks.report.joining import join
from dialogym.benchmarks.report.latex import STAMP, latex
from dialogym.benchmarks.report.markdown import markdown
from dialogym.benchmarks.report.sections import sections
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.checks import printable
from dialogym.errors import InputError

PLOT_FORMATS = ("png", "pdf", "svg")
_STAMP = {"format_version": 1}
_FORMULA = ("=", "+", "-", "@")
# The names that a report's files can have, and a stamp that each of them holds.
_OURS = {
    r"(scores|(partial-)?ranking|verdicts|differences|curves|phases|kinds|adaptation|visits|goals"
    r"|breakdowns|seeds|transcripts)\.csv": ',"format_version"',
    r"[a-z0-9-]+\.tex": STAMP,
    r"[a-z0-9-]+-(curves|overall|phases|visits|regret|by-[a-z0-9-]+)\.(png|pdf|svg)": PLOT_STAMP,
}


def write_report(
    runs: Iterable[Run],
    folder: files.PathLike,
    against: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    published: bool = True,
    *,
    methods: Sequence[str] = (),
    plot_format: str = "png",
) -> Path:
    """Write report.html, report.md, tables/ and plots/, and return the page's path.

    Args:
        runs: A `Leaderboard`'s runs, or those from `load_results`.
        folder: Where to write. Files of an earlier report there that no longer apply are removed.
        against: The method from which each track's table gives paired differences. By default,
            the strongest rival of your best method.
        progress: Called with the number of plots drawn, and their total.
        published: Show the published results of these tracks too.
        methods: Keep only these methods and the references, and plot all of them.
        plot_format: "pdf" or "svg" writes each plot in that format too, beside its PNG.
    """
    from dialogym.benchmarks.report import drawing  # Importing matplotlib takes a while.

    folder = Path(folder)
    formats = list({"png": None, checks.choice("plot_format", plot_format, PLOT_FORMATS): None})
    shown = join([(f"run {index}", _without_records(run)) for index, run in enumerate(runs)])
    if not shown:
        raise InputError("there is no finished result to report")
    shown = beside(shown) if published else shown
    against = scoring.method_label(against, [run.config for run in shown])
    shown = select(shown, methods, against)
    parts = sections(shown, against, {run.config.method_label for run in shown if methods})
    blocks = [block for part in parts for block in [*part.summary, *part.details]]
    sheets = {"scores": scoring.rows(shown, against)}
    for sheet in (block for block in blocks if isinstance(block, Sheet) and block.records):
        sheets.setdefault(sheet.name, []).extend(sheet.records)
    tables = {f"{name}.csv": _csv(records) for name, records in sheets.items()}
    tables |= {f"{b.name}.tex": latex(b) for b in blocks if isinstance(b, ReportTable) and b.name}
    for name, text in tables.items():
        files.write_whole(folder / "tables" / name, printable(text, keep="\r\n").encode())
    plots, images = [block for block in blocks if isinstance(block, Plot)], {}
    for count, plot in enumerate(plots, 1):
        for suffix, image in drawing.draw(plot, formats).items():
            images[f"{plot.name}.{suffix}"] = image
            files.write_whole(folder / "plots" / f"{plot.name}.{suffix}", image)
        if progress:
            progress(count, len(plots))
    files.write_whole(folder / "report.md", markdown(parts).encode())
    files.write_whole(folder / "report.html", printable(_page(parts, images)).encode())
    _remove_stale(folder, {*tables, *images})
    return folder / "report.html"


def select(runs: list[Run], methods: Sequence[str], against: str | None = None) -> list[Run]:
    """The runs of these methods, of `against` and of the references. With no methods, all runs."""
    if not methods:
        return runs
    known = sorted({name for run in runs for name in (run.config.method, run.config.method_label)})
    methods = [methods] if isinstance(methods, str) else methods
    kept = {against, *(checks.choice("method", name.removeprefix("./"), known) for name in methods)}
    return [r for r in runs if r.config.role or kept & {r.config.method, r.config.method_label}]


def _without_records(run: Run) -> Run:
    """A report is made to be shared, so it holds no recorded values even after `--record`."""
    return replace(run, keep_dialogues=False).shareable() if run.config.recorded else run


def _remove_stale(folder: Path, current: Collection[str]) -> None:
    """Remove only files with both a name and a stamp of ours, so that the user's are safe."""
    for path in [*(folder / "tables").glob("*"), *(folder / "plots").glob("*")]:
        for pattern, stamp in _OURS.items():
            stale = path.name not in current and re.fullmatch(pattern, path.name) and path.is_file()
            if stale and stamp.encode() in files.read_bytes(path):
                path.unlink(missing_ok=True)


def _page(parts: list[Section], images: dict[str, bytes]) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["slug"] = slug
    encoded = {name: b64encode(image).decode() for name, image in images.items()}
    template = environment.get_template("page.html")
    return template.render(sections=parts, images=encoded, version=__version__)


def _csv(records: list[Record]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.DictWriter(text, [*columns, *_STAMP], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        writer.writerow({key: _inert(value) for key, value in record.items()} | _STAMP)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula, unless an apostrophe leads it."""
    if isinstance(value, dict):
        return as_json(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value
