"""Two outside games in words, a scripted model for each game, and an endpoint for a model."""

import json
import re

import gymnasium as gym

from dialogym import Game, TextInterface, Tool, Unreadable, make_track, register_game
from dialogym.benchmarks.stand_in import StandIn

COLOURS = ["red", "green", "blue"]
PASS = len(COLOURS)


class ColourText(TextInterface):
    tools = (Tool("guess", "Guess the colour.", {"the colour": COLOURS}),)

    def __init__(self, motto):
        self.motto = motto

    def instructions(self, observation):
        return f"Guess the colour. {self.motto}"

    def read(self, text, observation):
        named = [index for index, colour in enumerate(COLOURS) if colour in text.lower()]
        if len(named) != 1:
            raise Unreadable("name one colour")
        return named[0]

    def call(self, tool, arguments, observation):
        return tool.choice("the colour", arguments)

    def unread(self, observation):
        return PASS

    def write(self, action, observation):
        return "I pass." if action == PASS else f"Is it {COLOURS[action]}?"

    def write_call(self, action, observation):
        return "guess", {"the colour": COLOURS[action]}


class NumericColours(gym.Env):
    """One guess at the user's colour, which only the last words reveal."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(PASS + 1)

    def __init__(self, motto=""):
        self.text_interface = ColourText(motto)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.colour, self.words = (options or {}).get("user", 0) % 3, "Guess."
        return 0, {}

    def step(self, action):
        right, self.words = bool(action == self.colour), f"It was {COLOURS[self.colour]}."
        return 0, float(right), True, False, {"is_success": right, "colour": self.colour}

    def text(self):
        return self.words


class TextColours(gym.Env):
    """The same game with `Text` spaces, and with instructions that differ between dialogues."""

    observation_space = action_space = gym.spaces.Text(60)

    def __init__(self, motto=""):
        self.motto = motto

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.colour = COLOURS[(options or {}).get("user", 0) % 3]
        ticket = self.np_random.integers(1000)
        return "Guess.", {"instructions": f"Guess the colour. {self.motto} Ticket {ticket}."}

    def step(self, action):
        right = self.colour in action
        info = {"is_success": right, "colour": self.colour}
        return f"It was {self.colour}.", float(right), True, False, info


def colour_track(env):
    name = env.__name__
    if f"{name}-v0" not in gym.registry:
        gym.register(f"{name}-v0", env, disable_env_checker=True)
    register_game(Game(name, f"{name}-v0"))
    users = {"type": "listed", "sources": [4, 5], "targets": [1, 2]}
    content = {"name": name, "game": name, "seeds": 1, "rules": {"motto": "Be brief."}}
    return make_track(content | {"population": users, "budgets": {"learning": 4}})


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": "x", "type": "function", "function": function}]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def scripted(messages, tools=None):
    """Remembers a colour if the prompt shows one. In the other games it cycles through moves."""
    prompt = "\n".join(message["content"] or "" for message in messages)
    if prompt.startswith("You keep one note"):
        return prompt.rpartition("\n\n")[2]
    if prompt.startswith("Guess the colour. Be brief."):
        colour = [*re.findall(r"It was (\w+)", prompt), "red"][0]
        return call("guess", the_colour=colour) if tools else f"<think>blue?</think>Is it {colour}?"
    turn = len(messages) // 2 - 1
    if "time to meet" in prompt:
        moves = [("How about Monday 9:00?", call("propose", time="Monday 9:00"))]
        moves += [("Hm.", "Hm."), ("Agreed.", call("accept"))]
    else:
        slots = ["drink", "temperature", "size", "address"]
        moves = [(f"What {slot}?", call("ask", slot=slot)) for slot in slots]
        moves += [("Hm.", "Hm."), ("Please pay.", call("pay"))]
    return moves[turn % len(moves)][bool(tools)]


class ScriptedEndpoint(StandIn):
    def __init__(self):
        super().__init__()
        self.requests = []

    def completion(self, request):
        self.requests.append(request)
        reply = scripted(request["messages"], request.get("tools"))
        message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
        return {"choices": [{"message": message, "finish_reason": "stop"}]}
