"""Coffee in the terminal."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dialogym import checks
from dialogym.agents.seats import Seat
from dialogym.arrays import Array
from dialogym.cli.play.customer import numbered, read_reply
from dialogym.cli.play.terminal import PlaySetup, ask, pretrained, show, summary, unknown
from dialogym.envs.coffee.env import CoffeeOrderEnv
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.reader import CoffeeText
from dialogym.envs.coffee.rules import Act, CoffeeOutcome, Manner
from dialogym.envs.coffee.two_player.env import BARISTA, CUSTOMER, Request, TwoPlayerCoffeeOrder
from dialogym.envs.coffee.words import barista_words
from dialogym.transfer.failures import catch_failure

AS_CUSTOMER = """\
Order what you like. Answer with one value, or with all that are still open. To a
suggestion, say yes, no, or what you want instead. You can also leave or quit."""
AS_BARISTA = """\
Ask for one thing ("size?"), suggest one value ("latte?") or, at the start, a whole
order. Say "pay" once all is settled, or quit. Right guesses earn more than questions."""
_ENDINGS = {
    CoffeeOutcome.PAID: "Paid.",
    CoffeeOutcome.TOO_LONG: "Time ran out.",
    CoffeeOutcome.WRONG_ORDER: "Paid, but the order was misheard.",
    CoffeeOutcome.CUSTOMER_LEFT: "You left.",
}
Dialogue = Callable[[int | None], tuple[float, dict[str, Any]]]


def play(session: PlaySetup) -> None:
    dialogue = _as_barista(session) if session.as_agent else _as_customer(session)
    finished, total = 0, 0.0
    try:
        for number, seed in session.seeds():
            show(f"\nVisit {number}", "bold")
            score, info = dialogue(seed)
            finished, total = finished + 1, total + score
            counts = f"turns: {info['turns']}, values stated: {info['effort']}"
            show(f"{_ENDINGS[info['outcome']]} Score {score:.2f} ({counts}).", "bold")
    finally:
        show(f"\n{summary(total, finished)}")


def _menu(menu: Menu) -> str:
    def quoted(value: str) -> str:
        return f'"{value}"' if "," in value else value

    return "\n".join(f"  {slot}: {checks.listed(map(quoted, menu[slot]))}" for slot in menu)


def _as_customer(session: PlaySetup) -> Dialogue:
    opponent = pretrained(session.other, session.track)
    env = TwoPlayerCoffeeOrder("undecided", **opponent.rules)
    hint = f"{_menu(env.menu)}\n{AS_CUSTOMER}"
    show(f"Your barista is {opponent.name}. The menu:\n{hint}")
    return partial(_order, env, opponent.seat(env, BARISTA, session.seed or 0), hint)


def _order(
    env: TwoPlayerCoffeeOrder, barista: Seat, hint: str, seed: int | None
) -> tuple[float, dict[str, Any]]:
    env.reset(seed)
    score = 0.0
    while True:
        show(f"You:     {env.text(BARISTA)}", "dim")
        with catch_failure("the barista failed"):
            action = barista.act()
        if action is None:
            return score, env.infos[BARISTA]
        env.step(action)
        show(f"Barista: {env.text(CUSTOMER)}", "cyan")
        request = env.request()
        env.step(Manner.ANSWER if request.puzzling else _reply(env, request, hint))
        score += env.rewards[BARISTA]


def _reply(env: TwoPlayerCoffeeOrder, request: Request, hint: str) -> Manner:
    if request.act == Act.ASK:
        values = env.menu[request.about[0]]
        choices = [f"({number}) {value}" for number, value in numbered(values).items()]
        show(f"         {checks.listed(choices or values)}", "dim")
    elif request.act == Act.PAY:
        show("         Enter pays.", "dim")
    manner, wanted = ask(partial(read_reply, menu=env.menu, request=request), hint)
    env.want(wanted)
    if manner == Manner.ANSWER and wanted.keys() - set(request.about):
        show(
            f"         Only the {request.about[0]} is taken, unless you name all that is open.",
            "dim",
        )
    return manner


def _as_barista(session: PlaySetup) -> Dialogue:
    rules: dict[str, Any] = {**session.track.rules, "menu": session.track.menu}
    env = CoffeeOrderEnv(session.user(), action_mode="factored", **rules)
    hint = f"{_menu(env.menu)}\n{AS_BARISTA}"
    show(f"You are the barista, and one synthetic customer keeps coming back. The menu:\n{hint}")
    return partial(_serve, env, hint)


def _serve(env: CoffeeOrderEnv, hint: str, seed: int | None) -> tuple[float, dict[str, Any]]:
    observation, info = env.reset(seed=seed)
    interface = CoffeeText(env.layout, factored=True)
    score = 0.0
    while True:
        show(f"Customer: {interface.annotate(env.text(), observation)}", "cyan")
        if info["outcome"] != CoffeeOutcome.ONGOING:
            return score, info
        action = ask(partial(_read_action, interface, env.menu, observation), hint)
        show(f"You:      {barista_words(env.menu, action)}", "dim")
        observation, reward, _, _, info = env.step(action)
        score += reward


def _read_action(interface: CoffeeText, menu: Menu, observation: Array, line: str) -> Any:
    """Unlike a language model, a person loses no turn to a typo."""
    action, reason = interface.interpret(line, observation)
    if reason:
        values = (value for values in menu.values() for value in values)
        raise unknown(line, ["pay", "quit", *menu, *values], reason)
    return action
