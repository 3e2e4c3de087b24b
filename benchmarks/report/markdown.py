"""The report as Markdown: all the summaries first, so that they can be pasted in one piece."""

import re
from collections.abc import Iterator

from dialogym.benchmarks.report.document import Block, Cell, Dialogues, Plot, ReportTable, Section
from dialogym.checks import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|^[-+#](?=#* )")
_EMPHASIS = {"reference": "*", "yours": "**", "better": "**", "worse": "**"}


def markdown(sections: list[Section]) -> str:
    parts = ["<!-- dialogym-report 1 -->\n# dialogym report"]
    for section in (section for section in sections if section.summary):
        marks = f" ({'; '.join(section.marks)})" if section.marks else ""
        parts += [f"## {_plain(section.title)}{marks}", *_blocks(section.summary)]
    for section in (section for section in sections if section.details):
        title = _plain(f"{section.title} in detail" if section.summary else section.title)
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
            yield f"### {_plain(block.title)}" if block.title else ""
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
    text = f"{emphasis}{_plain(cell.text)}{emphasis}"
    return f"{text} ±{cell.margin}" if cell.margin else text


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
