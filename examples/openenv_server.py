"""Serve a track's sessions through OpenEnv. It needs `pip install openenv`.

    python examples/openenv_server.py language-drift 8000

An episode is all the dialogues with one training user. Episodes with the same seed have the same
user, as the rollouts of a GRPO group must. A client needs only OpenEnv:

    from openenv.core import GenericEnvClient

    with GenericEnvClient(base_url="http://127.0.0.1:8000").sync() as env:
        result = env.reset(seed=7)
        while not result.done:
            reply = model(result.observation["messages"], result.observation["tools"])
            result = env.step({"reply": reply})
"""

import secrets
import sys
from functools import partial
from typing import Any

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app

from dialogym import Session, load_track


class Reply(Action):
    reply: str | dict[str, Any]  # text, or an assistant message with a tool call


class Prompt(Observation):
    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]] | None


class SessionEnvironment(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True  # Each connection gets an instance.

    def __init__(self, track, **settings):
        super().__init__()
        self.new_session = partial(Session, track, **settings)
        self.session, self.progress = None, State()

    def reset(self, seed=None, episode_id=None, **kwargs):
        self.session = self.new_session(seed=secrets.randbits(31) if seed is None else seed)
        self.progress = State(episode_id=episode_id)
        return self.prompt(reward=None)

    def step(self, action, timeout_s=None, **kwargs):
        if self.session is None:
            raise RuntimeError("call reset() before step(), on the same connection")
        before = self.session.reward
        self.session.step(action.reply)
        self.progress.step_count += 1
        return self.prompt(self.session.reward - before)

    @property
    def state(self):
        return self.progress

    def prompt(self, reward):
        session = self.session
        return Prompt(
            messages=session.messages, tools=session.tools, done=session.done, reward=reward
        )


def main(track="language-mixed", port=8000):
    new_environment = partial(SessionEnvironment, load_track(track), memory="conversation")
    app = create_fastapi_app(new_environment, Reply, Prompt, max_concurrent_envs=64)
    uvicorn.run(app, host="127.0.0.1", port=int(port))


if __name__ == "__main__":
    main(*sys.argv[1:3])
