import pytest

from dialogym import TextDialogue, bench, make_track
from dialogym.benchmarks.language.voices import with_voice
from dialogym.errors import InputError

BUDGETS = {"sources": 2, "source_dialogues": 2, "targets": 3, "learning": 2}
SMALL = make_track({"name": "small", "game": "coffee", "seeds": 1, "budgets": BUDGETS})
LINES = ["Nice day!", "Which drink?", "Hot or iced?", "What size?", "Where to?", "Please pay."]


class Speaks:
    action_mode = "text"

    def __init__(self, task, seed):
        assert task.action_space.contains("Hello")

    def pretrain(self, sources):
        env = TextDialogue(sources[0])
        env.reset()
        assert env.step("What size?")[1] > 0

    def new_agent(self, seed):
        return Speaks.Agent()

    class Agent:
        def act(self, turn):
            self.turn = 0 if turn.first else self.turn + 1
            assert "- size: tall, grande, venti" in turn.instructions
            assert bool(turn.reason) == ("[not understood" in turn.text) == (self.turn == 1)
            return LINES[self.turn]

        def observe(self, step):
            assert step.action == LINES[self.turn]
            assert bool(step.info["reason"]) == (self.turn == 0)
            assert step.next_text


class SpeaksInBatches:
    action_mode = "text"

    def __init__(self, task, seed): ...

    def new_agents(self, seeds):
        return self

    def act(self, turn):
        self.turn = 0 if turn.first.any() else self.turn + 1
        assert len(turn.instructions) == len(turn.text) == 3
        return [LINES[self.turn]] * 3


def result(track, method):
    board = bench([track], [method])
    (row,) = [row for row in board.rows() if row["method"] == method.__name__]
    (run,) = [run for run in board.runs if run.config.method == method.__name__]
    assert "error" not in row, row["error"]
    return row, run.transcripts[0]["lines"]


@pytest.mark.parametrize("method", [Speaks, SpeaksInBatches])
def test_an_agent_may_answer_in_words(method):
    row, lines = result(SMALL, method)
    assert (row["score"], row["unread"]) == pytest.approx((1.15 - 0.25, 1 / 6))
    assert lines[5] == "Barista: Hot or iced? [read as: What temperature would you like?]"


def test_it_may_propose_any_time():
    class Dearest:
        action_mode = "text"

        def __init__(self, task, seed): ...

        def new_agent(self, seed):
            return self

        def act(self, turn):
            times = [line[2:-6] for line in turn.instructions.splitlines() if ":00: " in line]
            return f"Could we do {times[-1]}?" if turn.first else "Goodbye."

    track = {"name": "week", "game": "negotiation", "seeds": 1, "rules": {"slots": 20}}
    track["references"] = ["even-costs", "usual-costs"]
    row, lines = result(make_track(track | {"budgets": BUDGETS}), Dearest)
    said = next(line for line in lines if "Could we do" in line)
    assert said.count(said.split("do ")[1].split("?")[0]) == 2
    assert row["unread"] == 0


@pytest.mark.parametrize("method", [Speaks, SpeaksInBatches])
def test_a_voice_rewords_but_may_not_change_what_is_said(endpoint, method):
    def reword(number, request, answer, handler):
        words = request["messages"][-1]["content"]
        unfaithful = any(size in words.lower() for size in ("tall", "grande", "venti"))
        answer["choices"][0]["message"]["content"] = f"Arr! {words}" + " Iced." * unfaithful
        return answer

    endpoint.fault = reword
    (voiced,) = with_voice([SMALL], f'model=m,url={endpoint.url},persona="a pirate, retired"')
    row, lines = result(voiced, method)
    assert (row["track"], row["voice"]) == ("small (voice: m)", "m")
    assert row["score"] == pytest.approx(0.9)
    assert (row["voice_calls"], row["voice_replaced"]) == (len(endpoint.requests), 6)
    assert row["voice_calls"] == 6 * (
        7 if method is Speaks else 6
    )  # Only what is read is paid for.
    assert "a pirate, retired" in endpoint.requests[0]["messages"][0]["content"]
    assert ["Arr!" in line for line in lines[:12:2]] == [True, True, True, True, False, True]


def test_no_track_file_can_give_a_voice_and_a_wrong_one_is_named():
    with pytest.raises(InputError, match="no key 'voice'"):
        make_track({"name": "t", "game": "coffee", "voice": {"model": "m"}})
    with pytest.raises(InputError, match="voice: name the model"):
        with_voice([SMALL], "persona=shy")
