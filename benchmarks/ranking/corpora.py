"""Reads logged dialogues: Taskmaster and LAPS files as published, or JSON Lines."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
)

from dialogym.checks import listed, shown
from dialogym.errors import InputError
from dialogym.files import PathLike, parse_json, read_text

MAX_BYTES = 256 << 20
MAX_TURNS = 10_000  # in one dialogue
SUFFIXES = (".json", ".jsonl", ".ndjson")
SPEAKERS = {"user": "user", "customer": "user", "agent": "agent", "assistant": "agent"}


@dataclass(frozen=True)
class Dialogue:
    """A logged dialogue. `texts` alternate, and begin and end with the user's, maybe empty."""

    user: str | None
    texts: tuple[str, ...]
    rewards: tuple[float | None, ...]  # one for each reply of the agent
    preferences: tuple[tuple[str, str], ...] | None = None  # (choice set, choice), if recorded


Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Turn(_Entry):
    speaker: str = Field(validation_alias=AliasChoices("speaker", "role"))
    text: Text = Field(validation_alias=AliasChoices("text", "message"))
    reward: FiniteFloat | None = None

    @field_validator("speaker")
    @classmethod
    def _known(cls, speaker: str) -> str:
        if (name := speaker.strip().casefold()) not in SPEAKERS:
            raise ValueError(f"must be one of {listed(SPEAKERS)}; got {shown(speaker)}")
        return SPEAKERS[name]


class _Log(_Entry):
    user: Text = ""
    turns: list[_Turn] = Field(
        validation_alias=AliasChoices("turns", "utterances"), max_length=MAX_TURNS
    )


class _Session(_Entry):
    dialogue: list[_Turn] = Field(max_length=MAX_TURNS)
    preferences: dict[str, list[str]] = {}


class _Worker(_Entry):
    worker_id: str
    topic: str = ""
    sessions: list[_Session]


E = TypeVar("E", bound=_Entry)


def read_corpus(paths: PathLike | Iterable[PathLike]) -> list[Dialogue]:
    """Read logged dialogues in order, leaving out those in which no agent speaks.

    Args:
        paths: One or more Taskmaster, LAPS or JSON Lines files, or folders of them.
    """
    files = _files([Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)])
    if not files:
        raise InputError("name a corpus: Taskmaster, LAPS or JSON Lines files, or their folder")
    dialogues = [
        dialogue
        for file in files
        for where, entry in _entries(file)
        for dialogue in _dialogues(entry, where)
        if dialogue.rewards
    ]
    if not dialogues:
        raise InputError(f"{listed(files)}: no dialogue in which an agent speaks")
    return dialogues


def _files(paths: Sequence[Path]) -> list[Path]:
    # Read each file once, since a dialogue that is read twice could both train and test.
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            found = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES)
            if not found:
                raise InputError(f"{path} holds no file that ends in {listed(SUFFIXES)}")
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _entries(file: Path) -> Iterator[tuple[str, Any]]:
    """Each entry of a JSON array or of JSON Lines, with its location for error messages."""
    text = read_text(file, MAX_BYTES)
    if text.lstrip().startswith("["):
        for number, entry in enumerate(parse_json(text, file), 1):
            kind = "worker" if _is_laps(entry) else "dialogue"
            yield f"{file}, {kind} {number}", entry
    elif text.lstrip().partition("\n")[0].strip() == "{":
        yield str(file), parse_json(text, file)
    else:
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield f"{file}, line {number}", parse_json(line, file, number)


def _is_laps(entry: Any) -> bool:
    return isinstance(entry, dict) and ("sessions" in entry or "worker_id" in entry)


def _dialogues(entry: Any, where: str) -> Iterator[Dialogue]:
    if _is_laps(entry):
        worker = _checked(_Worker, entry, where)
        for session in worker.sessions:
            liked = [(key, item) for key, items in session.preferences.items() for item in items]
            # A worker's films say nothing about their recipes, so each topic has separate users.
            user = f"{worker.topic}/{worker.worker_id}"
            yield Dialogue(user, *_alternate(session.dialogue), tuple(liked))
    else:
        log = _checked(_Log, entry, where)
        yield Dialogue(log.user.strip() or None, *_alternate(log.turns))


def _checked(model: type[E], entry: Any, where: str) -> E:
    try:
        return model.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        steps = (f"#{step + 1}" if isinstance(step, int) else step for step in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "model_type":
            reason = f"must be a JSON object; got {shown(problem['input'])}"
        raise InputError(f"{where}: {' '.join(steps) or 'the entry'}: {reason}") from error


def _alternate(turns: Sequence[_Turn]) -> tuple[tuple[str, ...], tuple[float | None, ...]]:
    """Join a speaker's consecutive turns. A reward on a user's turn goes to the previous reply."""
    silence = _Turn(speaker="user", text="")
    texts: list[str] = []
    rewards: list[float | None] = []
    for speaker, group in groupby([silence, *turns, silence], lambda turn: turn.speaker):
        run = list(group)
        texts.append(" ".join(turn.text for turn in run if turn.text))
        if speaker == "agent":
            rewards.append(None)
        for turn in run:
            if rewards and turn.reward is not None:
                rewards[-1] = (rewards[-1] or 0) + turn.reward
    return tuple(texts), tuple(rewards)
