import shlex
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
    [row] = run(
        "--slot", "Drink", "--month-first", "--as-is", "--json", "--out", "new/cafe.json"
    ).rows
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


def test_a_doubt_stops_the_import_and_the_corrected_command_works(cli, run):
    Path("orders.csv").write_text(ORDERS.replace("None", ""))
    Path("more orders.csv").write_text("Time,Customer,Drink,Milk\n05/02/2025,cat,Tea,Soy")
    options = "more orders.csv", "--slot", "Drink", "Milk", "--month-first", "--out", "a b.json"
    status, out, err = cli(*COMMAND[:2], *options, *COMMAND[2:], "--context", "--json")
    assert (status, out, Path("a b.json").exists()) == (2, "", False)
    [row] = cli(*shlex.split(err.splitlines()[-1])[1:]).rows
    assert (row["orders"], row["last"][:10], row["warnings"]) == (4, "2025-05-02", [])
    assert Shop.load("a b.json").menu["Milk"] == ["none", "Oat", "Soy"]
    assert "WARNING: 2 of 4 rows" in run("--slot", "Drink", "Milk", "--day-first", "--as-is").out


@pytest.mark.parametrize("rewards", ["turn", "turn=much", "turn=1,turn=2", ""])
def test_rewards_are_names_and_numbers(run, rewards):
    status, _, err = run("--slot", "Drink", "--day-first", "--rewards", rewards)
    assert (status, "--rewards must be NAME=NUMBER" in err) == (2, True)


def test_rewards_become_a_rule_of_the_track(run):
    slots = "--slot", "Drink", "--day-first", "--as-is"
    status, _, err = run(*slots, "--rewards", "tip=1")
    assert (status, "stated" in err) == (2, True)
    assert run(*slots, "--rewards", "stated=-0.1, right=0").status == 0
    assert Shop.load("shop.json").track.rules == {"rewards": {"stated": -0.1, "right": 0}}
    assert run(*slots, "--rewards", "paper").status == 0
    assert Shop.load("shop.json").track.rules == {}
