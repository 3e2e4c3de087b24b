import re
from functools import cache

import pytest

from dialogym import load_track
from dialogym.agents.coffee.attentive import AttentiveBarista
from dialogym.agents.coffee.counts import Counts
from dialogym.agents.coffee.keywords import HeardRemark, KeywordReader, Keywords
from dialogym.agents.coffee.simple_rules import AskAll, LastOrder, MostFrequent
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.populations.talkers import Talkers
from dialogym.envs.coffee.remarks.rules import FAREWELL, GREETING, RemarkKind
from dialogym.envs.coffee.remarks.words import wordings
from dialogym.transfer.bayes.coffee.method import CoffeeBayes
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.references.coffee import Oracle

SEED = 1000


class ToldBarista(AttentiveBarista):
    def __init__(self, task, said):
        super().__init__(task, len(said))
        self._said_by_customers = said

    def greetings(self, turn):
        return self._said_by_customers[:, GREETING]

    def farewells(self, step, lanes):
        return self._said_by_customers[lanes, FAREWELL]


class Told(AskAll):
    """Is told what each remark means, when it is made, and nothing else."""

    def new_informed_agents(self, seeds, privileged):
        return ToldBarista(self.task, privileged.lanes.state.extra.remarks)


@cache
def split(half):
    budgets = {"sources": 60, "source_dialogues": 40, "targets": 100, "learning": 40}
    changes = {"population": Talkers(loyalty=0.9, target_wordings=half), "budgets": budgets}
    return load_track("coffee-remarks").model_copy(update=changes).split(SEED)


@cache
def score(method, half="targets"):
    evaluator = Evaluator(split(half), method, informed=method in (Oracle, Told))
    evaluator.pretrain()
    return evaluator.meet().dialogues["score"].mean()


def normalised(method, half="targets"):
    return (score(method, half) - 1.15) / (score(Oracle) - 1.15)


def test_sources_and_targets_speak_from_their_own_halves():
    met = load_track("coffee-remarks").split(targets=20)
    assert {customer.wordings for customer in met.sources} == {"sources"}
    assert {customer.wordings for customer in met.targets} == {"targets"}


def test_the_oracle_is_wrong_only_about_whims():
    whim = 0.9 + sum(0.5 / size - 0.2 for size in Menu().sizes)
    assert score(Oracle) == pytest.approx(2.1 - 0.86 * 0.1 * (2.1 - whim), abs=0.025)


@pytest.mark.parametrize("method", [LastOrder, MostFrequent, Counts, CoffeeBayes])
def test_without_the_words_a_method_stays_low(method):
    assert normalised(method) < 0.6


def test_the_gap_lies_in_the_words():
    assert 0.8 < normalised(Told) < 1


def test_keywords_does_as_well_on_the_wordings_that_it_was_written_from():
    assert normalised(Keywords, "sources") == pytest.approx(normalised(Told), abs=0.01)


@pytest.mark.parametrize("kind", RemarkKind)
def test_keywords_reads_the_sources_wordings(kind):
    reader, name = KeywordReader(Menu()), kind.name.lower()
    blanks = {"slot": "address", "value": "3 Damson Square", "count": "four", "nth": "fourth"}
    for wording in wordings("sources")[name]:
        words = wording.format(who="Bo", **blanks)
        if kind in (RemarkKind.FOR_GOOD, RemarkKind.FOR_A_WHILE, RemarkKind.LATER):
            assert reader.farewell(words) == (kind, -1, 3, 3, 4 * (kind != RemarkKind.FOR_GOOD))
        else:
            meant = RemarkKind.PLAIN if kind == RemarkKind.ASIDE else kind
            who = 0 if "companion" in name else -1
            assert reader.greeting(words, [re.compile("Bo")]) == HeardRemark(meant, who)
