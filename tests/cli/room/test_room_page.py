"""Two people in Chromium: one at a keyboard, and one on a phone."""

import gymnasium as gym
import numpy as np
import pytest
from playwright.sync_api import expect

from dialogym.agents.negotiation.fitted_q import FittedQ, make_samples
from dialogym.envs.negotiation.log import read_log

MARKUP = "<img src=x onerror=alert(1)>"
GAMES = 10
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def new_page(browser):
    pages, trouble = [], []

    def make(url, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: trouble.append(dialog))
        page.goto(url)
        return page

    yield make
    for page in pages:
        page.close()
    assert trouble == []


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


def test_from_two_browsers_to_a_trained_system(start_room, new_page, cli):
    server = start_room()
    ann = new_page(server.url)
    expect(ann.get_by_label("Your name")).to_be_focused()
    ann.keyboard.type("Ann\n")
    expect(ann.locator("#invitation")).to_be_visible()
    invitation = ann.input_value("#invitation")
    phone = {"viewport": {"width": 340, "height": 640}, "has_touch": True, "is_mobile": True}
    guest = new_page(invitation, **phone)
    guest.get_by_label("Your name").fill("Ann")
    guest.get_by_text("Take the seat").tap()
    expect(guest.get_by_role("alert")).to_contain_text("choose another name")
    guest.get_by_label("Your name").fill(MARKUP)
    guest.get_by_text("Take the seat").tap()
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
        expect(ann.get_by_text("Next game")).to_be_focused()
        if game < GAMES:
            ann.keyboard.press("Enter")
            # These games are so quick that a real tap could count as half of a double tap.
            guest.get_by_text("Next game").dispatch_event("click")

    server.process.kill()
    expect(ann.get_by_role("alert")).to_contain_text("cannot be reached")
    games = [game for _, game in read_log(server.log)]
    assert [game.players for game in games] == [["Ann", MARKUP]] * GAMES
    total = float(ann.inner_text("#score").split()[1].replace("−", "-"))
    assert total == pytest.approx(sum(game.returns[0] for game in games), abs=0.006)

    [row] = cli("fit-user", server.log, "--player", "Ann", "--out", "ann.json", "--json").rows
    assert (row["dialogues"], row["synthetic"]) == (GAMES, False)
    env, rng = gym.make_vec("Negotiation-v0", 500, user="ann.json"), np.random.default_rng(0)
    before, samples = mean_return(env, lambda _: rng.integers(5, size=500), 20)
    after, _ = mean_return(env, FittedQ.fit(samples).policy, 60)
    assert after > before + 0.3
