"""Recorded people in a game from outside dialogym, entered through the public calls."""

import gzip
import hashlib
import json

import gymnasium as gym
import pytest

from dialogym import (
    Dataset,
    Game,
    InputError,
    Population,
    RecordedPeople,
    bench,
    load_track,
    make_track,
    register_game,
    register_track,
    write_report,
)
from dialogym.benchmarks.people import dataset
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.envs.games import GAMES

DIARIES = [[f"secret-{person}-{day}" for day in range(2 + person % 3)] for person in range(12)]


class Diary(gym.Env):
    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, examples=()):
        self.day = -1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day += 1
        self.entry = options["user"][self.day]  # This raises past the end of the record.
        return 0, {"text": self.entry}

    def step(self, action):
        right = bool(action == self.day % 2)
        return 0, float(right), True, False, {"is_success": right, "text": self.entry}


class Writers(RecordedPeople):
    diaries: list[list[str]]

    def people(self):
        return self.diaries[::2], self.diaries[1::2]

    def dialogues(self, users):
        return [len(diary) for diary in users]

    def arrange(self, user, rng):
        return rng.permutation(user).tolist()

    def rules(self, sources):
        return {"examples": [min(diary) for diary in sources]}


class Bare(Population):
    replayed = True
    diaries: list[list[str]]

    def counts(self):
        return {"sources": 6, "targets": 6}

    def draw(self, seeds, sources, targets, menu):
        return self.diaries[:sources], self.diaries[6 : 6 + targets]

    def dialogues(self, users):
        return [len(diary) for diary in users]


def read_diaries(folder):
    return json.loads((folder / "study/diaries.json").read_text())


@pytest.fixture(autouse=True)
def diaries(tmp_path, monkeypatch):
    """Registers the game and the track `diaries`, and returns the data's file."""
    for table in (GAMES, TRACKS):
        monkeypatch.setattr(table, "_entries", dict(table._entries))
    monkeypatch.setitem(gym.registry, "Diary-v0", gym.envs.registration.EnvSpec("Diary-v0", Diary))
    monkeypatch.setattr(dataset, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setenv("DIALOGYM_DATA", str(tmp_path / "data"))
    file = tmp_path / "data/diaries/study/diaries.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(DIARIES))
    checksums = {"study/diaries.json": hashlib.sha256(file.read_bytes()).hexdigest()}
    data = Dataset("diaries", "http://unused.invalid", checksums, "Ann Author", "CC BY-NC")

    def content():
        writers = Writers(diaries=data.read(read_diaries))
        return {"credit": data.credit, "licence": data.licence, "population": writers}

    register_game(Game("diary", "Diary-v0"))
    register_track("diaries", content, game="diary", description="Twelve diaries")
    return file


def test_the_files_are_read_once_and_credited_each_time(diaries, caplog):
    first = load_track("diaries")
    diaries.unlink()
    assert load_track("diaries").settings == first.settings
    assert (first.description, first.synthetic) == ("Twelve diaries", False)
    assert caplog.text.count("Ann Author. Licence: CC BY-NC") == 2


def test_rules_come_from_the_sources_of_the_split_and_are_not_stored():
    track = load_track("diaries")
    assert track.split(0).rules["examples"] == [diary[0] for diary in DIARIES[::2]]
    assert track.split(1000).rules["examples"] == [diary[0] for diary in DIARIES[::4]]
    assert "secret" not in json.dumps(track.settings)


def test_each_replicate_arranges_a_person_whatever_the_number_of_targets():
    track = load_track("diaries")
    assert track.split(0, 0, targets=3).targets == track.split(0, 0).targets[:3]
    assert track.split(0, 1).targets != track.split(0, 0).targets


@pytest.mark.parametrize("bare", [False, True])
def test_it_runs_and_reports_without_storing_a_word(tmp_path, bare):
    content = {"name": "bare", "game": "diary", "population": Bare(diaries=DIARIES)}
    track, out = make_track(content) if bare else "diaries", tmp_path / "out"
    results = bench([track], ["random"], seeds=1, jobs=1, out=out)
    (row,) = results.rows()
    assert row["low"] < row["score"] < row["high"]  # One seed has an interval, over the people.
    write_report(results.runs, out)
    assert bare or "Ann Author" in (out / "report.html").read_text()
    assert not [path for path in out.rglob("*.*") if b"secret" in unpacked(path)]


def unpacked(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def test_an_unfinished_population_is_told_what_it_lacks():
    class Unfinished(Population):
        replayed = True

    for population, lacking in [(Unfinished(), "counts"), (RecordedPeople(), "people")]:
        with pytest.raises(InputError, match=f"needs a method {lacking}"):
            make_track({"name": "mine", "game": "diary", "population": population})
