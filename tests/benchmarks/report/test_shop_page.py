from dataclasses import replace

import numpy as np
import pytest

from dialogym import bench, make_track
from dialogym.cli.tables import print_results

LOW_EFFORT = {"stated": -0.1, "wrong": -0.1, "right": 0}


def shop_runs(sources, targets, rewards=LOW_EFFORT, made="", **options):
    """Runs of last-order. Each customer is a list of drinks, by their numbers."""
    customers = [*sources, *targets]
    drinks = np.concatenate(customers).tolist()
    population = {
        "type": "history",
        "sources": len(sources),
        "customers": [f"c{number}" for number in range(len(customers))],
        "visits": list(map(len, customers)),
        "times": ["2025-01-01T08:00"] * len(drinks),
        "orders": {"drink": drinks},
    }
    content = {"name": "shop", "game": "coffee", "population": population}
    content |= {"menu": {"drink": [f"secret {number}" for number in range(max(drinks) + 1)]}}
    content |= {"rules": {"rewards": rewards}} | ({"made": made} if made else {})
    return bench([make_track(content)], ["last-order"], seeds=2, **options).runs


# The sources drink the first drink, and two thirds of the targets always drink the second.
SOURCES, TARGETS = [[0] * 4] * 3, [[1] * 3, [1] * 2, [0]]


def test_a_shop_owner_is_told_what_customers_save(report, sheet, tmp_path, capsys):
    runs = shop_runs(SOURCES, TARGETS * 10)
    text = report(runs)
    # popular has 5 of 6 orders corrected, and last-order asks each of 3 customers once.
    first = text.partition("\n## shop")[0]
    assert "With last-order, customers say 40% less: a customer states or corrects 0.50" in first
    assert "against 0.83 with popular" in first
    assert "The saving begins at a customer's visit 2. That is no accident" in first
    assert "last-order suggests whatever the customer ordered last time." in first
    assert "they state or correct 1.00 values, against 0.67 with popular" in first
    assert "| Values to state or correct | 0.50 | 0.83 | clearly better |" in first
    assert "the conversation" in first
    assert "## Ranking" not in text
    rows = [row for row in sheet(tmp_path, "visits") if row["method"] == "last-order"]
    assert [int(row["dialogues"]) for row in rows] == [30, 20, 10]
    assert [float(row["saved"]) for row in rows] == pytest.approx([-0.5, 1, 1])
    assert [float(row["first_guess"]) for row in rows] == [0, 1, 1]
    print_results(runs, None, json=False)
    assert "customers say 40% less" in capsys.readouterr().out
    failing = [
        replace(run, users=run.users | {"success": [0.5] * 30}) if not run.config.role else run
        for run in runs
    ]
    assert "| last-order (fails 50%) |  |  |  |  |" in report(failing)


def test_a_few_customers_are_too_few_to_tell_even_if_they_agree(report):
    text = report(shop_runs(SOURCES, [[1] * 3] * 3))
    assert "There are too few customers to tell" in text
    assert "no accident" not in text
    assert "| Values to state or correct | 0.33 | 1.00 | no verdict |" in text


def test_a_saving_cannot_pass_100_percent(report):
    text = report(shop_runs(SOURCES, [[1] * 20] * 5 + [[0]] * 5))
    assert "and 100% (95% confidence)" in text


def test_customers_without_habits_show_no_saving(report):
    customers = np.random.default_rng(0).choice(3, (80, 6), p=[0.5, 0.25, 0.25]).tolist()
    assert "No method here shows a clear saving" in report(
        shop_runs(customers[:40], customers[40:])
    )


def test_nothing_is_said_about_saying_less_unless_methods_played_for_that(report):
    text = report(shop_runs(SOURCES, TARGETS * 10, rewards={}))
    assert "last-order has the highest score by this track's rewards" in text
    assert " less" not in text.partition("Regret")[0]


def test_the_latest_import_comes_first_and_older_ones_are_dated(report):
    newer = shop_runs(SOURCES, TARGETS * 10, made="2025-03-01T09:00:00+00:00")
    older = shop_runs(SOURCES, TARGETS, made="2025-02-01T10:30:00+00:00")
    for runs in (newer + older, older + newer):
        headings = [line for line in report(runs).splitlines() if line.startswith("## ")]
        assert headings[:2] == [
            "## The answer for shop",
            "## The answer for shop (earlier, 2025-02-01 10:30 UTC)",
        ]


def test_no_file_of_a_report_holds_a_customers_values(report, tmp_path, tmp_path_factory):
    runs = shop_runs(SOURCES, TARGETS, record=True, out=tmp_path_factory.mktemp("results"))
    assert "secret" in str(runs[0].transcripts)
    report(runs)
    assert not [path for path in tmp_path.rglob("*.*") if b"secret" in path.read_bytes()]
