"""People in real browsers, at a keyboard or on a phone."""

import os
import shutil
from importlib.metadata import version

import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from dialogym.agents.negotiation.fitted_q import FittedQ, make_samples
from dialogym.envs.negotiation.log import read_log

MARKUP = "<img src=x onerror=alert(1)>"
GAMES = 10
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)
PHONE = {"viewport": {"width": 340, "height": 640}, "has_touch": True}
PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox", "firefox-esr"],
}
# Playwright turns off Chromium's background networking by itself, and most of Firefox's.
FIREFOX = {
    "channel": "moz-firefox",
    "firefox_user_prefs": {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "dom.push.connection.enabled": False,
    },
}


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    name = request.param
    if (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)) is None:
        required = name == "chromium" and os.environ.get("CI")
        (pytest.fail if required else pytest.skip)(f"no {name} on PATH")
    if name == "firefox" and tuple(map(int, version("playwright").split(".")[:2])) > (1, 64):
        pytest.skip("Playwright 1.65 and later send commands that Firefox 157 does not know")
    options = FIREFOX if name == "firefox" else {"args": ["--disable-quic"]}
    with sync_playwright() as playwright:
        started = getattr(playwright, name).launch(executable_path=program, **options)
        yield started
        started.close()


@pytest.fixture
def new_page(browser):
    """A page on a computer of its own, or on that of the page `beside`. Its clock can be moved."""
    computers, trouble = [], []

    def make(url, beside=None, **options):
        if not beside:
            computers.append(browser.new_context(**options))
            computers[-1].clock.install()
        page = (beside.context if beside else computers[-1]).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.goto(url)
        return page

    yield make
    for computer in computers:
        computer.close()
    assert trouble == []


def number(text):
    return float(text.replace("−", "-"))


def button(page, name):
    return page.get_by_role("button", name=name)


def enter(page, name, way):
    page.get_by_label("Your name").fill(name)
    button(page, way).click()


def invite(host, url):
    """Open a table as Ann, and give its invitation at this address."""
    enter(host, "Ann", "Invite someone")
    expect(host.locator("#invitation")).to_be_visible()
    return f"{url}join/{host.input_value('#invitation').rpartition('/')[2]}"


def give_the_turn(page, other):
    for each in (page, other):
        expect(each.locator("#status")).to_contain_text("turn")
    if "Your turn" in other.inner_text("#status"):
        other.keyboard.press("1")
    expect(page.locator("#status")).to_contain_text("Your turn")


def wait_for_the_warning(page, room):
    """Move the page's clock on, until it has sent a ping and waited for the answer."""
    for beats in (1, 2):
        page.clock.fast_forward(1000 * beats * room.room.heartbeat)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def mean_return(env, policy, steps):
    """Play in a vector env, and give the mean return and the transitions."""
    observation, _ = env.reset(seed=0)
    kept, ended = [], np.zeros(env.num_envs, bool)
    for _ in range(steps):
        actions = policy(observation)
        after, reward, terminated, _, _ = env.step(actions)
        kept.append([part[~ended] for part in (observation, actions, reward, after, terminated)])
        observation, ended = after, terminated
    samples = make_samples(*map(np.concatenate, zip(*kept, strict=True)))
    return samples["reward"][samples["ended"]].mean(), samples


def test_from_two_browsers_to_a_trained_system(local_room, new_page, cli):
    server = local_room()
    ann = new_page(server.url)
    expect(ann.get_by_label("Your name")).to_be_focused()
    ann.keyboard.type("Ann\n")
    expect(ann.locator("#invitation")).to_be_visible()
    invitation = ann.input_value("#invitation")
    guest = new_page(invitation, **PHONE)
    enter(guest, "Ann", "Take the seat")
    expect(guest.get_by_role("alert")).to_contain_text("choose another name")
    enter(guest, MARKUP, "Take the seat")
    expect(ann.locator("h2:visible")).to_contain_text(f"Ann and {MARKUP}")
    assert ann.locator("img").count() == 0
    expect(new_page(invitation).get_by_text("Both seats at this table are taken")).to_be_visible()

    def turn(page):
        """Ann always accepts, and opens with Monday. The guest always proposes Tuesday."""
        expect(page.locator("#status")).to_contain_text("Your turn")
        lines = page.locator("#lines li").count()
        if page is ann:
            ann.keyboard.press("a" if lines else "1")
        else:
            guest.get_by_label("Propose Tuesday").dispatch_event("click")
        for each in (ann, guest):
            expect(each.locator("#lines li")).to_have_count(lines + 1)

    for game in range(1, GAMES + 1):
        for page in (ann, guest):
            expect(page.locator("#game")).to_have_text(f" · game {game}")
        if "Your turn" in ann.inner_text("#status"):
            turn(ann)
        turn(guest)
        if game == 2:
            seen = [page.inner_text("section:visible") for page in (ann, guest)]
            ann.reload()
            guest.goto(invitation)
            for page, text in zip((ann, guest), seen, strict=True):
                expect(page.locator("section:visible")).to_have_text(text, use_inner_text=True)
            assert guest.evaluate("document.documentElement.scrollWidth") <= 340
        turn(ann)
        ann.bring_to_front()  # In Firefox, only one window has the focus.
        expect(ann.get_by_text("Next game")).to_be_focused()
        if game < GAMES:
            ann.keyboard.press("Enter")
            # These games are so quick that a real tap could count as half of a double tap.
            guest.get_by_text("Next game").dispatch_event("click")

    server.stop()
    expect(ann.get_by_role("alert")).to_contain_text("cannot be reached")
    games = [game for _, game in read_log(server.log)]
    assert [game.players for game in games] == [["Ann", MARKUP]] * GAMES
    total = number(ann.inner_text("#score").split()[1])
    assert total == pytest.approx(sum(game.returns[0] for game in games), abs=0.006)

    [row] = cli("fit-user", server.log, "--player", "Ann", "--out", "ann.json", "--json").rows
    assert (row["dialogues"], row["synthetic"]) == (GAMES, False)
    env, rng = gym.make_vec("Negotiation-v0", 500, user="ann.json"), np.random.default_rng(0)
    before, samples = mean_return(env, lambda _: rng.integers(5, size=500), 20)
    after, _ = mean_return(env, FittedQ.fit(samples).policy, 60)
    assert after > before + 0.3


def test_a_guest_on_a_bad_line_loses_neither_seat_nor_game(local_room, new_page):
    room = local_room()
    ann = new_page(room.url)
    bo = new_page(invite(ann, room.proxy.url), **PHONE)
    expect(bo.get_by_text("Ann invites you")).to_be_visible()
    room.proxy.go_silent(["replies"])
    enter(bo, "Bo", "Take the seat")
    expect(ann.locator("#status")).to_contain_text("They are away")
    wait_for_the_warning(bo, room)
    room.proxy.mend()
    expect(bo.locator("h2:visible")).to_contain_text("Bo and Ann")

    give_the_turn(bo, ann)
    bo.get_by_text("The rules").click()
    room.proxy.go_silent()
    button(bo, "Propose Tuesday").click()
    bo.get_by_text("Each of your turns").scroll_into_view_if_needed()
    assert bo.evaluate("scrollY") > 100
    wait_for_the_warning(bo, room)
    expect(bo.get_by_role("alert")).to_be_in_viewport(ratio=1)
    expect(bo.locator("button[aria-disabled=false]:visible")).to_have_count(0)
    room.proxy.mend()
    expect(bo.get_by_role("alert")).to_contain_text("Your last move did not arrive")

    button(bo, "Propose Wednesday").click()
    expect(button(ann, "Say it again")).to_be_disabled()
    button(ann, "Ask to repeat").click()
    expect(bo.locator("#status")).to_contain_text("They ask you to repeat Wednesday 9:00")
    button(bo, "Say it again").click()
    button(ann, "Accept").click()
    expect(bo.locator("#result")).to_contain_text("Your cost of Wednesday 9:00")
    [(_, game)] = read_log(room.log)
    assert [said.slot for said in game.utterances if said.player == 1] == [2, 2]
    *parts, score = map(number, bo.locator("#result td").all_inner_texts())
    assert sum(parts) == pytest.approx(score) == round(game.returns[1], 2)
    assert bo.inner_text("#participant") == game.participants[1]
    button(ann, "Next game").click()
    expect(bo.locator("#status")).to_contain_text("They are waiting for you")


def test_a_slow_program_hides_no_move_and_a_second_tap_plays_none(local_room, new_page, ponderer):
    room = local_room(ponderer)
    page = new_page(room.url, **PHONE)
    enter(page, "Ann", "Play against Ponderer, a program")
    expect(page.locator("h2:visible")).to_contain_text("Ann and Ponderer, a program")
    ponderer.free.clear()
    button(page, "Propose Thursday").click()
    expect(page.locator("#lines li").last).to_have_text("You: How about Thursday 9:00?")
    expect(page.locator("#status")).to_contain_text("The program is thinking")
    ponderer.free.set()
    button(page, "Accept").click()

    box = button(page, "Next game").bounding_box()
    button(page, "Next game").click()
    expect(page.locator("#game")).to_have_text(" · game 2")
    expect(button(page, "Give up")).to_be_enabled()
    for share in (0.02, 0.5, 0.98):
        page.mouse.click(box["x"] + share * box["width"], box["y"] + share * box["height"])
    button(page, "Give up").click()
    expect(page.locator("#result")).to_contain_text("You ended the talk")
    _, (_, second) = read_log(room.log)
    assert [said.move for said in second.utterances if said.player == 0] == ["end"]


def test_with_20_slots_a_phone_shows_the_reply_and_the_moves_together(local_room, new_page):
    room = local_room(slots=20)
    ann = new_page(room.url, **PHONE)
    bo = new_page(invite(ann, room.url), **PHONE)
    enter(bo, "Bo", "Take the seat")
    give_the_turn(ann, bo)
    button(ann, "Propose Friday 12:00").click()
    expect(bo.locator("#status")).to_contain_text("Your turn")
    bo.keyboard.press("2")
    expect(ann.locator("#status")).to_contain_text("Your turn")
    for part in ("#lines li:last-child small", "#status", "#moves", "#slots button:last-child"):
        expect(ann.locator(part)).to_be_in_viewport(ratio=0.99)
    offer = ann.inner_text("#offer").removeprefix("Accept ")
    cost = button(ann, f"Propose {offer}").locator(".cost").inner_text()
    expect(button(ann, "Accept")).to_have_text(f"AAccept {offer} {cost}")


def test_leaving_is_quick_and_honest_and_the_id_outlasts_the_room(local_room, new_page):
    room = local_room()
    ann = new_page(room.url, **PHONE)
    bo = new_page(invite(ann, room.url), **PHONE)
    enter(bo, "Bo", "Take the seat")
    give_the_turn(ann, bo)
    room.log.mkdir()
    button(ann, "Give up").click()
    expect(ann.locator("#status")).to_contain_text("could not be saved")
    ann.clock.pause_at(ann.evaluate("Date.now()") / 1000 + 60)  # No time passes between the taps.
    ann.locator("#leave").tap()
    expect(ann.locator("#farewell")).to_contain_text("not saved yet")
    button(ann, "Leave the table").tap(force=True)
    expect(ann.get_by_text("You have left the table")).to_contain_text("not saved yet")
    expect(ann.locator("#participant")).to_be_visible()

    room.log.rmdir()
    room.stop()
    [(_, game)] = read_log(room.log)
    local_room(port=room.port)
    for page, participant in zip((ann, bo), game.participants, strict=True):
        page.reload()
        expect(page.get_by_text("This table has closed")).to_be_visible()
        expect(page.get_by_text(f"Participant {participant}")).to_be_visible()


@pytest.mark.slow
def test_a_tap_meant_for_the_last_page_or_turn_plays_no_move(local_room, new_page, ponderer):
    room = local_room(ponderer)
    page = new_page(room.url, **PHONE)
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    enter(page, "Ann", "Play against")
    for turn in (1, 2):
        expect(page.locator("#status")).to_contain_text("Your turn")
        page.clock.run_for(600)
        button(page, "Give up").click(force=True)
        page.clock.run_for(600)
        button(page, "Propose Monday").click()
        expect(page.locator("#lines .mine")).to_have_text(["You: How about Monday 9:00?"] * turn)
    assert not room.log.exists()


@pytest.mark.slow
def test_a_shared_computer_leads_back_to_a_seat_until_it_is_left(local_room, new_page):
    room = local_room()
    closed = new_page(room.url)
    invitation = invite(closed, room.url)
    expect(closed.get_by_text("This link works only on this computer")).to_be_visible()
    ann = new_page(room.url, beside=closed)
    closed.close()
    expect(ann.get_by_label("Your name")).to_be_focused()
    expect(ann.get_by_label("Your name")).to_be_empty()

    bo = new_page(invitation.replace(room.url, room.proxy.url))
    expect(bo.get_by_text("Ann invites you")).to_be_visible()
    room.proxy.go_silent(["replies"])
    enter(bo, "Bo", "Take the seat")
    ann.get_by_text("I am Ann: back to my table").click()
    expect(ann.locator("h2:visible")).to_contain_text("Ann and Bo")
    room.proxy.mend()
    bo.reload()
    expect(bo.locator("h2:visible")).to_contain_text("Bo and Ann")

    seat = ann.url
    for answer in ("Stay", "Leave the table"):
        expect(bo.locator("#status")).not_to_contain_text("left")
        ann.locator("#leave").click()
        button(ann, answer).click()
    expect(bo.locator("#status")).to_contain_text("They have left")
    expect(button(bo, "Give up")).to_be_disabled()
    ann.get_by_role("link", name="Open a new table").click()
    expect(button(ann, "Invite someone")).to_be_visible()
    assert ann.evaluate("localStorage.length") == 0
    ann.goto(seat)
    expect(ann.get_by_text("This table has closed")).to_be_visible()
    for address in (f"{room.url}seat", f"{room.url}seat/short", f"{room.url}no/such/page"):
        ann.goto(address)
        expect(ann.get_by_text("This link leads to no table")).to_be_visible()


@pytest.mark.slow
def test_by_real_clocks_both_pages_notice_a_silent_drop(local_room, new_page):
    room = local_room(heartbeat=2)
    ann = new_page(room.url)
    bo = new_page(invite(ann, room.proxy.url), **PHONE)
    enter(bo, "Bo", "Take the seat")
    give_the_turn(ann, bo)
    room.proxy.go_silent()
    button(ann, "Propose Monday").click()
    expect(ann.locator("#status")).to_contain_text("They are away")
    expect(bo.get_by_role("alert")).to_contain_text("cannot be reached")
    room.proxy.mend()
    expect(bo.locator("#status")).to_contain_text("Your turn")
    expect(bo.get_by_role("alert")).to_have_count(0)
    expect(ann.locator("#status")).to_have_text("Their turn.")
