"""Exports with a row for each item. All sales are invented; the layouts follow real tills."""

import shlex
from datetime import date

import pytest

from dialogym.errors import InputError

BASKETS = """Date,Time,Category,Item,Qty,Transaction ID,Customer
2025-03-01,9:02:11,Coffee,Latte,1,T1,ana
2025-03-01,9:02:11,Bakery,Scone,1,T1,ana
2025-03-01,9:30:40,Bakery,Bagel,1,T2,ben
2025-03-01,9:31:05,Coffee,Mocha,1,T2,ben
2025-03-08,9:10:05,Coffee,Latte,1,T3,ana
2025-03-08,9:10:05,Bakery,Scone,1,T3,ana
"""
CONTINUED = """Name,Email,Status,Time,Item,Customer
#1,ana@example.com,paid,2025-05-02 09:00:00 -0400,Scone,ana
#1,ana@example.com,,2025-05-02 09:00:00 -0400,Latte - Large,
#2,ben@example.com,paid,2025-05-02 10:00:00 -0400,Mocha - Small,ben
#3,ana@example.com,paid,2025-05-09 09:00:00 -0400,Latte - Large,ana
"""
MODIFIERS = """Time,Item,Modifiers,Customer
2025-03-03,Latte,,ana
2025-03-03,Mocha,"Oat Milk, Extra Shot",ben
2025-03-04,Latte,,ana
2025-03-04,Mocha,"Extra Shot, Oat Milk",ben
2025-03-05,Latte,Oat Milk,cat
"""
REFUNDS = """Time,Type,Item,Quantity,Discount amount,Customer,Status,Void?
21/04/2025 08:05,Sale,Latte,1.000,-0.50,ana,Closed,false
21/04/2025 08:15,Sale,Mocha,1.000,0,ben,Closed,false
21/04/2025 08:19,Refund,Mocha,-1.000,0,ben,Closed,false
22/04/2025 08:10,Sale,Tea,1.000,0,ben,Cancelled,false
22/04/2025 08:11,Sale,Tea,1.000,0,ben,Closed,true
22/04/2025 08:12,Sale,Chai,-2.000,0,ana,Closed,false
"""
TWO_TIMES = {"time": ["Date", "Time"]}


@pytest.fixture
def orders(read):
    """Each customer's orders, and the warnings."""

    def orders(content, **options):
        shop, summary = read(content, **{"slots": "Item", **options})
        assert summary.rows == summary.orders + sum(summary.left_out.values())
        records = {id: shop.customer(id)["orders"] for id in shop.customers}
        found = {id: ["/".join(order.values()) for order in records[id]] for id in records}
        return found, summary.warnings

    return orders


@pytest.mark.parametrize(
    ("options", "bens"),
    [
        ({"order": "transaction id"}, "Bagel"),
        ({"keep": "Category=coffee"}, "Mocha"),
        ({"order": "Transaction ID", "keep": {"Item": ["Latte", "Mocha", "Scone"]}}, "Mocha"),
        ({"order": "Transaction ID", "drop": ["item=Bag*"]}, "Mocha"),
    ],
)
def test_a_purchase_is_its_first_wanted_line(orders, options, bens):
    assert orders(BASKETS, **TWO_TIMES, **options) == ({"ana": ["Latte"] * 2, "ben": [bens]}, [])


def test_a_column_of_receipt_numbers_is_found_and_used(read, orders):
    assert orders(BASKETS, **TWO_TIMES) == ({"ana": ["Latte"] * 2, "ben": ["Bagel"]}, [])
    assert "'Transaction ID' was taken" in str(read(BASKETS, slots="Item", **TWO_TIMES)[1])
    assert "'Name' was taken" in str(read(CONTINUED, slots="Item")[1])
    assert len(orders(BASKETS, **TWO_TIMES, row_per_visit=True)[0]["ana"]) == 4


def test_a_column_about_the_item_or_the_customer_is_no_receipt_number(read):
    content = """Time,Customer,Item,Price,Email
2025-01-01 08:00,ana,Tea,1,a
2025-01-01 08:00,ana,Tea,1,a
2025-01-01 08:00,ana,Bun,2,a
2025-01-01 10:00,ana,Chai,3,a
2025-01-02 08:00,ben,Mocha,4,b
"""
    _, summary = read(content, slots="Item")
    assert (summary.orders, "was taken" in str(summary)) == (3, False)


def test_without_receipt_numbers_the_time_stands_in(orders):
    content = BASKETS.replace("Transaction ID", "").replace("9:31:05", "9:30:40")
    visits = {"ana": ["Latte"] * 2, "ben": ["Bagel"]}, []
    assert orders(content, **TWO_TIMES) == orders(content, **TWO_TIMES, order="Time") == visits
    content = content.replace("Time", "")
    with pytest.raises(InputError, match="give --order Date"):  # A day may hold two visits.
        orders(content, time="Date")
    assert orders(content, time="Date", order="Date") == visits


def test_lines_that_are_hours_apart_are_two_purchases_but_midnight_parts_none(orders):
    content = """Bill,Time,Customer,Item
1,2025-03-01 23:55,bo,Tea
1,2025-03-02 00:05,bo,Bun
2,2025-03-02 00:10,ann,Toast
2,2025-03-02 23:50,ann,Soup
"""
    assert orders(content, order="Bill")[0] == {"bo": ["Tea"], "ann": ["Toast", "Soup"]}


def test_blank_cells_come_from_the_purchases_other_lines(orders):
    found, warnings = orders(CONTINUED, order="Name", keep="Status=paid", drop="Item=Scone")
    assert (found, warnings) == ({"ana": ["Latte - Large"] * 2, "ben": ["Mocha - Small"]}, [])


def test_one_items_details_do_not_pass_to_another(orders):
    content = """No,Time,Customer,Item,Size,Extra
1,2025-01-01,ana,Scone,,Jam
1,,,Latte,Large,
2,2025-01-02,,Tea,Small,
2,2025-01-02,ben,Latte,Large,Syrup
"""
    found = orders(content, order="No", slots=["Item", "Size"], optional="Extra")
    assert found == ({"ana": ["Latte/Large/none"], "ben": ["Tea/Small/none"]}, [])


def test_a_receipt_number_may_come_again(orders):
    content = """No,Time,Customer,Item
1,2025-01-01 08:00,ana,Tea
1,2025-01-02 08:00,ana,Chai
1,2025-01-03 08:00,,Cola
2,2025-01-03 09:00,ana,Mocha
2,2025-01-03 10:00,ben,Latte
2,2025-01-03 11:00,,Cola
,2025-01-04 08:00,ben,Tea
,2025-01-04 09:00,ben,Chai
"""
    found = {"ana": ["Tea", "Chai", "Mocha"], "ben": ["Latte", "Tea", "Chai"]}
    assert orders(content, order="No") == (found, [])


def test_modifiers_are_optional_and_in_any_order(orders):
    with pytest.raises(InputError, match=r"2 of 5 rows.*--optional Modifiers\n.*--list Modifiers"):
        orders(MODIFIERS, slots=["Item", "Modifiers"])
    found, warnings = orders(MODIFIERS, optional="Modifiers", lists="modifiers")
    assert (found["ana"], warnings) == (["Latte/none"] * 2, [])
    assert found["ben"] == ["Mocha/Extra Shot, Oat Milk"] * 2


def test_refunds_stop_the_import_with_advice_that_works(orders):
    with pytest.raises(
        InputError, match=r"4 of the first 6 orders look like refunds.* line 4"
    ) as stop:
        orders(REFUNDS)
    advice = shlex.split(str(stop.value).partition("--drop")[2].splitlines()[0])
    assert advice == ["Type=Refund", "Status=Cancelled", "Void?=true", "Quantity=-*"]
    assert orders(REFUNDS, drop=advice) == ({"ana": ["Latte"], "ben": ["Mocha"]}, [])


def test_a_negative_discount_is_no_refund_in_any_language(orders):
    content = "Time,Customer,Item,Total Diskon\n2025-03-01,ani,Kopi,0\n2025-03-02,budi,Teh,-2000"
    assert orders(content) == ({"ani": ["Kopi"], "budi": ["Teh"]}, [])


def test_a_total_is_no_loss(orders):
    assert orders(MODIFIERS + "Total,,,\n,,,3 customers")[1] == []


def test_a_condition_that_matches_nothing_shows_what_there_is(orders):
    [warning] = orders(MODIFIERS, drop="Item=Late")[1]
    assert warning == "--drop Item=Late matches no row. The column has: 'Latte', 'Mocha'."
    with pytest.raises(InputError, match=r"5 by --keep Item.*The column has: 'Latte'"):
        orders(MODIFIERS, keep="Item=Late")


@pytest.mark.parametrize("id", ["4.47913E+11", "4,47913E+11", "447913000000"])
def test_ids_that_a_spreadsheet_rounded_stop_the_import(orders, id):
    content = MODIFIERS.replace("ben", f'"{id}"')
    with pytest.raises(InputError, match="In 2 rows, 'Customer' looks like a long number") as stop:
        orders(content)
    advice = shlex.split(str(stop.value).partition("--drop")[2].splitlines()[0])
    assert orders(content, drop=advice) == ({"ana": ["Latte"] * 2, "cat": ["Latte"]}, [])


@pytest.mark.parametrize("day", ["2025-03-04", date(2025, 3, 4)])
def test_a_split_date_keeps_later_orders_out_of_the_sources(read, day):
    content = MODIFIERS + "2025-03-04,Tea,,dan\n2025-03-09,Tea,,dan\n2025-03-09,Cola,,ana"
    shop, summary = read(content, slots="Item", split_date=day)
    assert (shop.sources, shop.targets) == (["ana", "ben"], ["dan", "cat"])
    assert [len(shop.customer(id)["orders"]) for id in shop.customers] == [1, 1, 2, 1]
    assert shop.menu == {"Item": ["Latte", "Mocha", "Tea"]}
    assert list(summary.left_out.values()) == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split_date": "2025-03-03"}, "no source: customers first came between 2025-03-03"),
        ({"split_date": "2026-01-01"}, "no target"),
        ({"split_date": "04/03/2025"}, "year first"),
        ({"split_date": "2025-03-04", "sources": 1}, "give one of them"),
        ({"keep": "Item"}, "--keep must be COLUMN=VALUE"),
        ({"drop": {"Item": 1}}, "--drop must be text"),
        ({"drop": "Kind=Refund"}, "no column is named 'Kind'"),
        ({"order": "Customer"}, "given twice"),
    ],
)
def test_refusals(orders, options, message):
    with pytest.raises(InputError, match=message):
        orders(MODIFIERS, **options)


def test_a_header_alone_is_refused_with_every_option(orders):
    with pytest.raises(InputError, match="no whole order"):
        orders(CONTINUED.splitlines()[0], order="Name", keep="Status=paid", optional="Email")
