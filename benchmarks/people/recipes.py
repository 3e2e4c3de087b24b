"""From a record's files to a track. The choices are the people's; the slots and bands are ours.

Each recipe makes a row for each visit, oldest first: the `person`, any `time`, and the slots.
"""

import hashlib
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

MIN_VISITS = 5
# A track needs times. Where a record has only an order, every visit gets this one.
UNDATED = pd.Timestamp("2000-01-01 12:00")

_BRANDS = {
    "Pk": "Parkay",
    "BB": "Blue Bonnet",
    "Fl": "Fleischmann's",
    "Hse": "house brand",
    "Gen": "generic",
    "Imp": "Imperial",
    "SS": "Shed Spread",
}


def canteen(folder: Path) -> dict[str, Any]:
    receipt = ["register_id", "sheet_id", "trans_id"]
    lines = _read(folder / "dish_choices.rds").sort_values(["eday", *receipt, "trans_pos"])
    lines["side"] = lines["dish"] == "Side dish"
    lines["side"] = lines.groupby(receipt)["side"].transform("any")
    meaty = pd.read_csv(folder / "dish_plan.csv").groupby("dish")["mtfsh"].first()
    days = _read(folder / "tment_data.rds").set_index("eday")["cday"]
    mains = lines[lines["dish"].isin(meaty.index)].drop_duplicates(["pcard_id", "eday"])
    return _track_tables(
        {
            "person": mains["pcard_id"],
            "time": pd.to_datetime(mains["eday"].map(days), unit="D"),
            "counter": mains["counter"] + " counter",
            "dish": mains["dish"].map(meaty).map({True: "meat or fish", False: "vegetarian"}),
            "portion": _bands(mains["weight"], [300, 450], "g"),
            "side": mains["side"].map({True: "with a side dish", False: "main dish only"}),
        }
    )


def charging(folder: Path) -> dict[str, Any]:
    charges = _read(folder / "california_ev_sessions.rda").dropna(subset="UserID")
    charges = charges.sort_values("ConnectionStartDateTime", kind="stable")
    starts = pd.to_datetime(charges["ConnectionStartDateTime"], unit="s", utc=True)
    return _track_tables(
        {
            "person": charges["UserID"],
            "time": starts.dt.tz_convert("America/Los_Angeles").dt.tz_localize(None),
            "row": "row " + charges["ChargingStation"].str.split("-").str[2],
            "energy": _bands(charges["Energy"], [7, 14, 25], "kWh"),
            "stay": _bands(charges["ConnectionHours"], [4, 8], "hours"),
        }
    )


def margarine(folder: Path) -> dict[str, Any]:
    purchases = _read(folder / "margarine.rda")["choicePrice"]
    # A choice counts along the columns of prices, which are named like PBB_Stk.
    products = dict(enumerate(purchases.columns.drop(["hhid", "choice"]), 1))
    chosen = purchases["choice"].map(products).str.extract("P(?P<brand>.+)_(?P<pack>.+)")
    return _track_tables(
        {
            "person": purchases["hhid"],
            "brand": chosen["brand"].map(_BRANDS),
            "pack": chosen["pack"].map({"Stk": "stick", "Tub": "tub"}),
        }
    )


def travel(folder: Path) -> dict[str, Any]:
    trips = _read(folder / "MAEDtravel.rda").sort_values("WeID")
    modes = {1: "walking", 2: "bicycle", 3: "car", 4: "public transport"}
    purposes = {"work": "work", "leis": "leisure", "oth": "other purpose"}
    return _track_tables(
        {
            "person": trips["PeID"],
            "mode": trips["choice"].map(modes),
            "purpose": trips[list(purposes)].idxmax(axis="columns").map(purposes),
            "distance": _bands(trips["dist"], [1, 5, 20], "km"),
        }
    )


def _track_tables(columns: dict[str, Any]) -> dict[str, Any]:
    """The `menu` and the `population`. People are numbered by first visit, and lose their ids."""
    visits = pd.DataFrame(columns)
    visits = visits[visits.groupby("person")["person"].transform("size") >= MIN_VISITS]
    first_visits = visits.drop_duplicates("person")
    if "time" in visits:
        # Within a day, the canteen's rows are sorted by counter. Row order would split by taste.
        hashes = [hashlib.sha256(str(id).encode()).hexdigest() for id in first_visits["person"]]
        first_visits = first_visits.assign(hash=hashes).sort_values(["time", "hash"])
    else:
        visits = visits.assign(time=UNDATED)
    ids = pd.Index(first_visits["person"])
    people = ids.get_indexer(pd.Index(visits["person"]))
    visits = visits.iloc[np.argsort(people, kind="stable")]
    slots = {
        slot: pd.factorize(visits[slot], sort=True)
        for slot in visits.columns.drop(["person", "time"])
    }
    return {
        "menu": {slot: values.tolist() for slot, (_, values) in slots.items()},
        "population": {
            "type": "history",
            "sources": len(ids) // 2,
            "customers": [str(number) for number in range(1, len(ids) + 1)],
            "visits": np.bincount(people).tolist(),
            "times": visits["time"].to_numpy("M8[s]").astype(str).tolist(),
            "orders": {slot: places.tolist() for slot, (places, _) in slots.items()},
        },
    }


def _read(path: Path) -> Any:
    """The one object of an R data file. Dates and times come as their numbers."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        return rdata.read_rds(path) if path.suffix == ".rds" else rdata.read_rda(path)[path.stem]


def _bands(amounts: "pd.Series[float]", limits: list[int], unit: str) -> "pd.Series[Any]":
    spans = [f"{low} to {high}" for low, high in pairwise(limits)]
    labels = [f"{span} {unit}" for span in (f"up to {limits[0]}", *spans, f"over {limits[-1]}")]
    return pd.cut(amounts, [-np.inf, *limits, np.inf], labels=labels)
