import numpy as np
import pytest

from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, NegotiationLayout
from dialogym.envs.negotiation.reader import NegotiationText
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import say

ACCEPT, REPEAT, END, NEXT_BEST, INSIST = Action


def reading(text, slots=4, offered=0, heard=2):
    """By default the system has offered Monday, has Tuesday next, and has heard Wednesday."""
    layout = NegotiationLayout(slots)
    observation = np.zeros(layout.space().shape, np.float32)
    observation[layout.block(Block.NAMES)] = np.linspace(0, 1, slots)
    for block, rank in {Block.OFFERED: offered, Block.HEARD: heard}.items():
        if rank is not None:
            observation[layout.block(block)][rank] = 1
    return NegotiationText(layout).interpret(text, observation)


PHRASINGS = {
    ACCEPT: [
        "ok",
        "Wednesday works for me.",
        "Great, see you Wednesday at 9am. Goodbye!",
        "Sounds good, bye.",
        "No problem.",
        "Wednesday it is.",
    ],
    REPEAT: [
        "Sorry, say again?",
        "I didn't catch that.",
        "Did you say Wednesday?",
        "Sure, when would you like to meet?",
    ],
    END: ["Goodbye.", "I don't think we can find a time. Let's leave it.", "No deal."],
    NEXT_BEST: [
        "Does Tuesday work?",
        "tue?",
        "Wednesday doesn't work, how about Tuesday?",
        "I can't do Wednesday but Tuesday at nine is fine.",
        "OK, but could we do Tuesday, 9:00 a.m. instead of Wednesday?",
        "Could we try another day?",
    ],
    INSIST: ["I insist.", "I'd still prefer Monday.", "No. Monday, please."],
}


@pytest.mark.parametrize(
    ("text", "action"), [(text, action) for action in PHRASINGS for text in PHRASINGS[action]]
)
def test_ordinary_phrasings(text, action):
    assert reading(text) == (action, "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("How about Thursday?", "cannot offer that time now; you can propose Tuesday 9:00 or Mon"),
        ("Yes, Thursday is fine.", "accept Wednesday 9:00"),
        ("Tuesday at 3pm?", "no such slot"),
        ("Sunday?", "no such slot"),
        ("Monday or Tuesday?", "one time only"),
        ("That's not ok.", "you can propose"),
        ("Wednesday is no good.", "you can propose"),
        ("", "you can propose"),
    ],
)
def test_what_is_no_action_asks_to_repeat_and_gets_its_reason(text, reason):
    action, given = reading(text)
    assert action == REPEAT
    assert reason in given


def test_a_slot_both_heard_and_next_is_accepted_or_proposed_as_it_is_worded():
    assert reading("Tuesday is fine.", heard=1) == (ACCEPT, "")
    assert reading("Is Tuesday fine?", heard=1) == (NEXT_BEST, "")


def test_hours_tell_the_slots_of_one_day_apart():
    assert reading("Monday at 2 pm?", slots=30, offered=24) == (NEXT_BEST, "")
    assert reading("Monday at 1 pm?", slots=30, offered=24).reason


@pytest.mark.parametrize("wording", [0, 0.4, 0.8])
def test_the_games_own_wordings(wording):
    for move in (Move.ACCEPT, Move.REPEAT, Move.END):
        assert reading(say(move, 0, wording)) == (move, "")
    for slot in range(64):
        text = say(Move.PROPOSE, slot, wording)
        assert reading(text, 64, offered=(slot - 1) % 64, heard=slot) == (NEXT_BEST, "")
        assert reading(text, 64, offered=slot, heard=None) == (INSIST, "")
