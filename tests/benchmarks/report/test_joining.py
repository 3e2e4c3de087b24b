import pytest

from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.store import Store


@pytest.fixture
def folders(tmp_path, drawn):
    def store(**contents):
        for name, runs in contents.items():
            folder = Store(tmp_path / name)
            folder.announce([run.config for run in runs])
            for run in runs:
                folder.save(run)
        return list(contents)

    return store


def test_folders_are_joined_and_a_shared_unit_counts_once(cli, folders, invented, tmp_path):
    a = invented("popular", [1, 1.2]) + invented("mine", [1.5, 1.6])
    b = invented("popular", [1, 1.2, 1.4], code="other") + invented("yours", [1.1])
    run = cli("report", *folders(a=a, b=b), "--json")
    assert run.status == 0
    assert {row["method"]: row["seeds"] for row in run.rows} == {
        "mine": 2,
        "popular": 3,
        "yours": 1,
    }
    assert "yours" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")


def test_one_folder_gets_the_report_itself_unless_told(cli, folders, invented, tmp_path):
    folders(a=invented("m", [1, 2]) + invented("n", [1, 1]))
    assert "1.500" in cli("report", "a").out
    assert (tmp_path / "a" / "report.html").exists()
    assert cli("report", "a", "--out", "b", "--against", "n", "--json").rows[0]["difference"] == 0.5
    assert (tmp_path / "b" / "report.md").exists()
    run = cli("report", "a", "--json", "--plot-format", "svg", "--method", "n")
    assert [row["method"] for row in run.rows] == ["n"]
    assert (tmp_path / "a" / "plots" / "coffee-a-curves.svg").exists()


@pytest.mark.parametrize(
    ("method", "scores", "changes", "named"),
    [
        ("m", [1], {"settings": {"clusters": 3}}, "clusters is not set in a but 3 in b"),
        ("m", [2], {"code": "new"}, "other figures in a than in b: its code is 'c0de' and 'new'"),
        ("m", [2], {"versions": {"numpy": "1.0"}}, "numpy is '9.9' and '1.0'"),
        ("m", [2], {}, "does not depend on its seed alone"),
    ],
)
def test_differences_are_refused_by_name(
    cli, folders, invented, tmp_path, method, scores, changes, named
):
    run = cli("report", *folders(a=invented("m", [1]), b=invented(method, scores, **changes)))
    assert (run.status, run.out) == (2, "")
    assert named in run.err
    assert not (tmp_path / "report").exists()


def test_seeds_of_other_code_are_not_averaged_without_proof_of_sameness(cli, folders, invented):
    run = cli("report", *folders(a=invented("m", [1]), b=invented("m", [1, 2], code="new")[1:]))
    assert run.status == 2
    assert "its code differs between a and b" in run.err


def test_a_failure_does_not_give_way_to_a_success(cli, folders, invented):
    good = invented("m", [1])
    run = cli("report", *folders(a=good, b=[Run(good[0].config, 0, error="oops")]))
    assert "it failed in b" in run.err


def test_a_folder_without_results_or_with_damage_is_named(cli, folders, invented, tmp_path):
    run = cli("report", "nowhere")
    assert run.status == 2
    assert "nowhere/index.json" in run.err
    folders(a=invented("m", [1]))
    (file,) = (tmp_path / "a").glob("*/*/0.json")
    file.write_text(file.read_text().replace("0.9", "1.9"))
    run = cli("report", "a")
    assert run.status == 2
    assert f"{file.relative_to(tmp_path)}: damaged" in run.err
