"""A table for a paper. It needs the package booktabs."""

from dialogym.benchmarks.report.document import Cell, ReportTable

STAMP = "% dialogym-report 1"
_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "–": "--"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}", "¶": r"\P{}", "°": r"$^\circ$"}
)
_STYLES = {"reference": r"\textit", "better": r"\textbf", "worse": r"\textbf"}


def latex(table: ReportTable) -> str:
    columns = "".join("l" if left else "r" for left in table.words)
    lines = [f"{STAMP}. Needs \\usepackage{{booktabs}}.", f"% {_plain(table.caption)}".strip()]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    lines += [" & ".join(map(_plain, table.header)) + r" \\", r"\midrule"]
    lines += [" & ".join(map(_cell, row)) + r" \\" for row in table.rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _cell(cell: Cell) -> str:
    text = _plain(cell.text)
    if cell.style in _STYLES:
        text = f"{_STYLES[cell.style]}{{{text}}}"
    return rf"{text} $\pm$ {cell.margin}" if cell.margin else text


def _plain(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)
