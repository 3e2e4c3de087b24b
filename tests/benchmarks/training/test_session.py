"""Every kind of game through every text route, and `Session` against `chat`."""

import copy
import json
import pickle
from itertools import pairwise
from pathlib import Path

import gymnasium as gym
import pytest
from openai.types.chat import ChatCompletionMessage

from dialogym import (
    Evaluator,
    InputError,
    Session,
    TextDialogue,
    Tool,
    bench,
    language_method,
    make_track,
)
from dialogym.agents.language.method import ChatMethod
from dialogym.benchmarks.training.users import TrainingUsers
from tests.benchmarks.training.text_games import (
    COLOURS,
    NumericColours,
    ScriptedEndpoint,
    TextColours,
    call,
    colour_track,
    scripted,
)

MEMORIES = ["none", "conversation", "transcripts", "summary", "retrieval"]
OUTSIDE = [NumericColours, TextColours]
BUDGETS = {"sources": 2, "targets": 2, "learning": 3}
COFFEE = make_track({"name": "c", "game": "coffee", "budgets": BUDGETS, "rules": {"terse": True}})
NEGOTIATION = make_track({"name": "n", "game": "negotiation", "budgets": BUDGETS})


@pytest.fixture(scope="module")
def endpoint():
    with ScriptedEndpoint() as server:
        yield server


def play(session):
    prompts = []
    while not session.done:
        prompts.append((session.messages, session.tools))
        session.step(scripted(*prompts[-1]))
    return prompts


def scores(track, method, **settings):
    return Evaluator(track.split(), method, settings).meet().dialogues["score"].tolist()


@pytest.mark.parametrize("game", [COFFEE, NEGOTIATION, *OUTSIDE], ids=list("cnNT"))
@pytest.mark.parametrize(
    ("memory", "tools"), [*((memory, True) for memory in MEMORIES), ("conversation", False)]
)
def test_a_model_sees_the_same_messages_as_under_chat(endpoint, game, memory, tools):
    track = colour_track(game) if game in OUTSIDE else game
    session = Session(track, 5, memory, tools, ask=scripted)
    prompts = play(session)
    endpoint.requests.clear()
    settings = {"model": "m", "url": endpoint.url, "memory": memory, "tools": tools}
    played = Evaluator(TrainingUsers(track).split(5), ChatMethod, settings).meet()
    requests = [(request["messages"], request.get("tools")) for request in endpoint.requests]
    assert [r for r in requests if "You keep one note" not in r[0][0]["content"]] == prompts
    assert played.dialogues["score"].tolist() == pytest.approx(session.scores)
    assert session.reward == pytest.approx(sum(session.scores))
    if game in OUTSIDE:  # Only a dialogue's last words show the colour.
        assert session.scores == [0] + [memory != "none"] * 3


@pytest.mark.parametrize("game", OUTSIDE)
def test_an_outside_game_is_played_by_a_function_on_the_leaderboard(game):
    board = bench([colour_track(game)], [language_method(scripted)], jobs=1)
    (row,) = board.rows()
    assert (row["score"], row["unread"], row["calls"]) == (0.75, 0, 8)
    assert board.runs[0].transcripts[0]["lines"][1].endswith("[read as: Is it red?]")


@pytest.mark.parametrize("game", OUTSIDE)
def test_an_outside_game_is_played_by_a_batched_text_agent(game):
    class Echo:
        action_mode = "text"
        replies = ("", "")

        def __init__(self, task, seed): ...

        def new_agents(self, seeds):
            return self

        def act(self, turn):
            assert ["Be brief." in rules for rules in turn.instructions] == [True, True]
            return self.replies

        def observe(self, step):
            assert all(step.info["reason"]) == (step.action[0] == "")
            self.replies = [words.split("[")[0] for words in step.next_text]

    assert scores(colour_track(game), Echo) == [0, 1, 1, 1] * 2


@pytest.mark.parametrize("game", OUTSIDE)
def test_an_outside_game_is_a_text_dialogue(game):
    env = TextDialogue(game(motto="Be kind."))
    words, info = env.reset(options={"user": 2})
    assert (words, "Be kind." in info["instructions"]) == ("Guess.", True)
    assert env.step("<think>red</think>Blue, maybe: blue!")[:2] == ("It was blue.", 1)
    env.reset()
    words, reward, *_, info = env.step("<think>red")
    assert (words, reward) == (f"It was red. [not understood: {info['reason']}]", 0)


def test_an_env_with_text_spaces_gets_json_and_any_characters_as_they_are():
    env = TextDialogue(TextColours())
    env.reset()
    assert env.step('{"the user’s": "red"}')[1] == 1


def test_an_informed_reference_sees_each_lanes_env():
    class Told:
        def __init__(self, task, seed): ...

        def new_informed_agents(self, seeds, privileged):
            self.lanes = privileged.lanes
            return self

        def act(self, turn):
            return [self.lanes.env(lane).colour for lane in range(2)]

    evaluator = Evaluator(colour_track(NumericColours).split(), Told, informed=True)
    assert evaluator.meet().dialogues["score"].tolist() == [1] * 8


def test_a_game_without_words_or_instructions_says_what_it_lacks():
    class Mute(NumericColours):
        def __init__(self, motto): ...

    class Unexplained(TextColours):
        def reset(self, **arguments):
            return super().reset(**arguments)[0], {}

    with pytest.raises(InputError, match="Mute cannot be played in words"):
        Session(colour_track(Mute))
    with pytest.raises(InputError, match=r'must give info\["instructions"\]'):
        Session(colour_track(Unexplained))


@pytest.mark.parametrize("track", [COFFEE, NEGOTIATION], ids=["coffee", "negotiation"])
@pytest.mark.parametrize("tools", [True, False])
def test_a_conversation_only_grows_and_its_roles_alternate(track, tools):
    prompts = [messages for messages, _ in play(Session(track, 1, "conversation", tools))]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(prompts))
    last = prompts[-1]
    assert all((turn["role"] == "assistant") == (at % 2 == 1) for at, turn in enumerate(last[1:]))
    text = json.dumps(last)
    assert text.count("[next dialogue]") == text.count("[score ") == 2
    # Only in negotiation are the instructions new in each dialogue.
    assert text.count("In each turn, say") == (1 if track is COFFEE else 3)


def test_a_conversation_may_keep_only_the_latest_dialogues():
    messages, _ = play(Session(NEGOTIATION, 1, "conversation", remembered=1))[-1]
    assert json.dumps(messages).count("In each turn, say") == 2


def test_a_seed_fixes_the_user_and_a_copy_goes_on_alike():
    session = Session("language-mixed", 3, dialogues=2)
    session.messages[0]["content"] = "changed by the caller"
    copies = [copy.deepcopy(session), pickle.loads(pickle.dumps(session))]
    prompts = play(Session("language-mixed", 3, dialogues=2))
    assert [play(each) for each in (session, *copies)] == [prompts] * 3
    assert play(Session("language-mixed", 4, dialogues=2)) != prompts
    assert len(session.scores) == 2


def test_a_reply_may_be_text_a_dict_or_the_clients_object():
    message = call("ask", slot="size")
    template = {"tool_calls": [{"function": {"name": "ask", "arguments": {"slot": "size"}}}]}
    for reply in ["What size?", message, ChatCompletionMessage(**message), template]:
        session = Session(COFFEE)
        assert session.step(reply) > 0
        *_, asked, answer = json.loads(json.dumps(session.messages))
        assert answer.get("tool_call_id") == asked.get("tool_calls", [{}])[0].get("id") != ""
    session = Session(COFFEE)
    assert session.step("What size?", cut_off=True) < 0
    assert "cut off" in session.reason


def test_a_memory_may_ask_for_its_task_and_may_be_named_by_its_file():
    class Menus:
        def __init__(self, ask, task):
            self.text = f"{task.game}: {', '.join(task.menu['size'])}"

        def recall(self, opening):
            return self.text

        def remember(self, dialogue): ...

    assert (
        Session(COFFEE, memory=Menus).messages[0]["content"].endswith("coffee: tall, grande, venti")
    )
    diary = f"{Path(__file__).parents[3] / 'examples' / 'own_memory.py'}:Diary"
    messages, _ = play(Session(COFFEE, memory=diary, ask=lambda _: "A tea."))[-1]
    assert "2. A tea." in messages[0]["content"]


def test_any_argument_has_a_distinct_name_that_providers_accept():
    names = ["cup size", "cup_size", "Cup Size!", "飲み物", "サイズ", "crème", "x" * 70]
    properties = Tool("offer", "", dict.fromkeys(names, COLOURS)).properties
    expected = ["cup_size_2", "cup_size", "cup_size_3", "argument", "argument_2", "creme", "x" * 56]
    assert properties == dict(zip(expected, names, strict=True))


def test_mistakes_are_named():
    with pytest.raises(InputError, match="ask=function"):
        play(Session(COFFEE, memory="summary"))
    with pytest.raises(InputError, match="memory must be one of none, conversation"):
        Session(COFFEE, memory="perfect")
    with pytest.raises(InputError, match="seed must be"):
        Session(COFFEE, -1)
    with pytest.raises(InputError, match="a reply must be text or an assistant message"):
        Session(COFFEE).step({"choices": []})
    with pytest.raises(InputError, match="an env's text_interface must be a TextInterface"):
        TextDialogue(type("Odd", (gym.Env,), {"text_interface": "words"})())
    play(session := Session(COFFEE))
    with pytest.raises(InputError, match="this session is over"):
        session.step("Hello?")
