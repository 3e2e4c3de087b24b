import json
import stat
from pathlib import Path

import pytest

from dialogym import Evaluator, InputError, Session, export_chats, import_orders, make_track
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.benchmarks.shop.invented import write_orders
from dialogym.benchmarks.training.users import TrainingUsers
from tests.benchmarks.training.text_games import NumericColours, TextColours, colour_track

BUDGETS = {"sources": 4, "source_dialogues": 4, "targets": 2, "learning": 4}
MENU = {"hot drink": ["tea", "cocoa"], "size": ["small", "large"]}
COFFEE = make_track({"name": "c", "game": "coffee", "menu": MENU, "budgets": BUDGETS})
NEGOTIATION = make_track({"name": "n", "game": "negotiation", "budgets": BUDGETS})


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


@pytest.mark.parametrize(("track", "method"), [(COFFEE, "counts"), (NEGOTIATION, "threshold")])
@pytest.mark.parametrize("tools", [True, False])
@pytest.mark.parametrize(
    ("memory", "count"), [("conversation", 1), ("transcripts", 4), ("none", 4)]
)
def test_a_session_that_repeats_the_file_sees_it_and_scores_as_the_method(
    tmp_path, track, method, tools, memory, count
):
    out = tmp_path / "chats.jsonl"
    summary = export_chats(track, method, out, users=1, memory=memory, tools=tools)
    session, lines = Session(track, 0, memory, tools), lines_of(out)
    for line in lines:
        assert (line["tools"], line["synthetic"]) == (session.tools, True)
        for turn in range(2, len(line["messages"]), 2):
            assert session.messages == line["messages"][:turn]
            session.step(line["messages"][turn])
    assert (session.done, len(lines), summary["lines"]) == (True, count, count)
    split = TrainingUsers(track).split(0, 1, with_sources=True)
    evaluator = Evaluator(split, parse_methods([method])[0].load())
    evaluator.pretrain()
    assert session.scores == pytest.approx(evaluator.meet().dialogues["score"].tolist())
    assert summary["score"] == pytest.approx(session.reward / 4)


@pytest.mark.parametrize(("game", "action"), [(NumericColours, 1), (TextColours, "green")])
def test_an_outside_game_and_method(tmp_path, game, action):
    class Green:
        def __init__(self, task, seed): ...

        def new_agent(self, seed):
            return self

        def act(self, turn):
            return action

        def observe(self, step):
            assert "colour" in step.info

    out = tmp_path / "chats.jsonl"
    assert export_chats(colour_track(game), Green, out, users=3, memory="none")["lines"] == 12
    assert all("green" in json.dumps(line["messages"][2]) for line in lines_of(out))


def test_the_command_says_how_to_score_what_is_trained(cli):
    run = cli("export", "language-mixed", "--method", "ask-all", "--users", 2, "--no-tools")
    assert "Wrote chats.jsonl. Users: 2. Dialogues: 20. Lines: 2." in run.out
    assert "memory=conversation,tools=false" in run.out
    assert [line["tools"] for line in lines_of("chats.jsonl")] == [None, None]


def test_recorded_customers_are_marked_credited_and_kept_private(tmp_path, caplog):
    write_orders(tmp_path / "orders.csv", 300)
    columns = {"customer": "Customer", "slots": ["Drink", "Size"], "time": "Time"}
    shop, _ = import_orders(tmp_path / "orders.csv", **columns)
    track = shop.track.model_copy(update={"credit": "A shop", "licence": "CC BY 4.0"})
    export_chats(track, "last-order", out := tmp_path / "chats.jsonl", users=2)
    origins = {(line["synthetic"], line["credit"], line["licence"]) for line in lines_of(out)}
    assert origins == {(False, "A shop", "CC BY 4.0")}
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    assert "holds real people's records" in caplog.text


def test_a_mistake_leaves_the_old_file(tmp_path):
    (out := tmp_path / "chats.jsonl").write_text("old")
    with pytest.raises(InputError, match="cannot be put into words"):
        export_chats(NEGOTIATION, "random", out)
    with pytest.raises(InputError, match="counts plays only coffee"):
        export_chats(NEGOTIATION, "counts", out)
    with pytest.raises(InputError, match="summary needs a model"):
        export_chats(COFFEE, "counts", out, memory="summary")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
