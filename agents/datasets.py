"""Dialogues as Minari datasets, and Fitted-Q trained from one."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from dialogym import __version__, checks, files
from dialogym.agents.negotiation.fitted_q import ACTIONS, TRACKER, FittedQ, make_samples
from dialogym.agents.protocol import CurrentState, Learns, Step, Turn, offers
from dialogym.arrays import Array
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.games import GAMES, NATIVE_IDS
from dialogym.envs.negotiation.model import MAX_SLOTS
from dialogym.envs.negotiation.observation import NegotiationLayout
from dialogym.errors import InputError, needs_extra

with needs_extra("minari", "dialogym.agents.datasets"):
    import h5py  # noqa: F401  # Minari imports these two only once it is writing.
    import minari
    import PIL  # noqa: F401
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.dataset.minari_storage import MinariStorage
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

FORMAT = ("dataset", 1)
_ORIGINS = {
    True: "Synthetic dialogues with a simulated user.",
    False: "Simulated dialogues that draw on real people's records.",
    None: "Simulated dialogues.",
}
_WIDTHS = {NegotiationLayout(slots).space().shape for slots in range(2, MAX_SLOTS + 1)}


def export_dialogues(
    dataset_id: str,
    env: gym.Env[Any, Any] | str,
    agent: Any = None,
    dialogues: int = 1000,
    seed: int = 0,
    *,
    description: str = "",
    author: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> minari.MinariDataset:
    """Play dialogues, and store them among Minari's local datasets, whole or not at all.

    Of a recorded person, the dataset holds only the dialogues that were played.

    Args:
        dataset_id: Such as "negotiation/random-v0". An existing dataset is never replaced.
        env: A game from `gym.make`, or its id.
        agent: An agent for one user, which may learn as it goes; or a function from an observation
            to an action. By default, actions are random.
        dialogues: How many episodes to record.
        seed: Of the first dialogue, from which the others follow, and of random actions.
        description: Stored in the metadata, after a sentence on whether the user is synthetic.
        author: Stored in the metadata.
        progress: Called with 1 after each dialogue.
    """
    checks.integer("dialogues", dialogues, 1)
    checks.integer("seed", seed, 0)
    if not isinstance(env, gym.Env):
        env = gym.make(checks.choice("env, unless it is from gym.make,", env, NATIVE_IDS.values()))
    if not (agent is None or callable(agent) or hasattr(agent, "act")):
        raise checks.validation_error(
            "agent", "an object with act(turn), a function or None", agent
        )
    synthetic = _is_synthetic(env)
    metadata = {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": "random" if agent is None else type(agent).__name__,
        "description": f"{_ORIGINS[synthetic]} {description}".strip(),
        "requirements": [f"dialogym>={__version__}"],
        "dialogym": {**files.stamp(*FORMAT), "seed": seed},
        **({"author": {author}} if author else {}),
    }
    # The env's arguments would hold a recorded person's whole record.
    spec = _spec(env) if synthetic or all(isinstance(user, str) for user in _users(env)) else None
    with _new_folder(dataset_id) as folder:
        storage = MinariStorage.new(folder, env.observation_space, env.action_space, spec)
        storage.update_metadata(metadata)
        storage.update_episodes(_Recorder(env, agent, seed).episodes(dialogues, progress))
    return minari.load_dataset(dataset_id)


def read_samples(dataset: minari.MinariDataset | files.PathLike) -> Array:
    """The transitions of a dataset of `Negotiation-v0`, as `FittedQ.fit` takes them.

    Args:
        dataset: A Minari dataset, a local one's id, or its folder. Nothing is downloaded.
    """
    name = dataset.id if isinstance(dataset, minari.MinariDataset) else dataset
    try:
        opened = dataset if isinstance(dataset, minari.MinariDataset) else _open(dataset)
        observations, actions = opened.observation_space, opened.action_space
        if actions != gym.spaces.Discrete(ACTIONS) or observations.shape not in _WIDTHS:
            raise InputError(
                f"{name}: Fitted-Q needs dialogues of Negotiation-v0; these have the actions "
                f"{actions} and observations of shape {observations.shape}"
            )
        parts = [
            (seen[:-1], episode.actions, episode.rewards, seen[1:], episode.terminations)
            for episode in opened.iterate_episodes()
            for seen in [episode.observations[:, :TRACKER].copy()]
        ]
        if not parts:
            raise InputError(f"{name} holds no dialogues")
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        if not all(np.isfinite(column).all() for column in columns):
            raise InputError(f"{name} holds an observation or a reward that is not finite")
        return make_samples(*columns)
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, AssertionError, RuntimeError) as error:
        raise InputError(f"{name}: damaged, or not a Minari dataset ({error!r})") from error


def fit_from_dataset(dataset: minari.MinariDataset | files.PathLike, **settings: Any) -> FittedQ:
    """Train Fitted-Q on a dataset's dialogues alone.

    Args:
        dataset: A Minari dataset of `Negotiation-v0`, a local one's id, or its folder.
        **settings: Those of `FittedQ.fit`.
    """
    return FittedQ.fit(read_samples(dataset), **settings)


class _Recorder:
    """Plays an agent on one env, and gives its turns their masks and words."""

    def __init__(self, env: gym.Env[Any, Any], agent: Any, seed: int) -> None:
        self._env, self._agent, self._seed = env, agent, seed
        self._space = deepcopy(env.action_space)
        self._space.seed(seed)

    def masks(self) -> Any:
        return self._env.get_wrapper_attr("action_masks")()

    def texts(self) -> Any:
        return self._env.get_wrapper_attr("text")()

    def episodes(
        self, count: int, progress: Callable[[int], None] | None
    ) -> Iterator[EpisodeBuffer]:
        for number in range(count):
            yield self._episode(None if number else self._seed)
            if progress:
                progress(1)

    def _episode(self, seed: int | None) -> EpisodeBuffer:
        observation, info = self._env.reset(seed=seed)
        observations, infos, moves, ended = [observation], [info], [], False
        state = CurrentState(self)
        while not ended:
            action = self._act(Turn(observation, len(infos) == 1, True, True, state))
            state.expire()
            after, reward, terminated, truncated, info = self._env.step(action)
            state = CurrentState(self)
            if offers(self._agent, Learns):
                results = reward, after, terminated, truncated, info
                self._agent.observe(Step(observation, action, *results, True, state))
            moves.append((deepcopy(action), reward, terminated, truncated))
            observations.append(observation := after)
            infos.append(info)
            ended = terminated or truncated
        state.expire()
        actions, rewards, terminations, truncations = map(_column, zip(*moves, strict=True))
        return EpisodeBuffer(
            seed=seed,
            observations=_column(observations),
            actions=actions,
            rewards=rewards,
            terminations=terminations,
            truncations=truncations,
            infos=_column(infos),
        )

    def _act(self, turn: Turn) -> Any:
        if hasattr(self._agent, "act"):
            return self._agent.act(turn)
        return self._space.sample() if self._agent is None else self._agent(turn.observation)


def _column(values: Any) -> Any:
    """Stack the steps' values. Dicts keep only common keys: Minari wants one for every step."""
    if isinstance(values[0], dict):
        shared = [key for key in values[0] if all(key in value for value in values)]
        return {key: _column([value[key] for value in values]) for key in shared}
    return list(values) if isinstance(values[0], str) else np.array(values)


def _users(env: gym.Env[Any, Any]) -> list[Any]:
    """The users among the arguments of the env and of its wrappers."""
    if env.spec is None:
        return []
    names = {game.user_argument for game in GAMES.values()}
    users = [value for name, value in env.spec.kwargs.items() if name in names]
    for wrapper in env.spec.additional_wrappers:
        listed = (wrapper.kwargs or {}).get("users")
        users += listed if isinstance(listed, list | tuple) else []
    return users


def _is_synthetic(env: gym.Env[Any, Any]) -> bool | None:
    """Whether all of the env's users are invented, or None where that is not known."""
    if env.has_wrapper_attr("synthetic"):
        return bool(env.get_wrapper_attr("synthetic"))
    if not isinstance(env.unwrapped, DialogueEnv):
        return None
    lanes = env.unwrapped._lanes
    if not all(lanes.provenance(lanes.parse_user(user))[1] for user in lanes.pool + _users(env)):
        return False
    wrappers = env.spec.additional_wrappers if env.spec else ()
    drawn = any(callable((wrapper.kwargs or {}).get("users")) for wrapper in wrappers)
    return None if drawn else True


def _spec(env: gym.Env[Any, Any]) -> EnvSpec | None:
    try:
        if env.spec is not None:
            env.spec.to_json()
    except (TypeError, ValueError) as error:
        warnings.warn(
            f"the env's arguments are not plain JSON ({error}), so the dialogues are stored, but "
            "recover_environment() will not work",
            stacklevel=3,
        )
        return None
    return env.spec


@contextmanager
def _new_folder(dataset_id: str) -> Iterator[Path]:
    """A hidden folder for a dataset's data, renamed to the dataset's if the block succeeds."""
    try:
        namespace = parse_dataset_id(dataset_id)[0]
    except (TypeError, ValueError):
        allowed = "a name with a version, such as negotiation/random-v0"
        raise checks.validation_error("dataset_id", allowed, dataset_id) from None
    draft = None
    try:
        if (place := get_dataset_path(dataset_id)).exists():
            raise InputError(f"the dataset {dataset_id} exists, in {place}: choose another version")
        # Resolved, since Minari cannot write below a relative path.
        draft = Path(tempfile.mkdtemp(".draft", ".", get_dataset_path().resolve()))
        (draft / "dataset").mkdir()
        yield draft / "dataset" / "data"
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        (draft / "dataset").rename(place)
    except OSError as error:
        raise InputError(f"cannot write the dataset {dataset_id}: {error}") from error
    finally:
        if draft:
            shutil.rmtree(draft, ignore_errors=True)


def _open(dataset: files.PathLike) -> minari.MinariDataset:
    if not isinstance(dataset, str | os.PathLike):
        raise checks.validation_error("dataset", "a Minari dataset, its id or its folder", dataset)
    folder = Path(dataset) if Path(dataset, "data").is_dir() else get_dataset_path(str(dataset))
    if not (folder / "data").is_dir():
        local = checks.listed(minari.list_local_datasets()) or "none"
        raise InputError(f"no dataset {dataset} was found; the local ones are: {local}")
    # Without its spaces, Minari would make the env that the file names, and so run any code.
    if not {"observation_space", "action_space"} <= set(
        MinariStorage.read_raw_metadata(folder / "data")
    ):
        raise InputError(f"{dataset}: its metadata lacks observation_space or action_space")
    return minari.MinariDataset(folder / "data")
