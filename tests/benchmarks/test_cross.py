import matplotlib.image
import pytest

# From a separate implementation of the same rules, over 20 runs.
DIAGONAL = {"pu1": 1.23, "pu2": 1.24, "pu3": 1.24, "pu4": 1.0, "pu5": 1.17, "pu6": 1.3, "pu7": 0.66}


def scores(run):
    assert run.status == 0
    assert all(row["synthetic"] for row in run.rows)
    return {(row["user"], row["system"]): row["score"] for row in run.rows}


def test_table_2(cli):
    table = scores(cli("cross", "handcrafted", "--json"))
    assert {user: table[user, user] for user in DIAGONAL} == pytest.approx(DIAGONAL, abs=0.03)
    assert all(score < table[user, user] + 0.03 for (user, _), score in table.items())
    assert table["pu5", "pu6"] < 0.9


def test_harsh_users(cli):
    table = scores(cli("cross", "handcrafted", "--harsh", "--seeds", 3, "--json"))
    assert [table[user, user] for user in ("pu1", "pu2")] == pytest.approx([0.79, 0.8], abs=0.03)


def test_table_3_and_the_plot_of_policies(cli):
    run = cli("cross", "knn", "--seeds", 1, "--plot", "policies.png")
    assert "Synthetic" in run.out
    assert "vs merwan-like" in run.out
    assert matplotlib.image.imread("policies.png")[..., :3].std(axis=2).max() > 0.2


@pytest.mark.parametrize("arguments", [["people"], ["knn", "--harsh"], ["knn", "--plot", "a.doc"]])
def test_mistakes_exit_2(cli, arguments):
    run = cli("cross", *arguments)
    assert (run.status, run.out) == (2, "")
    assert run.err.startswith("Error: ")
