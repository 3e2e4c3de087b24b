import numpy as np
import pytest

from dialogym.agents.petal.word2vec import skip_gram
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


def test_words_of_one_topic_get_like_vectors():
    rng = np.random.default_rng(0)
    sentences = [50 * (n % 4) + rng.integers(50, size=8) for n in range(2000)]
    vectors = skip_gram(sentences, 200, seed=0, passes=10)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(200)).argmax(axis=1)
    assert np.array_equal(nearest // 50, np.arange(200) // 50)


def test_few_words_get_no_direction_from_rounding_errors():
    texts = [split("tall or grande or venti")]
    vectors = word_vectors(Vocabulary.of(texts, most=10), texts, seed=0)
    assert np.linalg.matrix_rank(vectors, tol=1e-4) == len(vectors) - 1


def test_evening_sets_apart_bags_that_differ_in_one_word():
    vectors, bags = np.eye(50), [[0, 1, 2, 3, 4, 5, last] for last in range(6, 10)]
    before, after = (
        np.array([words[bag].sum(axis=0) for bag in bags])
        for words in (vectors, evened(vectors, bags))
    )
    assert before[0] @ before[1] == 6
    assert abs(after[0] @ after[1]) < 0.2
    assert after[0] @ after[0] == pytest.approx(before[0] @ before[0])
