import gymnasium as gym
import pandas as pd
import pytest

from dialogym import InputError, Session, bench, check, language_method, load_track, write_report
from dialogym.benchmarks.tangrams.reading import read_speakers
from dialogym.benchmarks.tangrams.tracks import BOYCE, HAWKINS


def scores(track, methods, **arguments):
    rows = bench([track], methods, **arguments).rows()
    assert [row["error"] for row in rows if "error" in row] == []
    return {row["method"]: row["score"] for row in rows}


def test_recall_learns_the_speaker_and_not_the_figures(invented_track):
    methods = ["recall", "recall,history=stranger", "recall,asks=false"]
    score = scores(invented_track(), methods)
    assert score["listeners"] == pytest.approx(0.9, abs=0.07)
    assert score["common-words"] > 0.35  # Chance is 1 in 12.
    assert score["recall"] > score["common-words"] + 0.15
    assert score["recall"] > score["recall,history=stranger"] + 0.15
    assert score["recall"] > score["recall,asks=false"] + 0.04


def test_forgetting_loses_the_gain(invented_track):
    track = invented_track()
    remembering = bench([track], ["recall"]).runs[0].mean()
    forgetting = bench([track], ["recall"], forget=True).runs[0].mean()
    assert remembering > forgetting + 0.15


@pytest.mark.slow
def test_encoder_learns_the_speaker(invented_track):
    score = scores(invented_track(), ["encoder"])
    assert score["encoder"] > score["common-words"] + 0.15


def test_recall_passes_check(invented_track):
    findings = check("recall", [invented_track(speakers=8, repetitions=2)])
    assert {finding.verdict for finding in findings} == {"kept"}


def test_replicates_interleave_differently_and_tuning_quotes_no_target(invented_track):
    track = invented_track(speakers=8, quoted=3)
    first, second = (track.split(0, replicate).targets[0].given for replicate in range(2))
    assert first != second
    assert sorted(map(str, first["trials"])) == sorted(map(str, second["trials"]))
    for seed in (0, 1000):
        split = track.split(seed)
        quoted = {text for texts in split.rules["examples"].values() for text in texts}
        spoken = {" ".join(t["messages"]) for user in split.targets for t in user.given["trials"]}
        assert len(quoted) >= 24
        assert not quoted & spoken


@pytest.mark.parametrize("memory", ["conversation", "transcripts", "retrieval", "summary", "none"])
def test_a_language_model_plays_and_its_memory_holds_the_answers(invented_track, memory):
    prompts = []

    def model(messages):
        prompts.append(" ".join(message["content"] for message in messages))
        return "B"

    track = invented_track(speakers=4, repetitions=1, quoted=1, targets=1)
    assert scores(track, [language_method(model, memory=memory)])["model"] == pytest.approx(1 / 12)
    assert "Other speakers have described" in prompts[0]
    assert "it was" not in prompts[0].rpartition("which figure it was")[2]
    assert any("No, it was" in prompt for prompt in prompts) == (memory != "none")


def test_a_session_and_a_training_episode_hold_all_of_a_speakers_trials(invented_track):
    track = invented_track(speakers=4, repetitions=2)
    session = Session(track, seed=1, tools=True)
    assert [tool["function"]["name"] for tool in session.tools] == ["pick", "ask_for_more"]
    while not session.done:
        session.step('{"name": "pick", "arguments": {"figure": "D"}}')
    assert session.reward == 2
    env = gym.make("dialogym:Track-v0", track=track)
    env.reset(seed=1)
    steps = [env.step(3) for _ in range(24)]
    assert sum(step[1] for step in steps) == 2
    assert [step[2] or step[3] for step in steps] == [False] * 23 + [True]


def test_results_and_the_report_hold_no_words(invented_track, tmp_path):
    track = invented_track(speakers=4, repetitions=2, quoted=1)
    write_report(bench([track], ["random"], out=tmp_path).runs, tmp_path)
    assert list(tmp_path.glob("plots/*by-repetition.png"))
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    trials = (trial for speaker in track.population.speakers for trial in speaker["trials"])
    assert not any(trial["messages"][-1].encode() in stored for trial in trials)


def write_study(folder, speakers):
    """Each speaker has 62 trials. The first has no usable message, and the second no pick."""
    trials, messages, choices = [], [], []
    for speaker, excluded in speakers.items():
        for number in range(62):
            key = len(trials)
            trials.append([key, speaker, number, "ABCDEFGHIJKL"[number % 12], excluded])
            messages += [
                [key, "describer", 10, "NA" if number else "TRUE", "NA"],
                [key, "matcher", 3, "FALSE", "which one?"],
                [key, "describer", 2, "FALSE" if number else "TRUE", f"{speaker} {number}"],
                [key, "describer", 1, "TRUE", "hello"],
            ]
            choices += [[key, "timed_out"], [key, "timed_out" if number == 1 else "B"]]
    folder.mkdir()
    for name, rows, header in [
        ("trials", trials, "trial_id describer trial_num target exclude"),
        ("messages", messages, "trial_id role message_number message_irrelevant text"),
        ("choices", choices, "trial_id choice_id"),
    ]:
        pd.DataFrame(rows[::-1], columns=header.split()).to_csv(folder / f"{name}.csv", index=False)


def test_the_studies_tables_become_speakers(tmp_path):
    write_study(tmp_path / HAWKINS, {10: "NA", 9: "NA", 3: "TRUE"})
    write_study(tmp_path / BOYCE, {1: "TRUE"})
    speakers = read_speakers(tmp_path)
    assert [len(speaker["trials"]) for speaker in speakers] == [60] * 3
    assert [speaker["trials"][0] for speaker in speakers] == [
        {"figure": "C", "messages": [f"{speaker} 2", "NA"], "picks": ["B"]}
        for speaker in (9, 10, 1)
    ]


def test_missing_records_say_where_to_get_them(monkeypatch, tmp_path):
    monkeypatch.setattr("dialogym.benchmarks.people.dataset.user_cache_path", tmp_path.joinpath)
    with pytest.raises(InputError, match=r"refbank-import.*messages\.csv"):
        load_track("tangrams")
