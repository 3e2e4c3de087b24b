from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from dialogym import Track, load_track
from dialogym.agents.coffee.tasting import TastingBarista, TipSurvey
from dialogym.benchmarks.training.tasting import PpoTasting, survey_tips
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator

SEED = 1000


@pytest.fixture(scope="module")
def split():
    return load_track("coffee-discovery").split(SEED, 0)


def test_the_survey_finds_which_drinks_are_alike(split):
    sources = split.open_sources("factored")
    survey = survey_tips(split.task("factored"), sources, np.random.default_rng(SEED))
    truth = np.corrcoef(logit(np.array([one.tips for one in split.targets]).T / 2))
    assert np.corrcoef(survey.likeness.ravel(), truth.ravel())[0, 1] > 0.9


def test_a_survey_without_tips_finds_no_likeness():
    assert not TipSurvey.of(np.full((2, 3), np.nan)).likeness.any()


def test_to_choose_the_usual_is_to_ask_once_and_then_suggest_it(split):
    barista = TastingBarista(split.task("factored"), 500, lambda *_: np.zeros((500, 2), int))
    totals = split.open_sources("factored").play(barista, 3)
    tips = np.nansum(barista.book.tips, axis=1)
    assert totals - 3 * tips == pytest.approx(np.full(500, 1.0 + 1.2 + 1.2), abs=1e-5)


def test_it_refuses_customers_who_do_not_tip():
    with pytest.raises(InputError, match="customers who tip"):
        PpoTasting(load_track("coffee-cold").split(SEED, 0, 1).task("factored"), SEED)


def test_it_trains_on_replicates_that_are_never_scored(split, monkeypatch):
    drawn, draw = [], Track.split

    def noted(track, seed, replicate):
        drawn.append(replicate)
        return draw(track, seed, replicate, targets=4)

    monkeypatch.setattr(Track, "split", noted)
    settings = {"steps": 1, "populations": 1, "n_envs": 4, "batch_size": 120}
    Evaluator(replace(split, source_dialogues=np.full(500, 2)), PpoTasting, settings).pretrain()
    assert min(drawn) >= 1000  # the most seeds that a track may have


@pytest.mark.slow
def test_it_learns_to_explore_and_owes_its_choices_to_the_survey(split):
    evaluator = Evaluator(split, PpoTasting, {"steps": 240_000, "populations": 3})
    evaluator.pretrain()
    score = evaluator.meet().dialogues["score"].mean()
    assert score > 1.52  # what a good rule for random tries reaches; the usual alone gives 1.33

    survey, order = evaluator.method.survey, np.random.default_rng(SEED).permutation(60)
    evaluator.method.survey = survey._replace(likeness=survey.likeness[order][:, order])
    assert evaluator.meet().dialogues["score"].mean() < score - 0.05
