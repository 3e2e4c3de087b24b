from pathlib import Path

import pytest

from dialogym.benchmarks.shop import Shop

ORDERS = """Time,Customer,Drink,Milk
01/02/2025,ann,[red]Tea,Oat
02/02/2025,Guest,Latte,Oat
03/02/2025,bob,Latte,None
04/02/2025,bob,latte,None
"""
COMMAND = ("import-orders", "orders.csv", "--customer", "Customer", "--time", "Time")


@pytest.fixture
def run(cli):
    Path("orders.csv").write_text(ORDERS)
    return lambda *more: cli(*COMMAND, *more)


def test_it_says_what_it_did_and_writes_a_track(run):
    status, out, _ = run("--slot", "Drink", "Milk", "--day-first", "--anonymous", "Guest")
    assert status == 0
    assert "Read 4 rows: 3 orders of 2 customers, from 2025-02-01 to 2025-02-04." in out
    assert "Left out: 1 without a customer." in out
    assert "dialogym bench shop.json" in out
    assert Shop.load("shop.json").menu == {"Drink": ["[red]Tea", "Latte"], "Milk": ["None", "Oat"]}


def test_json(run):
    [row] = run("--slot", "Drink", "--month-first", "--json", "--out", "new/cafe.json").rows
    assert (row["orders"], row["last"]) == (4, "2025-04-02T00:00:00")
    assert row["merged"] == {"Drink": {"Latte": ["latte"]}}
    assert Shop.load(row["out"]).track.name == "cafe"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--slot", "Drink"], "--day-first or --month-first"),
        (["--slot", "Size"], "'Time', 'Customer', 'Drink', 'Milk'"),
        (["--slot", "Drink", "--day-first", "--out", "orders.csv"], "named like shop.json"),
    ],
)
def test_a_mistake_exits_2_and_loses_nothing(run, more, message):
    Path("shop.json").write_text("as it was")
    status, out, err = run(*more)
    assert (status, out) == (2, "")
    assert message in err
    assert (Path("shop.json").read_text(), Path("orders.csv").read_text()) == ("as it was", ORDERS)
