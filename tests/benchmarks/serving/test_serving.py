"""A method is trained on a synthetic shop, saved, and serves customers from their past orders."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

from dialogym import Evaluator, files
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.benchmarks.serving.barista import SERVING, TrainedBarista
from dialogym.benchmarks.serving.visit import CustomerVisit
from dialogym.benchmarks.shop import import_orders
from dialogym.benchmarks.shop.invented import MENU, write_orders
from dialogym.envs.coffee.menu import Menu
from dialogym.errors import DialogueOver, InputError
from dialogym.seeds import Role

METHODS = [f"{name},steps=300" if name == "attention" else name for name in SERVING]
USUAL = {"Drink": "Chai", "Size": "Large", "Milk": "Soy"}
COLUMNS = {"customer": "Customer", "slots": list(MENU), "time": "Time"}
NEW = {**USUAL, "Drink": "Matcha"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    write_orders(folder / "orders.csv", 1500)
    import_orders(folder / "orders.csv", **COLUMNS)[0].save(folder / "shop.json")
    return folder


@pytest.fixture(scope="module")
def saved(folder):
    def saved(method):
        if not (path := folder / f"{method}.npz").exists():
            TrainedBarista.train(folder / "shop.json", method).save(path)
        return path

    return saved


def effort(visit, wanted):
    """How many values the customer has to name."""
    named = 0
    while prompt := visit.prompt:
        slots = [prompt.ask] if prompt.ask else prompt.suggest
        said = {slot: wanted[slot] for slot in slots if prompt.suggest.get(slot) != wanted[slot]}
        visit.reply(said)
        named += len(said)
    assert visit.order == wanted
    return named


@pytest.mark.parametrize("method", METHODS)
def test_a_regular_need_say_nothing_and_leaves_no_trace(saved, method):
    barista = TrainedBarista.load(saved(method))
    stranger = barista.visit().prompt, effort(barista.visit(), USUAL)
    assert effort(barista.visit([USUAL] * 8), USUAL) == 0
    assert (barista.visit().prompt, effort(barista.visit(), USUAL)) == stranger


@pytest.mark.parametrize("method", METHODS)
def test_an_item_that_is_new_on_the_menu(saved, method):
    barista = TrainedBarista.load(saved(method))
    visit = barista.visit([USUAL] * 8 + [NEW])
    assert (visit.skipped, effort(visit, NEW)) == ([8], 1)
    today = {**barista.menu, "Drink": ["Matcha", "Latte", "Mocha"]}
    visit = TrainedBarista.load(saved(method), today).visit([USUAL] + [NEW] * 8)
    assert (visit.skipped, effort(visit, NEW)) == ([0], 0)


def test_the_shops_tastes_and_rewards_survive_the_file_and_a_changed_menu(folder, saved):
    shop, _ = import_orders(folder / "orders.csv", **COLUMNS, rewards="paper")
    assert TrainedBarista.train(shop.track).visit().prompt.ask  # The paper pays for asking.
    bestseller = {slot: values[0] for slot, values in MENU.items()}
    for menu in None, {slot: ["New", *values[::-1]] for slot, values in reversed(MENU.items())}:
        assert TrainedBarista.load(saved("bayes"), menu).visit().prompt.suggest == bestseller


@pytest.mark.parametrize("method", METHODS)
def test_it_serves_as_on_the_leaderboard(tmp_path, method):
    """Given the same people to learn from and the same wordings, every order costs the same."""
    write_orders(tmp_path / "orders.csv", 240)
    shop, _ = import_orders(tmp_path / "orders.csv", **COLUMNS, sources=9, context=True)
    TrainedBarista.train(shop.track, method, as_scored=True).save(tmp_path / "barista.npz")
    barista, efforts, split = TrainedBarista.load(tmp_path / "barista.npz"), [], shop.track.split(0)
    seeds = split.seeds.streams(Role.TARGET_DIALOGUES, range(len(shop.targets)))
    for customer, seed in zip(map(shop.customer, shop.targets), seeds, strict=True):
        orders, times = customer["orders"], customer["times"]
        for at, order in enumerate(orders):
            efforts.append(effort(barista.visit(orders[:at], times[:at], times[at], seed), order))
    [spec] = parse_methods([method])
    evaluator = Evaluator(split, spec.load(), spec.settings)
    evaluator.pretrain()
    assert efforts == evaluator.meet().dialogues["effort"].tolist()


@pytest.mark.parametrize("method", METHODS)
def test_a_refused_suggestion_is_not_made_again(saved, method):
    visit, refused = TrainedBarista.load(saved(method)).visit([USUAL] * 8), []
    while prompt := visit.prompt:
        if prompt.ask:
            visit.reply({prompt.ask: USUAL[prompt.ask]})
        else:
            assert prompt.suggest not in refused
            refused.append(prompt.suggest)
            visit.decline()
    assert (refused[0], visit.order) == (USUAL, USUAL)


@pytest.mark.parametrize(
    ("times", "now", "name"),
    [(None, "soon", "now"), (["2025-01-01"], "", "now"), ([8], "2025-01-01", r"times\[0\]")],
)
def test_a_bad_time_is_named(saved, times, now, name):
    with pytest.raises(InputError, match=f"^{name} must be an ISO time"):
        TrainedBarista.load(saved("counts")).visit([USUAL], times, now)


def test_a_customer_may_decline_and_may_say_more_than_was_asked(folder, saved):
    barista = TrainedBarista.load(saved("counts"))
    visit = barista.visit([USUAL] * 5)
    assert visit.prompt.suggest == USUAL
    assert visit.decline().suggest != USUAL
    shop, _ = import_orders(folder / "orders.csv", **COLUMNS, rewards="paper")  # So that it asks.
    visit = TrainedBarista.train(shop.track, "counts").visit()
    first = visit.prompt
    others = {slot: value for slot, value in NEW.items() if slot != first.ask}
    assert visit.reply(others) == first
    assert visit.reply({first.ask: NEW[first.ask]}) is None
    assert visit.order == NEW
    with pytest.raises(DialogueOver):
        visit.reply()


def test_the_order_is_taken_even_if_the_method_talks_nonsense():
    class OnlyCharges:
        def act(self, turn):
            return np.array([len(MENU), 0, 0, 0])

    visit = CustomerVisit(OnlyCharges(), {"menu": Menu(MENU)}, [], None, "2025-01-01")
    assert effort(visit, USUAL) == 3


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda arrays, header: header.update(method="evil.py:Run"), "one of bayes, counts"),
        (lambda arrays, header: header.pop("menu"), "damaged"),
        (lambda arrays, header: arrays.pop("novelty"), "damaged"),
        (lambda arrays, header: arrays.update(whims_odds=arrays["whims_odds"][1:]), "damaged"),
        (lambda arrays, header: arrays.update(usuals_seen=arrays["usuals_seen"] + 9), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(saved, tmp_path, harm, message):
    arrays, header = files.load_arrays(saved("bayes"), "barista", 1)
    harm(arrays, header["barista"])
    files.save_arrays(tmp_path / "bad.npz", "barista", 1, arrays, barista=header["barista"])
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        TrainedBarista.load(tmp_path / "bad.npz")


def test_from_the_command_line(cli, folder, monkeypatch):
    assert cli("train", folder / "shop.json", "--method", "counts").status == 0
    Path("menu.json").write_text(json.dumps({**MENU, "Drink": ["Matcha", "Tea"]}))
    requests = [
        {"orders": [NEW] * 3},
        {"orders": [{"Drink": "Tea"}]},
        {"orders": [NEW], "times": ["soon"]},
        {"replies": [None]},
        {"orders": [NEW] * 3, "replies": [{"Size": "Small"}]},
    ]
    lines = b"\n".join(
        [*(json.dumps(request).encode() for request in requests), b"", b"{", b"\xff"]
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    first, part, when, null, done, *broken = cli("serve", "barista.npz", "--menu", "menu.json").rows
    assert first["prompt"]["suggest"] == NEW
    assert "orders[0] must be whole" in part["error"]
    assert "ISO" in when["error"]
    assert "a reply must be" in null["error"]
    assert done == {"prompt": None, "order": {**NEW, "Size": "Small"}, "skipped": []}
    assert [list(row) for row in broken] == [["error"]] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "coffee-cold", "--method", "oracle"], "one of bayes, counts, petal"),
        (["train", "negotiation-cold"], "not of coffee"),
        (["train", "coffee-cold", "--out", "shop.json"], "named like barista.npz"),
        (["serve", "nothing.npz"], "cannot read"),
    ],
)
def test_mistakes(cli, arguments, message):
    status, _, err = cli(*arguments)
    assert (status, message in err) == (2, True)
