import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.reader import CoffeeText
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.text.interface import MAX_CHARACTERS

ORDER = {"drink": "mocha", "temperature": "hot", "size": "tall", "address": "12 Alder Street"}
LATTE = {"drink": "latte"}
CAFE = {
    "drink": ["hot chocolate", "flat white", "café crème", "chocolate"],
    "temperature": ["hot", "extra hot"],
    "milk": ["oat milk", "whole milk", "no milk"],
}
TEAS = {
    "drink": ["green tea", "mint tea", "jasmine tea", "latte"],
    "milk": ["oat milk", "non-fat milk"],
}
ONE_THING = "do one thing at a time: ask, suggest, or ask for payment"
SWITCHES = {"sugar": ["yes", "no"], "lid": ["yes", "no"], "grade": ["A", "B"]}
JAPANESE = {"飲み物": ["抹茶", "抹茶ラテ", "コーヒー"], "サイズ": ["小", "大"]}
RUSSIAN = {"напиток": ["чёрный чай", "кофе"], "размер": ["большой", "малый"]}
HINDI = {"पेय": ["चाय", "कॉफ़ी"], "आकार": ["छोटा", "बड़ा"]}
TRIP = {"from": ["Paris", "Rome"], "to": ["Paris", "Rome"]}


def meaning(text, settled=None, menu=None, noisy=False):
    """A slot asked for, "pay", the values suggested, or the reason after a question mark."""
    layout = CoffeeLayout(Menu(menu), noisy=noisy)
    menu, observation = layout.menu, np.zeros(layout.space().shape, np.float32)
    for offset, place in zip(menu.offsets, menu.places(settled or {}), strict=True):
        observation[offset + max(place, 0)] = place >= 0
    (head, *values), reason = CoffeeText(layout, factored=True).interpret(text, observation)
    if reason:
        return f"? {reason}"
    if head <= menu.pay:
        return (*menu.slots, "pay")[head]
    order = menu.order(values)
    if head == menu.offer:
        return order
    slot = menu.slots[head - menu.suggest(0)]
    return {slot: order[slot]}


@pytest.mark.parametrize(
    ("text", "settled", "meant"),
    [
        ("What size would you like?", {}, "size"),
        ("WHICH SIZE", {}, "size"),
        ("What size would you like your drink?", {}, "size"),
        ("And the size of your drink?", {}, "size"),
        ("What size latte?", {}, "size"),
        ("How big?", {}, "size"),
        ("Tall, grande or venti?", {}, "size"),
        ("Small, medium or large?", {}, "size"),
        ("Got it, a latte. What size?", LATTE, "size"),
        ("A latte, great! And the size?", LATTE, "size"),
        ("Would you like your drink hot or iced?", {}, "temperature"),
        ("Hot or cold?", {}, "temperature"),
        ("Where should we deliver your drink?", {}, "address"),
        ("What's your delivery address?", {}, "address"),
        ("Hi! What can I get you today?", {}, "drink"),
        ("You had a latte last time. What drink today?", {}, "drink"),
        ("**Barista:** What size?\nCustomer: A tall latte.", {}, "size"),
        ("<think>A latte? Or where?</think> What size?", {}, "size"),
        ("Would you like a latte?", {}, LATTE),
        ("Not a mocha but a latte?", {}, LATTE),
        ("Is the size tall?", {}, {"size": "tall"}),
        ("An iced latte?", LATTE, {"temperature": "iced"}),
        ("To Alder St. again?", {}, {"address": "12 Alder Street"}),
        ("Same as before, a tall hot mocha to 12 Alder Street?", {}, ORDER),
        ("Last time: mocha, hot, tall, 12 alder street. The same?", {}, ORDER),
        ("Please pay.", {}, "pay"),
        ("How would you like to pay for your drink?", ORDER, "pay"),
        ("A tall hot mocha to 12 Alder Street. That'll be $4.50.", ORDER, "pay"),
    ],
)
def test_ordinary_phrasings(text, settled, meant):
    assert meaning(text, settled) == meant


@pytest.mark.parametrize(
    ("text", "settled", "reason"),
    [
        ("", {}, "ask for the drink, temperature, size or address"),
        ("Lovely weather.", LATTE, "ask for the temperature, size or address"),
        ("A photo of a stall?", {}, "ask for"),
        ("To 13 Alder Street?", {}, "on the menu"),
        ("The usual?", {}, "name its values"),
        ("A tall latte?", {}, "also needs the temperature and address"),
        ("Tall and iced?", LATTE, "one value at a time"),
        ("What drink and size?", {}, "one thing at a time"),
        ("Thanks!", ORDER, "Please pay"),
        pytest.param("latte " * MAX_CHARACTERS, {}, "10,000 characters", id="long"),
    ],
)
def test_what_is_no_action_gets_its_reason(text, settled, reason):
    assert reason in meaning(text, settled)


@pytest.mark.parametrize(
    ("menu", "text", "meant"),
    [
        (CAFE, "A hot chocolate?", {"drink": "hot chocolate"}),
        (CAFE, "Extra-hot?", {"temperature": "extra hot"}),
        (CAFE, "A cafe creme?", {"drink": "café crème"}),
        (CAFE, "With oat?", {"milk": "oat milk"}),
        (CAFE, "No milk?", {"milk": "no milk"}),
        (CAFE, "What kind of milk?", "milk"),
        (TEAS, "Today there are green, mint and jasmine teas.", "drink"),
        (TEAS, "Green or jasmine tea?", "drink"),
        (TEAS, "A latte with nonfat milk?", {"drink": "latte", "milk": "non-fat milk"}),
        (TEAS, "A latte with oatt milk, yes?", "? " + ONE_THING),
        (SWITCHES, "Would you like a lid?", "lid"),
        (SWITCHES, "No sugar?", {"sugar": "no"}),
        (SWITCHES, "lid: no, sugar: yes, grade: B?", {"sugar": "yes", "lid": "no", "grade": "B"}),
        (SWITCHES, "no, yes, A?", {"sugar": "no", "lid": "yes", "grade": "A"}),
        (TRIP, "To Paris from Rome?", {"from": "Rome", "to": "Paris"}),
        (TRIP, "Rome?", "? say whether 'rome' is the from or to"),
        (JAPANESE, "サイズはどうしますか？", "サイズ"),
        (JAPANESE, "抹茶ラテの大でよろしいですか", {"飲み物": "抹茶ラテ", "サイズ": "大"}),
        (RUSSIAN, "Черный чай?", {"напиток": "чёрный чай"}),
        (RUSSIAN, "Какой размер?", "размер"),
        (HINDI, "क्या आप चाय लेंगे?", {"पेय": "चाय"}),
    ],
)
def test_other_menus(menu, text, meant):
    assert meaning(text, menu=menu) == meant


def test_checking_a_doubtful_value_asks_again():
    assert meaning("Did you say latte?", LATTE, noisy=True) == "drink"
    assert meaning("Sorry, which drink?", LATTE, noisy=True) == "drink"


def assert_reads_own_wordings(menu):
    layout = CoffeeLayout(Menu(menu))
    observation = np.zeros(layout.space().shape, np.float32)
    words = [barista_words(layout.menu, action) for action in layout.menu.factored]
    for text in words:
        action, reason = CoffeeText(layout).interpret(text, observation)
        assert (words[action], reason) == (text, "")


@pytest.mark.parametrize("menu", [None, CAFE, SWITCHES, JAPANESE, RUSSIAN, HINDI, TRIP])
def test_the_games_own_wordings(menu):
    assert_reads_own_wordings(menu)


odd = st.sampled_from(["pay", "a, b", "a", "b", "-", "C++", "size", "?", "ß"])
names = odd | st.text(st.characters(max_codepoint=0xFFFF), min_size=1, max_size=5).filter(str.strip)


@given(
    st.dictionaries(
        names, st.lists(names, min_size=1, max_size=3, unique=True), min_size=1, max_size=3
    )
)
def test_the_games_own_wordings_on_any_menu(menu):
    assert_reads_own_wordings(menu)


@pytest.mark.parametrize("error_rate", [0.0, 0.2])
def test_an_unread_reply_puzzles_at_every_stage(error_rate):
    env = gym.make("CoffeeOrder-v0", error_rate=error_rate)
    layout, (observation, _) = env.unwrapped.layout, env.reset(seed=0)
    for action in range(5):
        after, reward, *_ = env.step(CoffeeText(layout).interpret("Hm.", observation).action)
        assert reward == pytest.approx(-0.25)
        assert (layout.settled(after) == layout.settled(observation)).all()
        observation, *_ = env.step(action)
