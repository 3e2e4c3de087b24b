"""The negotiation game in words."""

from dialogym.envs.negotiation.rules import Move

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_WORDINGS = {
    Move.ACCEPT: ("Yes, that suits me.", "Agreed.", "Fine, see you then."),
    Move.REPEAT: ("Sorry, which time?", "Could you say that again?", "Pardon?"),
    Move.END: ("Let's leave it. Goodbye.", "This won't work. Goodbye.", "I give up. Bye."),
    Move.PROPOSE: ("How about {}?", "Could we meet on {}?", "I'd prefer {}."),
}


def slot_name(slot: int) -> str:
    """Monday 9:00 to Friday 9:00, then the same days an hour later, and so on."""
    hour, day = divmod(slot, len(_DAYS))
    return f"{_DAYS[day]} {9 + hour}:00"


def say(move: int, slot: int = 0, wording: float = 0.0) -> str:
    """A move in words. `slot` is the one proposed, and `wording` a draw from [0, 1)."""
    choices = _WORDINGS[Move(min(move, Move.PROPOSE))]
    return choices[int(wording * len(choices))].format(slot_name(slot))
