import json
import random

import numpy as np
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
        ),
        as_is=True,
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


def test_sources_may_be_the_earlier_customers(read):
    shop, _ = read(visits("dcdbaed"), sources=2)
    assert (shop.sources, shop.targets) == (["d", "c"], ["b", "a", "e"])


def test_by_default_nothing_is_learned_from_a_scored_customer_or_a_later_order(read):
    days = np.datetime64("2025-01-01") + np.arange(300)
    rows = [f"{day},c{at % 40},{'Tea' if at < 180 else 'Chai'},Oat" for at, day in enumerate(days)]
    shop, summary = read(export(*rows))
    assert (len(shop.sources), len(shop.targets), len({*shop.sources, *shop.targets})) == (
        20,
        20,
        40,
    )
    assert "orders before 2025-05-31" in str(summary)
    split, chai = shop.track.split(0), shop.menu["Drink"].index("Chai")
    assert not any(chai in source.orders[:, 0] for source in split.sources)
    late = [
        time for id in shop.targets for time in shop.customer(id)["times"] if time > "2025-05-31"
    ]
    assert sum(len(target.orders) for target in split.targets) == len(late)
    assert sum(len(source.orders) for source in shop.track.split_for_serving().sources) == 300


@pytest.mark.parametrize("ids", ["ab", "aab", "aba", "abb", "abab", "abba", "abac", "abcb", "aabb"])
def test_a_tiny_shop_has_a_source_and_a_target(read, ids):
    shop, _ = read(visits(ids))
    assert min(len(shop.sources), len(shop.targets)) >= 1


def test_methods_play_for_low_effort_unless_the_paper_is_asked_for(read):
    assert read(visits("ab"))[0].track.rules["rewards"]["stated"] < 0
    shop, summary = read(visits("ab"), rewards="paper")
    assert (shop.track.rules, "do not try" in str(summary)) == ({}, True)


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
        tracks.append(json.loads(path.with_suffix(".json").read_bytes()) | {"made": ""})
    assert tracks == tracks[:1] * 4


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_orders_of_one_day_keep_the_files_order(read, step):
    rows = ["2025-01-01,a,Tea,Oat", "2025-01-01,a,Chai,Oat", "2025-01-01,a,Tea,Soy"]
    shop, _ = read(export(*[*rows, "2025-01-02,b,Tea,Oat"][::step]), row_per_visit=True)
    orders = [",".join(order.values()) for order in shop.customer("a")["orders"]]
    assert orders == ["Tea,Oat", "Chai,Oat", "Tea,Soy"]


@pytest.mark.parametrize(
    ("id", "times"),
    [
        ("Guest", ["2025-01-01"]),
        ("9999", [f"{2030 + year}-01-01" for year in range(50)]),
        ("Tresen", [f"2025-01-0{day} {hour}:00" for day in (1, 2) for hour in range(10, 20)]),
    ],
)
def test_a_likely_walk_in_id_stops_the_import(read, id, times):
    content = "\n".join([visits("abcabd"), *(f"{time},{id},Tea,Oat" for time in times)])
    with pytest.raises(InputError, match=f"--anonymous {id}\n.*--as-is"):
        read(content)
    shop, summary = read(content, as_is=True)
    assert (id in shop.customers, len(summary.warnings)) == (True, 1)
    shop, summary = read(content, anonymous=id.lower())
    assert (sorted(shop.customers), summary.left_out) == (
        [*"abcd"],
        {"without a customer": len(times)},
    )


def test_cash_sales_a_very_frequent_regular_and_the_id_0_do_not_stop_it(read):
    days = np.datetime64("2025-01-01") + np.arange(100)
    rows = [f"{day},ann,Tea,Oat" for day in [*days, *days]] + [f"{day},,Tea,Oat" for day in days]
    _, summary = read("\n".join([visits("0123456" * 2), *rows]))
    assert (summary.orders, summary.warnings) == (214, [])


def test_ids_can_be_told_apart_by_letter_case(read):
    shop, summary = read(visits(["aB", "Ab"]), exact_ids=True)
    assert shop.customers == ["aB", "Ab"]
    assert "No customer comes twice" in summary.notes[-1]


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
    assert (loaded.track.rules["context"], loaded.track.synthetic) == (True, True)
    assert loaded.track.made == shop.track.made != ""
    assert [order["Drink"] for order in loaded.customer("b")["orders"]] == ["茶", "<b>"]


@pytest.mark.slow
def test_the_benchmark_measures_each_kind_of_file():
    rows = list(measure_imports(1000))
    assert [(row["rows"], row["customers"]) for row in rows] == [(1000, 50)] * 3
    assert all(row["cpu_seconds"] > 0 and row["peak_mb"] > row["file_mb"] for row in rows)
