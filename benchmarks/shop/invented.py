"""A synthetic order history, to try the import on and to time it."""

import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

import numpy as np

from dialogym import files

MENU = {
    "Drink": ["Latte", "Americano", "Flat White", "Cappuccino", "Mocha", "Café Crème", "Chai"],
    "Size": ["Small", "Medium", "Large"],
    "Milk": ["Whole", "None", "Oat", "Soy"],
}
HEADER = ["Time", "Customer", *MENU]
VISITS, LOYALTY, CASH_SHARE = 20, 0.8, 0.03

Row = tuple[datetime, list[str]]


def write_orders(path: files.PathLike, orders: int = 2000, untidy: bool = False) -> None:
    """Write invented orders as .csv or .xlsx.

    An `untidy` CSV has a title, semicolons, day-first dates, the newest order first, drinks in
    two spellings, and 15 more columns.
    """
    rows = _rows(orders, newest_first=untidy)
    if Path(path).suffix == ".xlsx":
        files.write_whole(path, _workbook(rows))
        return
    text = BytesIO()
    text.writelines(f"{line}\n".encode() for line in (_untidy if untidy else _tidy)(rows))
    files.write_whole(path, text.getvalue())


def _rows(orders: int, newest_first: bool) -> Iterator[Row]:
    """Over three years' opening hours, each customer mostly orders a usual."""
    rng = np.random.default_rng(0)
    count = max(2, orders // VISITS)
    ids = rng.integers(count, size=orders)
    odds = [1 / np.arange(1, len(values) + 1) for values in MENU.values()]
    drawn = np.column_stack([rng.choice(len(p), count + orders, p=p / p.sum()) for p in odds])
    places = np.where(rng.random((orders, 1)) < LOYALTY, drawn[ids], drawn[count:])
    ids[rng.random(orders) < CASH_SHARE] = -1
    days, seconds = np.divmod(np.sort(rng.choice(1095 * 43_200, orders, replace=False)), 43_200)
    for row in range(orders)[:: -1 if newest_first else 1]:
        time = datetime(2023, 1, 1, 7) + timedelta(int(days[row]), int(seconds[row]))
        order = [values[at] for values, at in zip(MENU.values(), places[row].tolist(), strict=True)]
        yield time, [f"{ids[row]:04}" if ids[row] >= 0 else "", *order]


def _tidy(rows: Iterator[Row]) -> Iterator[str]:
    yield ",".join(HEADER)
    yield from (",".join([str(time), *cells]) for time, cells in rows)


def _untidy(rows: Iterator[Row]) -> Iterator[str]:
    yield "Synthetic sales\n"
    yield ";".join([*HEADER, *(f"Detail {number}" for number in range(15))]).upper()
    for number, (time, cells) in enumerate(rows):
        if number % 10 == 0:
            cells[1] = f"{cells[1].lower()} "
        yield ";".join([f"{time:%d.%m.%Y %H:%M:%S}", *cells, *[f"R{number:08}"] * 15])


def _workbook(rows: Iterator[Row]) -> bytes:
    """The fewest parts that calamine reads. A library takes minutes to write a million rows."""

    def texts(cells: list[str]) -> str:
        return "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in cells)

    parts = {
        "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{_RELATIONS}"><sheets>'
        '<sheet name="Synthetic sales" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
        "</styleSheet>",
    }
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, text in parts.items():
            book.writestr(name, text)
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f"<worksheet><sheetData><row>{texts(HEADER)}</row>".encode())
            for time, cells in rows:
                serial = (time - datetime(1899, 12, 30)) / timedelta(1)
                sheet.write(f'<row><c s="1"><v>{serial}</v></c>{texts(cells)}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")
    return content.getvalue()


_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def _relation(kind: str, target: str) -> str:
    link = f'<Relationship Id="r1" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
    return f"<Relationships>{link}</Relationships>"
