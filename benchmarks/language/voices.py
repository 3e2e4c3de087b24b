"""Tracks whose users speak through a model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import PrivateAttr

from dialogym import files
from dialogym.agents.language.endpoint import NEUTRAL, TEXT_SETTINGS
from dialogym.agents.language.voice import Voice
from dialogym.benchmarks.methods import DEFAULT_TRACKS
from dialogym.benchmarks.run.naming import named_methods
from dialogym.benchmarks.suites import expand
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError
from dialogym.transfer.task_split import TaskSplit


class VoicedTrack(Track):
    """A track file cannot set a voice, since it could send the user's key to any endpoint."""

    _voice: dict[str, Any] = PrivateAttr(default_factory=dict)

    @cached_property
    def settings(self) -> dict[str, Any]:
        voice = {key: value for key, value in self._voice.items() if key not in NEUTRAL}
        return super().settings | {"voice": voice}

    def split(self, seed: int = 0, replicate: int = 0, targets: int | None = None) -> TaskSplit:
        return replace(super().split(seed, replicate, targets), voice=self._voice)


def with_voice(
    tracks: Iterable[Track | files.PathLike], voice: str | Mapping[str, Any]
) -> list[Track]:
    """Copies of tracks in which a language model rewords what the target users say.

    Args:
        tracks: Names of tracks or suites, files, or `Track`s.
        voice: The model's settings, as a dict or as "model=NAME,url=URL,persona=TEXT".

    Returns:
        Tracks to pass to `bench`, each named "TRACK (voice: MODEL)".
    """
    if isinstance(voice, str):
        named, *others = named_methods(f"voice,{voice}")
        if others:
            raise InputError('voice takes NAME=VALUE pairs; quote a comma: persona="old, kind"')
        voice = named.parsed(TEXT_SETTINGS)
    return [_voiced(load_track(name), dict(voice)) for name in expand(tracks) or DEFAULT_TRACKS]


def _voiced(track: Track, voice: dict[str, Any]) -> Track:
    try:
        Voice(track.split(targets=1).task(track.action_modes[0]), **voice)
    except InputError as error:
        raise InputError(f"voice: {error}") from error
    content = {key: getattr(track, key) for key in Track.model_fields}
    name = f"{track.name} (voice: {voice['model']})"
    voiced = VoicedTrack.checked(content | {"name": name}, track._folder)
    voiced._voice = voice
    return voiced
