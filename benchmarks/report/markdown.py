"""The report as Markdown: all the summaries first, so that they can be pasted in one piece."""

import re
from collections.abc import Iterator

from dialogym.benchmarks.report.document import Block, Cell, Dialogues, Plot, ReportTable, Section
from dialogym.checks import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|^[-+#](?=#* )")
_EMPHASIS = {"reference": "*", "better": "**", "worse": "**"}


def markdown(sections: list[Section], reading: str = "") -> str:
    parts = ["<!-- dialogym-report 1 -->\n# dialogym report", _plain(reading)]
    for section in (section for section in sections if section.summary):
        marks = f" ({'; '.join(section.marks)})" * bool(section.marks)
        parts += [f"## {_plain(section.title)}{marks}", *_blocks(section.summary)]
    for section in (section for section in sections if section.details):
        title = _plain(section.title) + " in detail" * bool(section.summary)
        parts += [f"## {title}", *_blocks(section.details)]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _blocks(blocks: list[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield _plain(block)
        elif isinstance(block, Plot):
            yield f"![{_plain(block.title)}](plots/{block.name}.png)"
            yield _plain(block.caption)
        elif isinstance(block, ReportTable) and not block.folded:
            yield f"### {_plain(block.title)}" * bool(block.title)
            yield _plain(block.lead)
            yield markdown_table(block)
            yield _plain(block.caption)
        elif isinstance(block, Dialogues) and not block.folded:
            yield f"### Sample dialogues of {_plain(block.method)}"
            for title, lines in block.samples:
                yield _plain(title)
                yield "\n".join(f"    {' '.join(line.split())}" for line in lines)


def markdown_table(table: ReportTable) -> str:
    lines = [map(_plain, table.header), ["---" if left else "--:" for left in table.words]]
    lines += [map(_cell, row) for row in table.rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(cell: Cell) -> str:
    emphasis = _EMPHASIS.get(cell.style, "")
    return f"{emphasis}{_plain(cell.text)}{emphasis}" + f" ±{cell.margin}" * bool(cell.margin)


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
