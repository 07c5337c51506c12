import numpy as np
import pytest
from numpy.testing import assert_allclose

import hmmreduce as hr
from tests.hard_models import FAMILIES
from tests.oracles import gramians as oracle
from tests.oracles.basics import matrices, word_value, words_up_to
from tests.random_models import KINDS, random_model


@pytest.mark.parametrize("kind", KINDS)
def test_gramians_match_a_direct_solve(kind):
    model = random_model(kind, 6, 3, 0)
    result = hr.gramians(model, discount=1.1)
    expected = map(oracle.to_numpy, oracle.gramians(model, 1.1))
    for got, true in zip((result.controllability, result.observability), expected, strict=True):
        assert_allclose(got, true, atol=1e-13 * np.linalg.norm(true), rtol=0)


@pytest.mark.parametrize(
    ("kind", "n", "m"),
    [
        ("hmm", 530, 2),
        ("hmm", 9, 1100),
        ("edge", 70, 40),
        ("sparse_chain", 257, 7),
        ("sparse_hmm", 150, 200),
    ],
)
def test_larger_gramians_satisfy_their_equations(kind, n, m):
    model = random_model(kind, n, m, 1, stickiness=0.5)
    initial, operators, final = matrices(model)
    result = hr.gramians(model)
    transposes = operators.transpose(0, 2, 1)
    sides = (
        (result.controllability, transposes, initial),
        (result.observability, operators, final),
    )
    for gramian, side, vector in sides:
        image = sum(a @ gramian @ a.T for a in side) + np.outer(vector, vector)
        assert np.linalg.norm(image - gramian) < 1e-13 * np.linalg.norm(gramian)


def test_second_paper_example_as_a_word_model():
    values = hr.hankel_singular_values(hr.examples.three_state())
    assert_allclose(values, [2.42573130721, 0.240935359455, 0], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("function", [hr.gramians, hr.hankel_singular_values, hr.norm])
@pytest.mark.parametrize(
    ("model", "discount"),
    [
        (FAMILIES["absorbing"](5, 2, 0), 1),
        (hr.MarkovChain(np.roll(np.eye(40), 1, axis=1), initial=np.eye(40)[0]), 1),
        (random_model("hmm", 70, 2, 0), 50),
        (random_model("automaton", 12, 2, 0), 400),
    ],
)
def test_divergence_names_a_discount_that_works(function, model, discount):
    with pytest.raises(hr.UnstableError, match="diverges") as raised:
        function(model, discount=discount)
    function(model, discount=float(str(raised.value).split("discount=")[1].split()[0]))


def test_norm_is_the_sum_over_words():
    model = random_model("hmm", 4, 2, 2)
    total = sum(0.1 ** len(word) * word_value(model, word) ** 2 for word in words_up_to(2, 9))
    assert hr.norm(model, discount=0.1) ** 2 == pytest.approx(total, rel=1e-11)
    assert hr.norm(model, "hankel") == pytest.approx(oracle.singular_values(model)[0], rel=1e-9)


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", ["hmm", "sparse_chain", "automaton"])
def test_distance_between_any_two_kinds(first, second):
    a, b = random_model(first, 5, 3, 1), random_model(second, 3, 3, 2)
    assert hr.distance(a, b) == pytest.approx(oracle.distance(a, b), rel=1e-10)
    hankel = oracle.singular_values(oracle.difference(a, b))[0]
    assert hr.distance(a, b, "hankel") == pytest.approx(hankel, rel=1e-8)


@pytest.mark.parametrize("size", [1e-4, 1e-8, 1e-12, 0])
@pytest.mark.parametrize("family", ["hmm", "slow"])
def test_distance_resolves_tiny_differences(family, size):
    a = FAMILIES[family](5, 2, 3).to_automaton()
    noise = size * np.random.default_rng(0).normal(size=a.operators.shape)
    b = hr.Automaton(a.initial, a.operators + noise, a.final)
    floor = 1e-13 * hr.norm(a, "hankel")
    assert hr.distance(a, b) == pytest.approx(oracle.distance(a, b), rel=1e-4, abs=floor)
    hankel = oracle.singular_values(oracle.difference(a, b))[0]
    assert hr.distance(a, b, "hankel") == pytest.approx(hankel, rel=1e-3, abs=floor)


def test_distance_matches_symbols_by_name():
    model = random_model("hmm", 4, 3, 0).with_names(symbols="abc")
    shuffled = hr.HMM(model.transition, model.emission[:, [2, 0, 1]], model.initial, symbols="cab")
    assert hr.distance(model, shuffled) < 1e-13
    with pytest.raises(hr.ModelError, match="3 symbols and the other 2"):
        hr.distance(model, hr.examples.three_state())
    with pytest.raises(hr.ModelError, match="kind must be"):
        hr.norm(model, "l1")


def test_values_out_of_range_are_refused():
    with pytest.raises(hr.LimitError, match="rescale"):
        hr.norm(hr.Automaton([1e200], [[[0.5]]], [1e100]))
    assert hr.norm(hr.Automaton([1e200], [[[0.6]]], [1e-200])) == pytest.approx(1.25)
