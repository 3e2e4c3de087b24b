import asyncio
import json
import re
import sys
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from dialogym import bench, check, language_method, load_track, make_track
from dialogym.agents.coffee.simple_rules import LastOrder
from dialogym.benchmarks.run.specs import from_class
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator

BUDGETS = {"sources": 2, "source_dialogues": 2, "targets": 2, "learning": 3}
CONTENT = {"name": "small", "game": "coffee", "seeds": 1, "budgets": BUDGETS}
SMALL = make_track(CONTENT)


def barista(messages):
    """Offers the last order that its prompt holds; with none, it asks for each slot."""
    briefing, turn = messages[0]["content"], len(messages) // 2 - 1
    menu = dict(re.findall(r"^- (\w+): (.*)$", briefing, re.M))
    last = briefing.rpartition("\n\n")[2]
    if "[score" not in last:
        return f"And which {list(menu)[turn]}?" if turn < len(menu) else "That'll be $4."
    choices = [values.replace(", ", "|") for values in menu.values()]
    order = [re.findall(rf"\b(?:{values})\b", last, re.I)[-1] for values in choices]
    return "Cash or card?" if turn else f"The usual, {' '.join(order)}?"


def negotiator(messages):
    cheapest = re.search(r"^- (.*): ", messages[0]["content"], re.M)[1]
    return "Fine by me." if "day" in messages[-1]["content"] else f"Can you do {cheapest}?"


def meet(factory, track="coffee-cold", learning=4, test=0, **settings):
    split = load_track(track).split(targets=2)
    split = replace(split, learning=np.full(2, learning), test=test)
    return Evaluator(split, factory, settings).meet().dialogues


def prompts(chat, *arguments, **settings):
    seen = []
    meet(language_method(lambda m: seen.append(m) or chat(m)), *arguments, **settings)
    return seen


def remembered(seen):
    return [messages[0]["content"].count("[score") for messages in seen if len(messages) == 2]


@pytest.mark.parametrize("track", ["coffee-cold", "coffee-large"])
def test_a_prompt_holds_enough_to_score_as_last_order_does(track):
    scores = meet(language_method(barista), track)["score"]
    assert scores == pytest.approx(meet(LastOrder, track)["score"])
    assert scores.mean() > meet(language_method(barista), track, remembered=0)["score"].mean()


def test_only_this_users_latest_learning_dialogues_are_remembered():
    assert remembered(prompts(barista, learning=3, test=2)) == [0, 1, 2, 3, 3] * 2
    assert remembered(prompts(barista, remembered=2)) == [0, 1, 2, 2] * 2


def test_roles_take_turns_after_one_system_message():
    for messages in prompts(negotiator, "negotiation-cold"):
        turns = ["user", "assistant"] * len(messages)
        assert [message["role"] for message in messages] == ["system", *turns[: len(messages) - 1]]
        assert messages[-1]["role"] == "user"
        assert all(message["content"] for message in messages)


def test_it_negotiates():
    assert meet(language_method(negotiator), "negotiation-cold", 10)["success"].mean() > 0.5


def test_the_model_is_told_why_it_was_not_understood():
    seen = prompts(lambda messages: "<think>Hm.</think> The usual?", learning=1)
    assert len(seen) == 2 * 20
    assert seen[1][-2] == {"role": "assistant", "content": "The usual?"}
    assert "name its values" in seen[1][-1]["content"]
    assert "not understood" not in seen[20][-1]["content"]


def test_a_callable_may_change_its_messages():
    def careless(messages):
        reply = barista(messages)
        messages[0]["content"] = ""
        messages.pop()
        return reply

    assert meet(language_method(careless))["success"].all()


@pytest.mark.parametrize(
    ("chat", "track"), [(barista, "coffee-cold"), (negotiator, "negotiation-cold")]
)
def test_it_keeps_the_protocols_rules(chat, track):
    assert {rule.verdict for rule in check(language_method(chat), [track], dialogues=3)} == {"kept"}


def test_an_async_callable_is_called_side_by_side_on_one_loop():
    loops, both = set(), asyncio.Barrier(2)

    async def chat(messages):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(both.wait(), 30)  # Only two targets at once can pass.
        return barista(messages)

    assert meet(language_method(chat))["score"] == pytest.approx(meet(LastOrder)["score"])
    assert len(loops) == 1


def test_a_429_is_retried_and_no_answer_costs_a_turn():
    class Busy(Exception):
        status_code, response = 429, SimpleNamespace(headers={"retry-after": "0"})

    script = [Busy(), None, "Which drink?", "Hot or iced?", "Size?", "Where to?", "Please pay."] * 2

    def chat(messages):
        if isinstance(reply := script.pop(0), Exception):
            raise reply
        return reply

    assert meet(language_method(chat), learning=1)["score"] == pytest.approx([0.9, 0.9])


def test_a_negotiation_is_remembered_with_the_systems_own_costs():
    assert "[your costs were " in prompts(negotiator, "negotiation-cold")[-1][0]["content"]


@pytest.mark.parametrize("in_a_task", [False, True])
def test_sys_exit_in_an_async_function_fails_its_run_and_no_other(in_a_task):
    async def leave(messages):
        sys.exit(3)

    async def chat(messages):
        return await (asyncio.create_task(leave(messages)) if in_a_task else leave(messages))

    async def healthy(messages):
        return barista(messages)

    with pytest.raises(MethodFailed, match="SystemExit: 3"):
        meet(language_method(chat))
    assert meet(language_method(healthy))["success"].all()


def test_a_plain_function_meets_targets_in_turn_and_reports_its_tokens():
    threads, seen = set(), []

    def chat(messages):
        threads.add(threading.current_thread())
        seen.append(messages)
        return {"content": barista(messages), "usage": {"prompt_tokens": 7, "completion_tokens": 2}}

    rows = bench([SMALL], [language_method(chat, "mine")]).rows()
    (found,) = [row for row in rows if row["method"] == "mine"]
    assert (found["prompt_tokens"], found["completion_tokens"]) == (7 * len(seen), 2 * len(seen))
    assert threads == {threading.current_thread()}
    assert remembered(seen) == [0, 1, 2] * 2


SCRIPT = """
from pathlib import Path
from dialogym import language_method

def chat(messages):
    with open("calls.txt", "a") as log:
        log.write(".")
    lines = Path("weights.txt").read_text().splitlines()
    return lines[min(len(messages) // 2, len(lines)) - 1]

Mine = language_method(chat)
"""
ASK_ALL = "Which drink?\nHot or iced?\nWhat size?\nWhere to?\nPlease pay."


@pytest.fixture
def run_script(cli):
    """Runs `bench` on SCRIPT, and returns the row's score or error with the calls that it made."""
    Path("small.json").write_text(json.dumps({"format": "dialogym-track", "version": 1, **CONTENT}))
    Path("mine.py").write_text(SCRIPT)
    Path("weights.txt").write_text(ASK_ALL)

    def run(settings="", *options):
        Path("calls.txt").write_text("")
        options += ("--jobs", 1, "--no-report", "--json")
        rows = cli("bench", "small.json", "--method", f"mine.py:Mine{settings}", *options).rows
        (row,) = [row for row in rows if row["method"] == "mine.py:Mine"]
        return row.get("error") or round(row["score"], 2), len(Path("calls.txt").read_text())

    return run


def test_a_finished_commands_answers_are_used_only_with_reuse(run_script):
    assert run_script() == (1.15, 30)
    assert run_script("", "--reuse") == (1.15, 0)
    Path("weights.txt").write_text(f"Hm?\n{ASK_ALL}")
    assert run_script() == (0.9, 36)


def test_with_reuse_more_targets_call_only_for_the_new_ones(run_script):
    assert run_script("", "--targets", 1) == (1.15, 15)
    assert run_script("", "--reuse") == (1.15, 15)


def test_two_methods_of_one_function_never_share_answers(tmp_path):
    def saying(lines):
        return lambda messages: lines.splitlines()[len(messages) // 2 - 1]

    methods = [
        language_method(saying(ASK_ALL), "a"),
        language_method(saying(f"Hm?\n{ASK_ALL}"), "b"),
    ]
    scores = {row["method"]: row["score"] for row in bench([SMALL], methods, out=tmp_path).rows()}
    assert (scores["a"], scores["b"]) == pytest.approx((1.15, 0.9))


def test_a_function_resumes_after_max_calls(run_script):
    error, calls = run_script(",max_calls=12")
    assert ("max_calls is spent" in error, calls) == (True, 12)
    assert run_script(",max_calls=30") == (1.15, 18)


@pytest.mark.parametrize("options", [(), ("--reuse",)])
def test_an_edited_function_does_not_resume(run_script, options):
    run_script(",max_calls=12")
    Path("mine.py").write_text(SCRIPT.replace("lines = Path", "lines = ['Hm?'] + Path"))
    assert run_script(",max_calls=100", *options) == (0.9, 36)


def test_a_function_redefined_in_a_notebook_does_not_resume(tmp_path):
    def score(lines, max_calls):
        cell = {"__name__": "__notebook__"}
        exec(f"def chat(messages): return {lines.splitlines()}[len(messages) // 2 - 1]", cell)
        method = from_class(language_method(cell["chat"]), max_calls=max_calls)
        (row,) = [r for r in bench([SMALL], [method], out=tmp_path).rows() if r["method"] == "chat"]
        return row.get("score")

    assert score(ASK_ALL, 12) is None
    assert score(f"Hm?\n{ASK_ALL}", 100) == pytest.approx(0.9)


def test_mistakes_are_named():
    with pytest.raises(InputError, match="chat must be a callable"):
        language_method("a model's name")
    with pytest.raises(MethodFailed, match=r"a reply must be text.*; got 3"):
        meet(language_method(lambda messages: 3))
    with pytest.raises(MethodFailed, match="remembered must be a whole number"):
        meet(language_method(barista), remembered=-1)
