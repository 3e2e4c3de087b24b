"""Negotiation in the terminal."""

import re
from functools import partial

from dialogym.agents.seats import Seat, UserSeat
from dialogym.cli.match import Match, check_log, checked_name, people_on
from dialogym.cli.play.terminal import PlaySetup, ask, pretrained, show, summary, unknown
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.users import parse_user
from dialogym.envs.negotiation.words import slot_name
from dialogym.errors import InputError

RULES = """\
Agree on a time. You score 2 minus what it costs the two of you, and every turn of
yours after the first takes a share of that. A proposal may be heard as another time;
a low recognition score warns you. If you then mean different times, you both lose."""
HINT = "Type a number or a day to propose it, or (a)ccept, (r)epeat, (e)nd or (q)uit."
_WORDS = {"accept": "accept", "yes": "accept", "ok": "accept", "repeat": "repeat", "end": "end"}
_LETTERS = {"a": "accept", "y": "accept", "r": "repeat", "e": "end"}


def play(session: PlaySetup) -> None:
    name = checked_name(session.name)
    check_log(session.log)
    env, machine, other = _against_user(session) if session.as_agent else _against_method(session)
    match = Match(env, [name, other], session.log, machine)
    show(f"You meet {other}.\n{RULES}\n{HINT}")
    try:
        for number, seed in session.seeds():
            match.deal(seed)
            show(f"\nGame {number}. Your costs:", "bold")
            for slot, cost in enumerate(match.view(0).costs):
                show(f"{slot + 1:>3}  {slot_name(slot):<16}{cost:.2f} {'#' * round(20 * cost)}")
            _one_game(match, env.layout.slots)
    finally:
        kept = f" The log is {session.log}." if match.finished else ""
        show(f"\n{summary(match.totals[0], match.finished)}{kept}")


def _against_user(session: PlaySetup) -> tuple[TwoPlayerNegotiation, UserSeat, str]:
    user = parse_user(session.user())
    players = [{**SYSTEM, "patience": user.patience}, user]
    env = TwoPlayerNegotiation(players, **session.track.rules)
    # Marked, so that `fit-user` never takes a model's moves for those of its person.
    label = (
        user.model.name if user.model else session.other if session.other.isalnum() else user.kind
    )
    return env, UserSeat(env, AGENTS[1]), f"{label} (synthetic)"


def _against_method(session: PlaySetup) -> tuple[TwoPlayerNegotiation, Seat, str]:
    opponent = pretrained(session.other, session.track)
    person = people_on(session.track, session.seed or 0)[0]
    env = TwoPlayerNegotiation([person, SYSTEM], **session.track.rules)
    return env, opponent.seat(env, AGENTS[1], session.seed or 0), f"{opponent.name} (agent)"


def _one_game(match: Match, slots: int) -> None:
    shown = 0
    while True:
        view = match.view(0)
        for mine, words, score in view.lines[shown:]:
            note = "" if score is None else f"  [recognition score {score:.2f}]"
            show(f"You:  {words}" if mine else f"They: {words}{note}", "dim" if mine else "cyan")
        shown = len(view.lines)
        if view.result:
            words, points = view.result
            show(f"{words} Score {points:.2f}, {view.total:.2f} in all.", "bold")
            for words, points in view.parts:
                show(f"{points:>z7.2f}  {words}", "dim")
            return
        if view.again is not None:
            show(f"Type s to say {slot_name(view.again)} again.", "dim")
        read = partial(read_move, slots=slots, heard=view.heard is not None, again=view.again)
        match.move(0, *ask(read, HINT))


def read_move(
    line: str, slots: int, heard: bool, again: int | None = None
) -> tuple[str, int | None]:
    """A move's name and, for a proposal, its slot. `again` is the slot that is asked for again."""
    typed = line.casefold().strip(" .!?")
    if typed in ("s", "say", "again", "say it again"):
        if again is None:
            raise InputError("you have not been asked to repeat a proposal")
        return "propose", again
    if move := (_WORDS | _LETTERS).get(typed):
        if move == "accept" and not heard:
            raise InputError("nothing has been proposed to you yet")
        return move, None
    typed = re.sub(r"^(propose|p|how about) +", "", typed)
    names = [slot_name(slot) for slot in range(slots)]
    day, _, hour = typed.partition(" ")
    meant = [
        slot
        for slot, (slot_day, slot_hour) in enumerate(name.casefold().split() for name in names)
        if typed == str(slot + 1)
        or (day and slot_day.startswith(day) and hour in ("", slot_hour, slot_hour[:-3]))
    ]
    if len(meant) == 1:
        return "propose", meant[0]
    if meant:
        raise InputError(f"that could be {' or '.join(names[slot] for slot in meant)}")
    words = [*_WORDS, "quit", *(name.split()[0] for name in names)]
    raise unknown(line, words, f"type a number from 1 to {slots}, accept, repeat or end")
