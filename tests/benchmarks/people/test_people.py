"""Invented people, in the formats of the public records, served on loopback."""

import dataclasses
import hashlib
import shutil
import socket
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
import rdata

from dialogym import load_track
from dialogym.benchmarks.people import dataset
from dialogym.benchmarks.people.records import RECORDS
from dialogym.benchmarks.shop import Shop
from dialogym.errors import InputError, MissingExtra

MONDAY = 19_303  # 7 November 2022


def write_canteen(folder):
    lines = []
    for day in range(1, 6):
        lines += [
            (day, "red", 900, 2, 1, day, 1, "Stew", 500.0),  # A later register: not the first.
            (day, "red", 900, 2, 1, day, 2, "Side dish", 90.0),
            (day, "yellow", 900, 1, 1, day, 2, "Stew", 301.0),
            (day, "yellow", 900, 1, 1, day, 1, "Tofu", 300.0),
            (day, "red", 100, 1, 2, day, 1, "Side dish", 90.0),
            (day, "red", 100, 1, 2, day, 2, "Stew", 450.0 + day // 5),
            (day, "red", 500, 1, 3, day, 1, "Tofu" if day > 1 else "Side dish", 200.0),
        ]
    columns = "eday counter pcard_id register_id sheet_id trans_id trans_pos dish weight"
    rdata.write_rds(folder / "dish_choices.rds", pd.DataFrame(lines, columns=columns.split()))
    days = pd.DataFrame({"eday": range(1, 6), "cday": range(MONDAY, MONDAY + 5)})
    rdata.write_rds(folder / "tment_data.rds", days)
    (folder / "dish_plan.csv").write_text("eday,dish,mtfsh\n1,Stew,TRUE\n1,Tofu,FALSE\n")


def write_charging(folder):
    charges = {
        "UserID": pd.array(["07", "03", None] * 5, "string"),
        "ConnectionStartDateTime": [86_400.0 * MONDAY - 3600 * hours for hours in range(15)],
        "ChargingStation": ["1-1-11-5", "1-1-22-5", "1-1-33-5"] * 5,
        "Energy": [7.0, 25.5, 1.0] * 5,
        "ConnectionHours": [8.0, 8.5, 1.0] * 5,
    }
    name = "california_ev_sessions"
    rdata.write_rda(folder / f"{name}.rda", {name: pd.DataFrame(charges)})


def write_margarine(folder):
    purchases = {"hhid": [8] * 5 + [4] * 5, "choice": [1.0, 1, 1, 1, 2, 3, 3, 3, 3, 3]}
    prices = dict.fromkeys(["PBB_Stk", "PSS_Tub", "PHse_Tub"], 0.5)
    content = {"margarine": {"choicePrice": pd.DataFrame(purchases | prices)}}
    rdata.write_rda(folder / "margarine.rda", content)


def write_travel(folder):
    trips = [(1, 50 - n, 3.0, 20.0 + n, -1, -1, 1) for n in range(5)]
    trips += [(2, n, 1.0 + n % 2, 1.0, n % 2, 1 - n % 2, 0) for n in range(5)]
    columns = ["PeID", "WeID", "choice", "dist", "leis", "work", "oth"]
    rdata.write_rda(folder / "MAEDtravel.rda", {"MAEDtravel": pd.DataFrame(trips, columns=columns)})


def move(monkeypatch, name, **changes):
    moved = dataclasses.replace(RECORDS[name].dataset, **changes)
    monkeypatch.setitem(RECORDS, name, RECORDS[name]._replace(dataset=moved))


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    """Stands in for every record's host, and lists what was asked of it."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "host")) as server:
        for name, record in RECORDS.items():
            (folder := tmp_path / "host" / record.dataset.folder).mkdir(parents=True)
            # Where pyarrow is installed pandas uses its strings, which rdata cannot write.
            with pd.option_context("mode.string_storage", "python"):
                globals()[f"write_{record.dataset.folder}"](folder)
            sums = {
                file: hashlib.sha256((folder / file).read_bytes()).hexdigest()
                for file in record.dataset.checksums
            }
            url = f"http://127.0.0.1:{server.server_port}/{record.dataset.folder}"
            move(monkeypatch, name, url=url, checksums=sums)
        monkeypatch.setattr(dataset, "user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.delenv("DIALOGYM_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield asked
        server.shutdown()


def visits(name):
    shop = Shop(load_track(name))
    assert (shop.sources, shop.targets) == (["1"], ["2"])
    people = [shop.customer(id) for id in shop.customers]
    orders = [[", ".join(order.values()) for order in person["orders"]] for person in people]
    return *orders, people[0]["times"]


def test_a_lunch_is_the_first_main_dish_of_a_day():
    # Both first came on Monday. The hash of the id decides, and not who has the first row.
    second, first, times = visits("people-canteen")
    assert first == ["yellow counter, vegetarian, up to 300 g, main dish only"] * 5
    assert second[3:] == [
        "red counter, meat or fish, 300 to 450 g, with a side dish",
        "red counter, meat or fish, over 450 g, with a side dish",
    ]
    assert times == [f"2022-11-{day:02}T00:00:00" for day in range(7, 12)]


def test_charges_are_on_the_clock_of_california():
    first, second, times = visits("people-charging")
    assert first == ["row 22, over 25 kWh, over 8 hours"] * 5
    assert second == ["row 11, up to 7 kWh, 4 to 8 hours"] * 5
    assert times[-1] == "2022-11-06T15:00:00"


def test_purchases_keep_the_order_of_their_rows():
    first, second, _ = visits("people-margarine")
    assert first == ["Blue Bonnet, stick"] * 4 + ["Shed Spread, tub"]
    assert second == ["house brand, tub"] * 5


def test_trips_go_by_their_numbers():
    first, second, _ = visits("people-travel")
    assert first[:2] == ["walking, work, up to 1 km", "bicycle, leisure, up to 1 km"]
    assert second == ["car, other purpose, over 20 km"] * 4 + ["car, other purpose, 5 to 20 km"]


def test_it_is_built_once_and_credited_each_time(host, caplog):
    first, again = load_track("people-margarine"), load_track("people-margarine")
    assert (again.settings, again.description) == (first.settings, first.description)
    assert host == ["/margarine/margarine.rda"]
    assert caplog.text.count("done once") == 1
    assert caplog.text.count("Allenby and Rossi") == caplog.text.count("GPL (>= 2)") == 2


def test_a_damaged_cache_mends_itself(tmp_path):
    first = load_track("people-margarine")
    for file in (tmp_path / "cache").rglob("*.*"):
        file.write_text("{")
    assert load_track("people-margarine").settings == first.settings


def test_own_copies_need_neither_network_nor_cache(host, tmp_path, monkeypatch):
    monkeypatch.setenv("DIALOGYM_DATA", str(tmp_path / "host"))
    (tmp_path / "cache").write_text("no folder")
    assert load_track("people-travel").targets == 1
    assert not host


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    ("harm", "cause"),
    [(lambda file: file.write_text("<html>"), "SHA-256"), (lambda file: file.unlink(), "cannot")],
)
def test_a_wrong_or_missing_file_says_what_to_put_where(tmp_path, monkeypatch, own, harm, cause):
    if own:
        monkeypatch.setenv("DIALOGYM_DATA", str(tmp_path / "host"))
    harm(tmp_path / "host/canteen/dish_plan.csv")
    with pytest.raises(InputError, match=cause) as error:
        load_track("people-canteen")
    assert f"into {tmp_path / ('host' if own else 'cache/people') / 'canteen'}:" in str(error.value)
    assert f"{RECORDS['people-canteen'].dataset.url}/tment_data.rds" in str(error.value)
    assert not list(tmp_path.glob("cache/**/dish_plan.csv"))


def test_without_a_network_the_advice_works(tmp_path, monkeypatch):
    folder = tmp_path / "cache/people/travel"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        move(monkeypatch, "people-travel", url=url)
        with pytest.raises(InputError, match="cannot fetch MAEDtravel") as error:
            load_track("people-travel")
        assert f"into {folder}:\n  {url}/MAEDtravel.rda" in str(error.value)
        shutil.copy(tmp_path / "host/travel/MAEDtravel.rda", folder)
        assert load_track("people-travel").targets == 1


def test_without_the_extra_it_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    with pytest.raises(MissingExtra, match="extra 'people'"):
        load_track("people-travel")
