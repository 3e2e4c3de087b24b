"""What a report is made of, before it becomes HTML, Markdown, CSV or a plot. Text is plain."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dialogym.benchmarks.estimates import Estimate
from dialogym.benchmarks.run.scoring import Comparison
from dialogym.fingerprint import digest

Record = dict[str, Any]
PLOT_STAMP = "dialogym-plot"  # In the metadata of every plot's file.
_WORDS = ("name", "yours", "reference", "prose", "code")  # The styles of cells that hold words.


class Cell(NamedTuple):
    """A table's cell. `style` is one of `_WORDS`, or for a figure "better", "worse" or empty."""

    text: str
    style: str = ""
    margin: str = ""  # Half of its interval.
    hint: str = ""


@dataclass(frozen=True)
class ReportTable:
    """A `folded` table opens on a click in the page, and is left out of the Markdown.

    One with a `name` is also written for LaTeX. `lead` is a sentence to stand above it, and
    `yours` says that this sentence is about the user's methods.
    """

    title: str
    header: list[str]
    rows: list[list[Cell]]
    caption: str = ""
    folded: bool = False
    name: str = ""
    lead: str = ""
    yours: bool = False

    @property
    def words(self) -> list[bool]:
        """For each column, whether it holds words and not figures."""
        styles = [cell.style for cell in self.rows[0]] if self.rows else [""] * len(self.header)
        return [style in _WORDS for style in styles]


class Series(NamedTuple):
    """A method's means in one panel, and how far its bar or band reaches to either side.

    Attributes:
        role: A reference's role, or "yours", or empty.
        places: Where the means stand on the axis. One further mean is that of the test dialogues.
        style: Numbers the method's colour and marker.
    """

    name: str
    role: str
    places: list[float]
    means: list[float]
    margins: list[float]
    style: int = 0


@dataclass(frozen=True)
class Plot:
    """A panel for each metric, with the same methods in each.

    Attributes:
        name: Of its file.
        axis: What the series run over. With none, each is one figure, drawn as a dot.
        ticks: A name for each place, if not its number.
    """

    name: str
    title: str
    caption: str
    panels: dict[str, list[Series]]
    axis: str = ""
    ticks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Dialogues:
    """A method's sample transcripts, each with a title."""

    method: str
    samples: list[tuple[str, list[str]]]
    folded: bool = True


@dataclass(frozen=True)
class Sheet:
    """Unrounded figures for the CSV file of this name."""

    name: str
    records: list[Record]


Block = str | ReportTable | Plot | Dialogues | Sheet


@dataclass(frozen=True)
class Section:
    """The Markdown gives every section's `summary` first, and all `details` after them."""

    title: str
    summary: list[Block]
    details: list[Block] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)


def figure(value: float | None, digits: int = 2) -> Cell:
    return Cell("" if value is None else _number(value, digits))


def amount(value: float | None) -> Cell:
    """A number of unknown size."""
    whole = value is not None and (value == round(value) or abs(value) >= 1000)
    return Cell("" if value is None else f"{value:{',.0f' if whole else '.3g'}}".replace("-", "−"))


def share(value: float | None) -> Cell:
    return Cell("" if value is None else f"{_number(100 * value, 0)}%")


def interval(value: Estimate, sign: str = "", digits: int = 3) -> Cell:
    margin = "" if value.high is None else f"{value.high - value.mean:.{digits}f}"
    return Cell(_number(value.mean, digits, sign), margin=margin, hint=value.text(sign))


def difference(comparison: Comparison | None) -> Cell:
    if comparison is None:
        return Cell("")
    cell = interval(comparison.gap, "+")
    style = "better" if comparison.gap.mean > 0 else "worse"
    return cell._replace(style=style) if comparison.clear else cell


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def spelled_out(name: str, value: Estimate | None) -> Record:
    return dict(zip((name, f"{name}_low", f"{name}_high"), value or [None] * 3, strict=True))


def slug(label: str) -> str:
    """A name for a file or a link. No two labels share one, even where case is ignored."""
    plain = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:60]
    return plain if plain == label else f"{plain}-{digest(label)[:6]}".lstrip("-")


def _number(value: float, digits: int, sign: str = "") -> str:
    return f"{value:{sign}z.{digits}f}".replace("-", "−")
