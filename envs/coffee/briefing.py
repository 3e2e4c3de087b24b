"""What a barista who plays in words is told."""

from dialogym.arrays import Array
from dialogym.envs.coffee import rules
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.coffee.words import barista_words


def recognition_scores(layout: CoffeeLayout, observation: Array) -> list[str]:
    """The recognition score of each value that the customer has just named."""
    if not layout.noisy:
        return []
    reply = rules.Reply(int(observation[layout["reply"]].argmax()))
    if reply not in (rules.Reply.STATED, rules.Reply.CORRECTED):
        return []
    scores = zip(
        layout.menu, layout.settled(observation), observation[layout["scores"]], strict=True
    )
    known = [f"{slot} {score:.2f}" for slot, value, score in scores if value != NONE]
    return ["recognition scores: " + ", ".join(known)]


def instructions(layout: CoffeeLayout, terse: bool) -> str:
    menu, rewards = layout.menu, layout.rewards

    def example(head: int) -> str:
        return f'"{barista_words(menu, [head] + [0] * len(menu))}"'

    role = "a barista taking" if menu.is_default else "taking"
    lines = [
        f"You are {role} an order. An order has one value for each of these:",
        *(f"- {slot}: {', '.join(values)}" for slot, values in menu.items()),
        "In each turn, say one short sentence that does one of these:",
        f"- ask for one thing: {example(menu.ask(0))}",
        f"- suggest one value: {example(menu.suggest(0))}",
        f"- suggest a whole order, only while nothing is settled: {example(menu.offer)}",
        f"- ask for payment, once all is settled: {example(menu.pay)}",
        "A suggestion with any wrong value gets a bare no, and settles nothing."
        if terse
        else "The customer confirms or corrects each value that you suggest, which settles it.",
        f"You score {rewards.stated:+g} for an answer, {rewards.right:+g} for each rightly "
        f"suggested value, {rewards.wrong:+g} for each wrong one, {rewards.payment:+g} for "
        f"payment, {rewards.puzzled:+g} for anything else, and {rewards.turn:+g} for every turn. "
        f"You have {rules.MAX_TURNS} turns. Customers often want what they had before.",
    ]
    if layout.noisy:
        lines.append(
            "You may mishear a value. A recognition score below 0.5 makes that likely, and you "
            f"may ask again. Payment for a wrong order scores {rewards.wrong_order:+g}."
        )
    if layout.tips:
        lines.append(
            f"The customer may agree to a {menu.slots[0]} that they have never had, if you suggest "
            "it. Their tip on payment adds to your score, and shows how much they liked it. One "
            "for which they tip more than for their usual becomes their usual."
        )
    if layout.remarks:
        lines.append(
            "Customers may say whom an order is for, point to an earlier order, or announce a "
            "change to their usual."
        )
    return "\n".join(lines)
