"""However a file was saved, it gives the same track or a message that says why not."""

import csv
import io
import unicodedata
from datetime import datetime

import openpyxl
import pytest

from dialogym.benchmarks.shop import import_orders, table
from dialogym.errors import InputError

HEADER = ["Time", "Customer", "Drink", "Milk"]
ROWS = [
    ["2025-01-13 14:24:00", "0007", "Café Crème", "None"],
    ["2025-01-14 08:00:00", "7", "Mocha, White", "NA"],
    ["2025-01-15 09:30:00", "", "Mocha, White", "Oat"],
    ["2025-01-16 00:00:00", "0007", 'The "Big" One', "None"],
    ["2025-01-17 18:05:59", "7", "Café Crème", "None"],
]


def saved(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def assert_is_the_shop(shop):
    assert shop.menu == {
        "Drink": ["Café Crème", "Mocha, White", 'The "Big" One'],
        "Milk": ["NA", "None"],
    }
    assert sorted(shop.customers) == ["0007", "7"]
    for id in shop.customers:
        rows = [row for row in ROWS if row[1] == id]
        assert shop.customer(id)["orders"] == [{"Drink": row[2], "Milk": row[3]} for row in rows]
        assert shop.customer(id)["times"] == [row[0].replace(" ", "T") for row in rows]


SAVED = {
    "plain": saved(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "all in quotes": saved(quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + saved(quoting=csv.QUOTE_ALL),
    "windows": saved(lineterminator="\r\n"),
    "old mac": saved(lineterminator="\r"),
    "decomposed accents": unicodedata.normalize("NFD", saved()),
    "spaces after commas": saved(delimiter=";", quoting=csv.QUOTE_ALL).replace(";", ", "),
    "titles": "sep=;\nSales, January\nCustomer;all\n\n" + saved(delimiter=";"),
    "loud header": saved([[f"{name.upper()} " for name in HEADER], *ROWS]),
    "newest first": saved([HEADER, *ROWS[::-1]]),
    "columns reversed": saved(row[::-1] for row in [HEADER, *ROWS]),
    "a note over two lines": saved([[*HEADER, "Note"], *([*row, "a,\nb"] for row in ROWS)]),
    "rows that end in a comma": saved([HEADER, *([*row, ""] for row in ROWS)]),
    "empty rows and a total": saved([HEADER, [], *ROWS, ["", ""], ["  "], ["Total: 5"]]),
    "two exports end to end": saved([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "invisible characters": saved().replace("None\n", "\x1b[32mNone\x1b[0m\u200b\0\n", 1),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_text_files_give_the_same_track(read, content):
    assert_is_the_shop(read(content)[0])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_not_guessed(read, encoding):
    content = saved().encode(encoding)
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        read(content)
    assert_is_the_shop(read(content, encoding=encoding)[0])


def test_a_workbook_with_typed_cells_a_title_and_other_sheets(read):
    typed = [
        [None, datetime.fromisoformat(time), 7 if id == "7" else id or None, *order]
        for time, id, *order in ROWS
    ]
    sales = [[], [None, "Sales"], [None, *HEADER], *typed]
    content = workbook(Blank=[], Notes=[["Customer", "Time"]], Sales=sales, More=[["x"]])
    assert_is_the_shop(read(content, "orders.XLSX")[0])


def test_a_workbook_names_the_row_that_its_user_sees(read):
    content = workbook(Sales=[[], [], HEADER, *ROWS, ["soon", "7", "Tea", "Oat"]])
    with pytest.raises(InputError, match="'soon' in line 9 "):
        read(content, "orders.xlsx")


def test_several_fitting_sheets_need_a_choice(read):
    content = workbook(May=[HEADER, *ROWS[:2]], June=[HEADER, *ROWS])
    with pytest.raises(
        InputError, match=r"May, June all have these columns.*--sheet May --sheet June"
    ):
        read(content, "orders.xlsx")
    with pytest.raises(InputError, match="--sheet must be one of May, June"):
        read(content, "orders.xlsx", sheet="July")
    assert_is_the_shop(read(content, "orders.xlsx", sheet="June")[0])
    with pytest.raises(InputError, match="--sheet must be one of May, June; got 'July'"):
        read(content, "orders.xlsx", sheet=["June", "July"])


def test_several_files_and_sheets_import_together_and_may_overlap(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.xlsx", "c.tsv")]
    paths[0].write_text(saved([HEADER, ROWS[0]]), "utf-8")
    paths[1].write_bytes(workbook(A=[HEADER, ROWS[1]], B=[["Sales"], HEADER, *ROWS[2:4]]))
    paths[2].write_text(saved([row[::-1] for row in [HEADER, *ROWS[3:]]], delimiter="\t"), "utf-8")
    options = {"customer": "Customer", "slots": HEADER[2:], "time": "Time", "sheet": ["A", "B"]}
    shop, summary = import_orders(paths, **options)
    assert_is_the_shop(shop)
    assert summary.left_out == {
        "without a customer": 1,
        "as already in an earlier file or sheet": 1,
    }
    paths[2].write_text(saved([HEADER, ["soon", "7", "Tea", "Oat"]]))
    with pytest.raises(InputError, match=r"'soon' in line 2 of .*c\.tsv"):
        import_orders(paths, **options)
    with pytest.raises(InputError, match="each named once"):
        import_orders(paths * 2, **options)


@pytest.mark.parametrize("name", ["orders.xlsx", "orders.csv"])
def test_a_spreadsheets_error_is_no_value(read, name):
    rows = [HEADER, *ROWS, ["2025-01-18", "7", "Tea", "#N/A"], ["2025-01-19", "#N/A", "Tea", "Oat"]]
    content = workbook(Sales=rows) if name.endswith("xlsx") else saved(rows)
    with pytest.raises(InputError, match="1 of 5 rows would be lost for #N/A in Milk"):
        read(content, name, optional="Milk")
    assert_is_the_shop(read(content, name, optional="Milk", drop="Milk=#N/A")[0])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "cannot read it: No such file"),
        ("", {}, "it is empty"),
        (
            SAVED["titles"],
            {"slots": "Size"},
            "'Size'.* line 5: 'Time', 'Customer', 'Drink', 'Milk'",
        ),
        (saved([[*HEADER, "milk"], *ROWS]), {}, "columns 4, 5 are all named 'Milk'"),
        (saved().replace('"Mocha, White"', "Mocha, White"), {}, "line 3 has 5 cells"),
        (saved().replace(",Café", ',"Café', 1), {}, "line 2 has a quotation mark"),
        (saved() + '2025-01-18,7,"Moc', {}, "line 7 has a quotation mark"),
        (saved(), {"name": "orders.xlsx"}, "no workbook"),
        (workbook(Sales=[HEADER, *ROWS])[:-200], {"name": "orders.xlsx"}, "damaged"),
        (saved(), {"encoding": "klingon"}, "--encoding must be"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals_name_the_file_and_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=f"orders.*{message}"):
        read(content, **options)


def test_a_header_alone_and_a_sheet_of_a_csv_are_refused(read):
    with pytest.raises(InputError, match="no whole order"):
        read(saved([HEADER]))
    with pytest.raises(InputError, match="only for workbooks"):
        read(saved(), sheet="May")


def test_rows_past_the_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ORDERS", 4)
    with pytest.raises(InputError, match="limit of 4 rows"):
        read(saved())


def test_a_time_format_is_only_for_a_workbooks_texts(read):
    rows = [[datetime.fromisoformat(time), *rest] for time, *rest in ROWS]
    rows[0][0] = "13.01.2025 14h24"
    content = workbook(Sales=[HEADER, *rows])
    assert_is_the_shop(read(content, "orders.xlsx", time_format="%d.%m.%Y %Hh%M")[0])


def with_extreme_cell(number, shown_as):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Sales=[[*HEADER, "Wait"], *ROWS])))
    book.active["E3"], book.active["E3"].number_format = number, shown_as
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("number", [2_958_465.9999999, 1e12, -5])
def test_an_extreme_date_in_another_column_does_no_harm(read, number):
    assert_is_the_shop(read(with_extreme_cell(number, "yyyy-mm-dd h:mm"), "orders.xlsx")[0])


@pytest.mark.parametrize("number", [1e12, -1e300])
def test_a_cell_that_cannot_be_read_is_found(read, number):
    with pytest.raises(InputError, match=r"line 3 of the sheet 'Sales' .* out of range"):
        read(with_extreme_cell(number, "[h]:mm:ss"), "orders.xlsx")


@pytest.mark.parametrize("drinks", [['"Big" One', "Tea"], ['"Big', "Tea"], ['"Big', 'Pizza 12"']])
def test_quotation_marks_in_a_tsv_are_text(read, drinks):
    rows = [HEADER, ["2025-01-01", "a", drinks[0], "Oat"], ["2025-01-02", "b", drinks[1], '"Soy"']]
    shop, _ = read("\n".join(map("\t".join, rows)))
    assert shop.menu == {"Drink": drinks, "Milk": ["Oat", "Soy"]}


def test_a_tsv_from_a_spreadsheet_may_have_a_note_over_two_lines(read):
    content = saved([["Note", *HEADER], *(["a\nb", *row] for row in ROWS)], delimiter="\t")
    shop, summary = read(content)
    assert_is_the_shop(shop)
    assert summary.rows == len(ROWS)
