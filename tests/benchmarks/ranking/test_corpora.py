import json

import pytest

from dialogym.benchmarks.ranking import Dialogue, read_corpus, read_menu
from dialogym.benchmarks.ranking.choices import Choices, personal_words
from dialogym.errors import InputError

HELLO = {"speaker": "user", "text": "Hi"}
ANSWER = {"speaker": "agent", "text": "Latte?"}
GOOD = json.dumps({"user": "ann", "turns": [HELLO, ANSWER]})


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.jsonl"):
        text = content if isinstance(content, str) else json.dumps(content, indent=4)
        (tmp_path / name).write_bytes(text.encode())
        return read_corpus([tmp_path / name])

    return read


def test_taskmaster_is_read_whatever_its_annotations(read):
    broken = [{"name": "response", "value": '{"cut'}]
    utterances = [HELLO | {"annotations": broken}, {"speaker": "assistant", "text": "Latte?"}]
    corpus = read([{"conversation_id": "1", "utterances": utterances}], "data.json")
    assert corpus == [Dialogue(None, ("Hi", "Latte?", ""), (None,))]


def test_laps_is_read_with_its_preferences(read):
    turns = [{"role": "Assistant", "message": "Hello"}, {"role": "User", "message": "Soup"}]
    session = {"dialogue": turns, "preferences": {"dish_like": ["soup", "stew"]}}
    corpus = read([{"worker_id": "7", "topic": "recipe", "sessions": [session] * 2}], "laps.json")
    liked = (("dish_like", "soup"), ("dish_like", "stew"))
    assert corpus == [Dialogue("recipe/7", ("", "Hello", "Soup"), (None,), liked)] * 2


def test_turns_in_a_row_are_joined_and_their_rewards_added(read):
    empty = {"speaker": "USER", "text": None, "reward": 1}
    turns = [HELLO, HELLO, ANSWER | {"reward": 0.25}, ANSWER | {"reward": 0.5}, empty, ANSWER]
    (dialogue,) = read(json.dumps({"user": 12, "turns": turns}))
    assert dialogue == Dialogue("12", ("Hi Hi", "Latte? Latte?", "", "Latte?", ""), (1.75, None))


def test_a_file_as_windows_saves_it_reads_the_same(read):
    assert read(f"\ufeff{GOOD}\r\n\r\n{GOOD}\r\n") == read(f"{GOOD}\n{GOOD}")


def test_a_file_named_twice_is_read_once(cafe):
    assert read_corpus([cafe.parent, cafe]) == read_corpus([cafe]) == read_corpus(cafe)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{GOOD}\n\n{GOOD[:-4]}", "log.jsonl, line 3: not valid JSON"),
        (f"{GOOD}\n7", "line 2: the entry: must be a JSON object"),
        ('{"user": "ann"}', "line 1: turns: Field required"),
        (GOOD.replace("agent", "robot"), "line 1: turns #2 speaker: must be one of user"),
        (GOOD.replace('"Latte?"', '"", "reward": NaN'), "line 1: turns #2 reward: .*finite"),
        ([{"utterances": [HELLO]}, {"utterances": [{"text": ""}]}], "dialogue 2: .*speaker"),
        ([{"worker_id": "7", "sessions": [{}]}], "worker 1: sessions #1 dialogue"),
        (json.dumps({"turns": [HELLO] * 10_001}), "line 1: turns: .*at most 10000"),
        (json.dumps({"turns": [HELLO]}), "no dialogue in which an agent speaks"),
        ("", "no dialogue"),
    ],
    ids=range(10),
)
def test_a_malformed_file_is_named_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_wrong_menu_file_is_named(tmp_path):
    (tmp_path / "menu.json").write_text('{"drink": "latte"}')
    with pytest.raises(InputError, match=r"menu.json: .*'drink' must be a list"):
        read_menu(tmp_path / "menu.json")


def test_choices_are_found_as_whole_phrases():
    choices = Choices([("drink", "Flat White"), ("drink", "mocha"), ("size", "tall")])
    assert choices.named(["a", "tall", "flat", "white"]) == [0, 2]
    assert choices.named(["white", "flat", "mochas"]) == []


def test_the_words_that_set_users_apart_are_their_drinks(cafe):
    drinks = {"latte", "mocha", "flat", "white", "chai", "cocoa", "cortado", "espresso", "抹", "茶"}
    assert set(personal_words(read_corpus([cafe]))) == drinks
