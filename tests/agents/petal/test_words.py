import numpy as np
import pytest

from dialogym.agents.petal.words import TURN, Vocabulary, evened, split, word_vectors


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Flat  WHITE, please!", ["flat", "white", ",", "please", "!"]),
        ("拿铁。", ["拿", "铁", "。"]),
        ("मसाला चाय", ["मसाला", "चाय"]),
        ("Cafe\u0301 ＸＬ", ["café", "xl"]),
        ("", []),
    ],
)
def test_texts_are_split_in_any_script(text, words):
    assert split(text) == words


def test_a_bag_is_binary_and_leaves_out_unknown_words():
    vocabulary = Vocabulary.of([["a", "b", "a"], ["a", "b", "c"]], most=10, least=2)
    assert [vocabulary.words[at] for at in vocabulary.bag(["b", "c", "b"])] == [TURN, "b"]


def test_word_vectors_depend_on_the_seed_alone():
    texts = [split(f"I would like drink {n} in size {n % 3}") for n in range(80)]
    vocabulary = Vocabulary.of(texts, most=100)
    first, again, other = (word_vectors(vocabulary, texts, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert np.linalg.norm(first, axis=1) == pytest.approx(1, abs=1e-5)


def test_evening_sets_apart_bags_that_differ_in_one_word():
    vectors, bags = np.eye(50), [[0, 1, 2, 3, 4, 5, last] for last in range(6, 10)]
    before, after = (
        np.array([words[bag].sum(axis=0) for bag in bags])
        for words in (vectors, evened(vectors, bags))
    )
    assert before[0] @ before[1] == 6
    assert abs(after[0] @ after[1]) < 0.2
    assert after[0] @ after[0] == pytest.approx(before[0] @ before[0])
