import random

import pytest

from dialogym.benchmarks.shop import Shop, import_orders
from dialogym.benchmarks.shop.invented import MENU, write_orders
from dialogym.benchmarks.shop.speed import measure_imports
from dialogym.errors import InputError


def export(*rows):
    return "\n".join(["Time,Customer,Drink,Milk", *rows])


def visits(ids, drinks=None):
    """One order a year, in this order."""
    pairs = enumerate(zip(ids, drinks or ["Tea"] * len(ids), strict=True), 2000)
    return export(*(f"{year}-01-01,{id},{drink},Oat" for year, (id, drink) in pairs))


def test_every_row_is_accounted_for(read):
    shop, summary = read(
        export(
            "2025-01-01,Ann,Latte,Oat",
            "2025-01-02,ann ,latte ,Oat",
            "2025-01-03,Bob,Latte,ｏａｔ.",
            "2025-01-04,,,Oat",
            "2025-01-05,Bob,Cocoa, ",
            ",Bob,Chai,Oat",
            ",,,",
        )
    )
    assert shop.menu == {"Drink": ["Latte"], "Milk": ["Oat"]}
    assert (summary.rows, summary.orders, summary.customers) == (7, 3, 2)
    assert summary.left_out == {
        "empty": 1,
        "without a customer": 1,
        "with an empty Time": 1,
        "with an empty Milk": 1,
    }
    assert summary.merged == {
        "Customer": {"Ann": ["ann "]},
        "Drink": {"Latte": ["latte "]},
        "Milk": {"Oat": ["ｏａｔ."]},
    }
    assert "Merged in Drink: 'latte ' as 'Latte'." in str(summary)


def test_the_earlier_customers_are_the_sources(read):
    shop, _ = read(visits("dcdbaed"))
    assert (shop.sources, shop.targets) == (["d", "c"], ["b", "a", "e"])
    assert read(visits("dcdbaed"), sources=4)[0].targets == ["e"]


def test_the_order_of_rows_and_the_kind_of_file_leave_no_trace(tmp_path):
    write_orders(tmp_path / "tidy.csv", 500)
    write_orders(tmp_path / "untidy.csv", 500, untidy=True)
    write_orders(tmp_path / "book.xlsx", 500)
    header, *rows = (tmp_path / "tidy.csv").read_bytes().splitlines()
    random.Random(0).shuffle(rows)
    (tmp_path / "shuffled.csv").write_bytes(b"\n".join([header, *rows]))
    tracks = []
    for path in list(tmp_path.iterdir()):
        shop, summary = import_orders(path, customer="Customer", slots=list(MENU), time="Time")
        assert summary.orders == sum(row.split(b",")[1] != b"" for row in rows)
        shop.save(path.with_suffix(".json"))
        tracks.append(path.with_suffix(".json").read_bytes())
    assert tracks == tracks[:1] * 4


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_orders_of_one_day_keep_the_files_order(read, step):
    rows = ["2025-01-01,a,Tea,Oat", "2025-01-01,a,Chai,Oat", "2025-01-01,a,Tea,Soy"]
    shop, summary = read(export(*[*rows, "2025-01-02,b,Tea,Oat"][::step]))
    orders = [",".join(order.values()) for order in shop.customer("a")["orders"]]
    assert orders == ["Tea,Oat", "Chai,Oat", "Tea,Soy"]
    assert "previous one: 2" in summary.notes[0]


@pytest.mark.parametrize("crowd", [["Guest"], ["9999"] * 50])
def test_an_id_that_may_be_no_one_is_pointed_out_and_can_be_left_out(read, crowd):
    content = visits([*"abcabd", *crowd])
    shop, summary = read(content)
    assert crowd[0] in shop.customers
    assert [f"--anonymous='{crowd[0]}'" in note for note in summary.notes] == [True]
    shop, summary = read(content, anonymous=crowd[0].lower())
    assert (shop.customers, summary.left_out) == ([*"abcd"], {"without a customer": len(crowd)})


def test_ids_can_be_told_apart_by_letter_case(read):
    shop, summary = read(visits(["aB", "Ab"]), exact_ids=True)
    assert shop.customers == ["aB", "Ab"]
    assert "No customer comes twice" in summary.notes[0]


def test_a_column_of_ever_new_values_is_no_slot(read):
    notes = [f"note {number % 38}" for number in range(40)]
    with pytest.raises(InputError, match=r"'Drink' cannot be a slot: .* 38 different values in 40"):
        read(visits("ab" * 20, notes))
    assert len(read(visits("ab" * 40, notes * 2))[0].menu["Drink"]) == 38


@pytest.mark.parametrize(
    ("ids", "options", "message"),
    [
        ("aa", {}, "one customer"),
        ("abc", {"sources": 3}, "--sources must be a whole number from 1 to 2"),
        ("ab", {"slots": []}, "--slot must be"),
        ("ab", {"slots": ["Drink", "drink"]}, "given twice"),
        ("ab", {"slots": ["Customer"]}, "given twice"),
        ("ab", {"customer": " "}, "a column's name"),
    ],
)
def test_refusals(read, ids, options, message):
    with pytest.raises(InputError, match=message):
        read(visits(ids), **options)


def test_a_saved_shop_is_the_same_shop(read, tmp_path):
    shop, _ = read(visits("abab", ["Tea", "茶", "=1+1", "<b>"]), context=True, synthetic=True)
    shop.save(tmp_path / "shop.json")
    loaded = Shop.load(tmp_path / "shop.json")
    assert loaded.track.settings == shop.track.settings
    assert (loaded.track.rules, loaded.track.population.synthetic) == ({"context": True}, True)
    assert [order["Drink"] for order in loaded.customer("b")["orders"]] == ["茶", "<b>"]


@pytest.mark.slow
def test_the_benchmark_measures_each_kind_of_file():
    rows = list(measure_imports(1000))
    assert [(row["rows"], row["customers"]) for row in rows] == [(1000, 50)] * 3
    assert all(row["cpu_seconds"] > 0 and row["peak_mb"] > row["file_mb"] for row in rows)
