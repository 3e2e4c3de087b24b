"""A `-v0` never changes. A failure here asks for a new version, not for a new digest."""

import hashlib

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

from dialogym import load_track
from dialogym.envs.negotiation.users import PRESETS, STAND_INS

HARSH = {"dearest_first": True, "hangs_up_early": True}
RECORD = {
    "orders": [
        {"drink": drink, "size": size}
        for drink, size in zip("abacabaabc", "SLSSLLSSSL", strict=True)
    ],
    "times": [f"2026-03-{day:02}T{7 + 5 * (day % 3):02}:30" for day in range(1, 11)],
}
SHOP = {"menu": {"drink": list("abc"), "size": list("SL")}, "context": True}
GAMES = {
    **{name: ("Negotiation-v0", {"user": name}) for name in [*PRESETS, *STAND_INS]},
    "harsh": ("Negotiation-v0", {"user": HARSH}),
    "two slots": ("Negotiation-v0", {"slots": 2}),
    "64 slots": ("Negotiation-v0", {"slots": 64, "user": "pu4"}),
    "regular": ("CoffeeOrder-v0", {}),
    "undecided": ("CoffeeOrder-v0", {"customer": "undecided"}),
    "factored": ("CoffeeOrder-v0", {"action_mode": "factored"}),
    "history": ("CoffeeOrder-v0", {"history": True}),
    "drift": ("CoffeeOrder-v0", {"drift": 0.2}),
    "context": ("CoffeeOrder-v0", {"context": True}),
    "noisy": ("CoffeeOrder-v0", {"error_rate": 0.2}),
    "terse": ("CoffeeOrder-v0", {"terse": True}),
    "rewards": ("CoffeeOrder-v0", {"rewards": {"stated": -0.1, "right": 0, "turn": -0.2}}),
    "tips": ("CoffeeOrder-v0", {"tips": True}),
    "harder tips": ("CoffeeOrder-v0", {"tips": True, "terse": True, "error_rate": 0.2}),
    "remarks": ("CoffeeOrder-v0", {"remarks": True}),
    "targets' remarks": ("CoffeeOrder-v0", {"remarks": True, "customer": {"wordings": "targets"}}),
    "replay": ("CoffeeOrder-v0", {"customer": RECORD, **SHOP}),
    "knn": ("CoffeeOrder-v0", {"customer": {**RECORD, "model": "knn"}, **SHOP}),
}
ALL_RULES = {"history": True, "drift": 0.2, "context": True, "error_rate": 0.2, "terse": True}
TWO_PLAYERS = {
    "two players": ("Negotiation-v0", {}),
    "two at the counter": ("CoffeeOrder-v0", {}),
    "two under all rules": ("CoffeeOrder-v0", {"action_mode": "factored", **ALL_RULES}),
}
# The digests hold the default menu's greetings, which other menus word without coffee.
GREETINGS = {
    "I'd like to order.": "I'd like to order a coffee.",
    "Could I place an order, please?": "Could I get a coffee, please?",
    "One order for me, please.": "One coffee for me, please.",
    "I'm here to order.": "I'm here for a coffee.",
}
GOLDEN = {
    "pu1": "86cdd10476ed",
    "pu2": "3b4f90f0a873",
    "pu3": "3b4f90f0a873",
    "pu4": "39d402e7b628",
    "pu5": "bbb8ce98e0db",
    "pu6": "6f80d253102c",
    "pu7": "1ee9ccaadea6",
    "alex-like": "c2c0a67a4ed2",
    "nico-like": "7ee603d3618f",
    "merwan-like": "3953ade1c4d8",
    "will-like": "b8591729a083",
    "harsh": "1f3a6f83516b",
    "two slots": "24bc4d3be980",
    "64 slots": "56be4fd07cea",
    "regular": "94e3cf3fe10f",
    "undecided": "7717c639a0f6",
    "factored": "99e0a6ec4c6a",
    "history": "cecbf416f5f8",
    "drift": "b8c870f38e95",
    "context": "35650fec9214",
    "noisy": "5de8e0ebf99b",
    "terse": "e80b909e176e",
    "rewards": "9d07d8900a1e",
    "tips": "43840ecd7e38",
    "harder tips": "6f390b25997a",
    "remarks": "ddc995ae72d1",
    "targets' remarks": "7dfb26b0d29f",
    "replay": "c411e4c753b6",
    "knn": "1d64a40715e7",
    "two players": "51ff5b150a7a",
    "two at the counter": "66e51d618179",
    "two under all rules": "14ce93ee0da4",
    "coffee-cold": "8c40ef8e30e7",
    "coffee-context": "efaa91c4fc90",
    "coffee-discovery": "72f2b80a6d22",
    "coffee-remarks": "0ea0a781225a",
    "coffee-drift": "968b3cc70cf1",
    "coffee-large": "860a1d3230c9",
    "coffee-mixed": "1ef3b8c3db32",
    "coffee-noisy": "deea65d25978",
    "coffee-paper": "3e490293a11b",
    "coffee-terse": "edf6a07b0d73",
    "negotiation-cold": "201ef39da4b7",
    "negotiation-knn": "1e0821fe8b8c",
    "negotiation-paper": "7474e1b35984",
}


class Recorder:
    def __init__(self):
        self._hash = hashlib.sha256()
        self._rng = np.random.RandomState(0)  # Its stream is frozen across NumPy versions.

    def add(self, *parts):
        for part in parts:
            if not isinstance(part, str):
                # Rounded, since exp and log may differ in their last bit between processors.
                part = str(np.round(np.asarray(part, float) * 1e4).astype(int).tolist())
            self._hash.update(part.encode())

    def action(self, space, mask):
        """Mostly a sensible one, so that dialogues get somewhere."""
        sizes = np.ravel(getattr(space, "nvec", None) if space.shape else space.n)
        parts = [self._rng.randint(size) for size in sizes]
        if self._rng.rand() < 0.8:
            sensible = np.flatnonzero(mask[: sizes[0]])
            parts[0] = self._rng.choice(sensible[: self._rng.choice([5, 25, 1000])])
        return parts if space.shape else parts[0]

    def digest(self):
        return self._hash.hexdigest()[:12]


def game_digest(env_id, arguments):
    env, record = gym.make(env_id, render_mode="ansi", **arguments).unwrapped, Recorder()
    for dialogue in range(60):
        observation, info = env.reset(seed=None if dialogue else 7)
        record.add(observation, list(info.values()))
        while not info["outcome"]:
            mask = env.action_masks()
            observation, *flags, info = env.step(record.action(env.action_space, mask))
            record.add(mask, observation, flags, list(info.values()), env.text())
        transcript = env.render()
        for neutral, with_coffee in GREETINGS.items() if "menu" in arguments else ():
            transcript = transcript.replace(neutral, with_coffee)
        record.add(transcript)
    return record.digest()


def two_player_digest(env_id, arguments):
    env = pettingzoo.make("aec", f"dialogym/{env_id}", render_mode="ansi", **arguments)
    record = Recorder()
    for dialogue in range(60):
        env.reset(seed=None if dialogue else 7)
        for agent in env.agent_iter():
            observation, reward, ended, cut, info = env.last()
            record.add(agent, observation, reward, env.render())
            mask = info["action_mask"]
            mask = mask[0] if isinstance(mask, tuple) else mask
            if env_id == "CoffeeOrder-v0":
                record.add(mask, [ended, cut])
            env.step(None if ended or cut else record.action(env.action_space(agent), mask))
    return record.digest()


def track_digest(name):
    track, record = load_track(name), Recorder()
    split = track.split(seed=0, replicate=1, targets=5)
    record.add([track.seeds, track.sources, track.targets, split.test], track.scored)
    record.add(split.source_dialogues, split.learning)
    lanes, sources = split.open_targets(range(5), "factored"), split.open_sources("factored")
    for _ in range(30):
        record.add(lanes.begin())
        for _ in range(4):
            actions = [record.action(lanes.action_space, mask) for mask in lanes.masks()]
            commands = 2 * (lanes.results()[3]["outcome"] != 0).view(np.uint8)
            record.add(
                lanes.advance(commands, lanes.checked(commands, actions)), lanes.results()[0]
            )
        for source in sources[0], sources[-1]:
            record.add(source.reset()[0])
            record.add(source.step(record.action(source.action_space, source.action_masks()))[0])
    return record.digest()


@pytest.mark.parametrize("name", GAMES)
def test_games(name):
    assert game_digest(*GAMES[name]) == GOLDEN[name]


@pytest.mark.parametrize("name", TWO_PLAYERS)
def test_two_players(name):
    assert two_player_digest(*TWO_PLAYERS[name]) == GOLDEN[name]


@pytest.mark.parametrize("name", [name for name in GOLDEN if name.startswith(("coffee", "nego"))])
def test_tracks(name):
    assert track_digest(name) == GOLDEN[name]
