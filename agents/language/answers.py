"""A model's answers, and the folder that keeps them so that none is paid for twice."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from filelock import FileLock

from dialogym import files
from dialogym.envs.text.prompts import message_text
from dialogym.errors import InputError
from dialogym.fingerprint import digest

Request = dict[str, Any]  # `messages`, and any `tools`
ANSWER, FIRST_ANSWER = ("answer", 2), ("answer", 1)
TOKEN_COUNTS = ("prompt_tokens", "completion_tokens")


@dataclass(frozen=True)
class ModelAnswer:
    """What a model answered to one request.

    Attributes:
        message: The assistant's message.
        whole: False if the answer was cut off or refused.
        usage: Counts of tokens, if any were given.
        model: The model that the endpoint named in its response.
        listed: The model that the endpoint's `/models` listed at the time.
    """

    message: dict[str, Any] = field(default_factory=dict)
    whole: bool = True
    usage: dict[str, int] = field(default_factory=dict)
    model: str = ""
    listed: str = ""


def token_counts(usage: Any) -> dict[str, int]:
    """The counts in a response's `usage`, whatever else it holds."""
    counts = {name: usage.get(name) for name in TOKEN_COUNTS} if isinstance(usage, Mapping) else {}
    return {name: int(count) for name, count in counts.items() if isinstance(count, Integral)}


class AnswerStore:
    """One model's answers on one track: a file for each place, request and served model.

    Args:
        old_folder: Holds this run's answers in the first format, which named no endpoint.
    """

    def __init__(self, folder: Path, old_folder: Path | None = None) -> None:
        self._folder, self._old_folder = folder, old_folder

    @contextmanager
    def locked(self, place: str, request: Request) -> Iterator[None]:
        """Make another command that needs this answer wait for it."""
        path = self._folder / f"{_stem(place, request)}.lock"
        with FileLock(path):
            yield
        with suppress(OSError):  # The answer is stored, so nobody needs the lock any more.
            path.unlink()

    def load(self, place: str, request: Request) -> list[ModelAnswer]:
        """The answer of each model that has been asked this."""
        paths = sorted(self._folder.glob(f"{_stem(place, request)}-*.json"))
        return [answer for path in paths if (answer := _read(path, ANSWER))]

    def save(self, place: str, request: Request, answer: ModelAnswer) -> None:
        name = f"{_stem(place, request)}-{digest([answer.model, answer.listed])[:8]}.json"
        files.save_json(self._folder / name, *ANSWER, asdict(answer))

    def migrate(self, place: str, request: Request, listed: Callable[[], str]) -> None:
        """Take an answer in the first format to be from the model that is `listed` now."""
        path = self._old_folder and self._old_folder / f"{_stem(place, request)}.json"
        if path and (answer := _read(path, FIRST_ANSWER)):
            # That format stored an endpoint's fault as a whole answer with nothing in it.
            if message_text(answer.message) or answer.message.get("tool_calls") or not answer.whole:
                self.save(place, request, replace(answer, listed=listed()))
            path.unlink(missing_ok=True)

    def discard(self, prompt_tokens: range) -> None:
        """Delete the answers to prompts of these lengths."""
        for folder, kind in [(self._folder, ANSWER), (self._old_folder, FIRST_ANSWER)]:
            for path in folder.glob("*/*.json") if folder else ():
                answer = _read(path, kind)
                if answer and answer.usage.get("prompt_tokens", 0) in prompt_tokens:
                    path.unlink(missing_ok=True)


def _stem(place: str, request: Request) -> str:
    return f"{place}-{digest(request)}"


def _read(path: Path, kind: tuple[str, int]) -> ModelAnswer | None:
    """None for a missing or damaged file, whose answer is then asked for again."""
    try:
        return ModelAnswer(**files.load_json(path, *kind))
    except (InputError, TypeError):
        return None
