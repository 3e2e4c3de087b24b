"""From the studies' tables to speakers, as `Tangrams-v0` takes them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from dialogym.benchmarks.tangrams.tracks import BOYCE, HAWKINS

MIN_TRIALS = 60


def read_speakers(folder: Path) -> list[dict[str, Any]]:
    """Every speaker with enough usable trials, by study and then by id."""
    # In Boyce's study the flag `exclude` is wrong: it marks complete games.
    hawkins = _speakers(folder / HAWKINS, "Hawkins et al.", trust_exclusions=True)
    boyce = _speakers(folder / BOYCE, "Boyce et al.", trust_exclusions=False)
    return [*hawkins, *boyce]


def _speakers(study: Path, label: str, trust_exclusions: bool) -> Iterator[dict[str, Any]]:
    trials, messages, choices = (
        pd.read_csv(study / f"{table}.csv", dtype=str, keep_default_na=False)
        for table in ("trials", "messages", "choices")
    )
    if trust_exclusions:
        trials = trials[trials["exclude"] != "TRUE"]
    relevant = (messages["role"] == "describer") & (messages["message_irrelevant"] != "TRUE")
    messages = messages[relevant].astype({"message_number": int}).sort_values("message_number")
    choices = choices[choices["choice_id"] != "timed_out"]
    trials = (
        trials.astype({"describer": int, "trial_num": int})
        .rename(columns={"target": "figure"})
        .merge(messages.groupby("trial_id")["text"].agg(list).rename("messages"), on="trial_id")
        .merge(choices.groupby("trial_id")["choice_id"].agg(list).rename("picks"), on="trial_id")
        .sort_values("trial_num")
    )
    for _, spoken in trials.groupby("describer"):
        if len(spoken) >= MIN_TRIALS:
            usable = spoken[["figure", "messages", "picks"]].to_dict("records")
            yield {"label": label, "trials": usable}
