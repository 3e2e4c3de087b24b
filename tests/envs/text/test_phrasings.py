"""The reader on tables of replies: those that it was fitted to, and those that it was not."""

import json
from pathlib import Path

import numpy as np
import pytest

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.reader import CoffeeText
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, NegotiationLayout
from dialogym.envs.negotiation.reader import NegotiationText
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import slot_name
from dialogym.envs.text.speech import Garbled

ORDER = {"drink": "mocha", "temperature": "hot", "size": "tall", "address": "12 Alder Street"}
SETTLED = {"empty": {}, "latte": {"drink": "latte"}, "three": dict([*ORDER.items()][:3])}
SETTLED["full"] = ORDER
LAYOUT = CoffeeLayout(Menu())
COFFEE = CoffeeText(LAYOUT, factored=True)


def in_coffee(settled, text):
    menu, observation = LAYOUT.menu, np.zeros(LAYOUT.space().shape, np.float32)
    for offset, place in zip(menu.offsets, menu.places(settled), strict=True):
        observation[offset + max(place, 0)] = place >= 0
    (head, *values), reason = COFFEE.interpret(text, observation)
    if reason or head <= menu.pay:
        return "?" if reason else (*menu.slots, "pay")[head]
    order = menu.order(values)
    if head == menu.offer:
        return "order" if order == ORDER else "another order"
    return order[menu.slots[head - menu.suggest(0)]]


def in_negotiation(layout, heard, text):
    """The system has offered Monday 9:00, and its slots are in the order of their numbers."""
    observation = np.zeros(layout.space().shape, np.float32)
    observation[layout.block(Block.NAMES)] = np.linspace(0, 1, layout.slots)
    observation[layout.block(Block.OFFERED)][0] = observation[layout.block(Block.HEARD)][heard] = 1
    action, reason = NegotiationText(layout).interpret(text, observation)
    if not reason and layout.action_mode == "free" and action >= Move.PROPOSE:
        return slot_name(action - Move.PROPOSE)
    return "?" if reason else Action(action).name


def meaning(state, text):
    if state == "negotiation":  # It has heard Wednesday 9:00.
        return in_negotiation(NegotiationLayout(4), 2, text)
    if state == "calendar":  # It has heard Wednesday 11:00.
        return in_negotiation(NegotiationLayout(20, "free"), 12, text)
    return in_coffee(SETTLED[state], text)


def readings(name):
    """Each reply of a table, as (meant, read, text)."""
    for block in Path(__file__).with_name(name).read_text("utf-8").split("\n\n")[1:]:
        heading, *texts = block.splitlines()
        state, meant = heading.strip("[]").split(" ", 1)
        yield from ((meant, meaning(state, text.replace("\\n", "\n")), text) for text in texts)


def test_every_fitted_reply_is_read_as_meant():
    rows = list(readings("phrasings.txt"))
    assert len(rows) > 600
    assert [row for row in rows if row[0] != row[1]] == []


def test_held_out_replies_are_seldom_misread_and_mostly_read():
    rows = list(readings("held_out.txt"))
    assert len(rows) >= 150
    assert np.mean([got not in (meant, "?") for meant, got, _ in rows]) <= 0.02
    assert np.mean([got == meant for meant, got, _ in rows if meant != "?"]) >= 0.8


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Hi. <think>A latte?</think> What size?", "Hi.  What size?"),
        ("What size? <think>or perhaps a", "What size?"),
        ("<think>Draft:\nCustomer: latte\nAnswer: Iced?</think>What size?", "What size?"),
        ("<|channel>thought\nA latte?<channel|>What size?", "What size?"),
        ("**Reasoning:** a latte?\nOr not.\n**Final answer:** What size?", "What size?"),
        ("What size?\nReasoning: grande is unsure.", "What size?"),
        ("A latte, maybe? <answer>What size?</answer>", "What size?"),
        ("analysisMaybe a latte?", ""),
    ],
)
def test_reasoning_is_never_speech(text, said):
    assert COFFEE.spoken(text) == said


@pytest.mark.parametrize(
    ("state", "name", "arguments", "meant"),
    [
        ("empty", "ask", {"slot": "Size"}, "size"),
        ("empty", "suggest", {"slot": "drink", "value": "Latte"}, "latte"),
        ("empty", "offer", ORDER, "order"),
        ("full", "pay", {}, "pay"),
        ("empty", "ask", {}, "?"),
        ("empty", "ask", {"slot": ["size"]}, "?"),
        ("empty", "suggest", {"slot": "drink", "value": "tea"}, "?"),
        ("empty", "suggest", {}, "?"),
        ("empty", "offer", {"drink": "latte"}, "?"),
        ("empty", "dance", {}, "?"),
        ("negotiation", "propose", {"time": "Monday 9:00"}, "INSIST"),
        ("negotiation", "propose", {"time": "Thursday 9:00"}, "?"),
        ("calendar", "propose", {"time": "Friday 12:00"}, "Friday 12:00"),
        ("calendar", "give_up", {}, "END"),
        ("calendar", "ask_to_repeat", {}, "REPEAT"),
        ("calendar", "accept", {"time": "Friday 12:00"}, "?"),
    ],
)
def test_tool_calls(state, name, arguments, meant):
    assert meaning(state, json.dumps({"name": name, "arguments": arguments})) == meant


def test_a_reply_that_was_cut_off_is_not_read():
    assert (meaning("empty", "A latte?"), meaning("empty", Garbled("A latte?"))) == ("latte", "?")


@pytest.mark.parametrize(
    ("interface", "words", "faithful", "unfaithful"),
    [
        (COFFEE, "Make it tall.", "Oh, just a small for me.", ["Grande!", "Any.", "Not tall."]),
        (
            COFFEE,
            "Latte, please.",
            "A latte'd be lovely, a latte.",
            ["A hot latte.", "Latte size?"],
        ),
        (COFFEE, "Yes, please.", "Yep, spot on.", ["No thanks.", "Hm?", "Yes, a latte."]),
        (COFFEE, "Here's a tip of 1.25.", "Keep 1.25 for yourself.", ["Keep 2.25.", "Keep it."]),
        (
            NegotiationText(NegotiationLayout(20)),
            "How about Monday 10:00?",
            "Could you do Monday at ten?",
            ["How about Monday?", "Monday 11:00?", "I can't do Monday 10:00.", "Fine."],
        ),
    ],
)
def test_a_rewording_must_keep_the_facts(interface, words, faithful, unfaithful):
    assert interface.facts(faithful) == interface.facts(words)
    assert interface.facts(words) not in map(interface.facts, unfaithful)


@pytest.mark.parametrize(
    ("state", "text", "meant"),
    [
        ("empty", "Note: we're out of mocha. Would you like a latte?", "latte"),
        ("empty", "**Note:** we're out of mocha.\nWould you like a latte?", "latte"),
        ("empty", "Hello! Note: we're out of mocha. Would you like a latte?", "latte"),
        ("full", "Note: we only take cards. Please pay.", "pay"),
        ("negotiation", "Note: I can't make Wednesday. How about Tuesday?", "NEXT_BEST"),
        ("empty", "What size? Note: after that, hot or iced?", "size"),
        ("full", "Please pay. Note: next time I will suggest a latte.", "pay"),
        ("empty", "Note: maybe a latte?\nReply: What size?", "size"),
        ("empty", "Note: the customer had a latte. A mocha, perhaps?", "?"),
    ],
)
def test_a_note_before_the_reply_is_speech_and_one_after_it_is_not(state, text, meant):
    assert meaning(state, text) == meant
