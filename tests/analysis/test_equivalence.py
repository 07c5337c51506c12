import pickle

import numpy as np
import pytest

import hmmreduce as hr
from tests.oracles import exact as oracle
from tests.random_models import KINDS, random_model
from tests.shared_models import shared_model


def counter(n, last):
    """Emits 0 for `n - 1` steps, and from then on 1 with probability `last`."""
    transition = np.eye(n, k=1)
    transition[-1, -1] = 1
    emission = np.tile([1.0, 0.0], (n, 1))
    emission[-1] = 1 - last, last
    return hr.HMM(transition, emission, np.eye(n)[0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 3), (7, 2), (33, 5)])
def test_a_model_is_equivalent_to_its_other_forms(kind, n, m):
    rng, model = np.random.default_rng(n), random_model(kind, n, m, seed=1)
    rotation = np.linalg.qr(rng.normal(size=(n, n))).Q
    forms = [oracle.shuffled(rng, model), oracle.jittered(rng, model), hr.minimize(model)]
    for form in [*forms, model.to_automaton().transform(rotation)]:
        result = hr.equivalent(model, form)
        assert result
        assert result.witness is None


@pytest.mark.parametrize("seed", range(30))
def test_the_witness_is_as_short_as_in_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    small = oracle.binary_hmm(rng, 6, 2, density=0.15)
    large, _ = oracle.split_states(rng, small, 10)
    assert hr.equivalent(small, large)
    emission = large.emission.copy()
    emission[rng.integers(10)] = oracle.binary_laws(rng, 1, 2)
    changed = hr.HMM(large.transition, emission, large.initial)
    expected, result = oracle.shortest_witness(small, changed), hr.equivalent(small, changed)
    assert bool(result) == (expected is None)
    if expected is not None:
        assert len(result.witness) == len(expected)
        difference = oracle.relative_difference(small, changed, result.witness)
        assert result.difference == pytest.approx(difference, rel=1e-6)


def test_a_difference_far_from_the_start_is_found():
    assert len(hr.equivalent(counter(200, 0.5), counter(200, 0.5 + 1e-6)).witness) == 200


@pytest.mark.parametrize("chance", [1e-9, 1e-300])
def test_values_too_small_for_a_float_are_compared(chance):
    def slow(last):
        model = counter(5, last)
        transition = np.eye(5) + chance * np.eye(5, k=1)
        return hr.HMM(transition, model.emission, model.initial)

    assert hr.equivalent(slow(0.5), slow(0.5))
    assert hr.equivalent(slow(0.5), slow(0.6)).witness == (0, 0, 0, 0, 1)


def test_a_rare_state_that_only_long_words_bring_out_is_compared():
    def mixture(heads):
        return hr.HMM(np.eye(2), [[0.5, 0.5], [1 - heads, heads]], [1, 1e-100])

    a, b = mixture(0.9), mixture(0.8)
    witness = hr.equivalent(a, b).witness
    assert witness == (1,) * len(witness)
    assert oracle.relative_difference(a, b, witness) > 1e-10
    assert oracle.relative_difference(a, b, witness[1:]) <= 1e-10


def test_a_difference_in_one_of_many_symbols_is_found():
    model = random_model("hmm", 3, 50_000, seed=0)
    emission = model.emission.copy()
    emission[2, -2:] = emission[2, :-3:-1]
    changed = hr.HMM(model.transition, emission, model.initial)
    assert hr.equivalent(model, changed).witness == (49_998,)


def test_tol_is_the_difference_that_counts_as_none():
    a, b = counter(3, 0.5), counter(3, 0.5 + 1e-8)
    assert not hr.equivalent(a, b)
    assert hr.equivalent(a, b, tol=1e-4)


@pytest.mark.parametrize("state", [40, 87, 130, 170])
def test_one_changed_emission_row_deep_in_a_profile_is_found(state):
    model = shared_model("pfam_fn3")
    emission = model.emission.copy()
    emission[state, :2] = emission[state, 1::-1]
    changed = hr.HMM(model.transition, emission, model.initial, symbols=model.symbols)
    witness = hr.equivalent(model, changed).witness
    assert abs(model.log_likelihood(witness) - changed.log_likelihood(witness)) > 1e-10


def test_named_symbols_are_matched_by_name():
    a = hr.HMM([[1]], [[0.2, 0.8]], symbols="xy")
    assert hr.equivalent(a, hr.HMM([[1]], [[0.8, 0.2]], symbols="yx"))
    assert hr.equivalent(a, hr.HMM([[1]], [[0.2, 0.7, 0.1]], symbols="xyz")).witness == ("y",)


def test_the_result_prints_and_pickles():
    result = pickle.loads(pickle.dumps(hr.equivalent(counter(3, 0.5), counter(3, 0.4))))
    assert not result
    assert "0 0 0" in repr(result)


@pytest.mark.parametrize("kind", ["hmm", "edge", "automaton"])
@pytest.mark.parametrize("n", [1, 7, 33])
def test_similarity_recovers_a_change_of_basis(kind, n):
    model = random_model(kind, n, 4, seed=n)
    T = np.eye(n) + np.random.default_rng(0).normal(size=(n, n)) / (3 * np.sqrt(n))
    found = hr.similarity(model, model.to_automaton().transform(T))
    np.testing.assert_allclose(found, T, atol=1e-8)


def test_a_difference_in_a_rare_move_between_states_that_both_become_common():
    def model(rare):
        emission = [[0.9993, 0.0007], [2e-6, 1 - 2e-6]]
        return hr.HMM([[1, rare], [0, 1]], emission, [5.7e-15, 1]).to_automaton()

    a, b = model(7.2e-15), model(7.2e-15 * (1 + 6e-7))
    word = hr.equivalent(a, b).witness
    assert a.probability(word) != pytest.approx(b.probability(word), rel=1e-10, abs=0)


def test_similarity_over_a_large_alphabet():
    model, T = random_model("hmm", 6, 300, seed=0), np.tri(6)
    np.testing.assert_allclose(
        hr.similarity(model, model.to_automaton().transform(T)), T, atol=1e-8
    )


def test_similarity_of_a_periodic_model():
    rng, phase = np.random.default_rng(0), np.arange(40) % 3
    transition = rng.random((40, 40)) * (phase == (phase[:, None] + 1) % 3)
    model = hr.HMM(transition, rng.random((40, 2)), rng.random(40), normalize=True)
    T = np.linalg.qr(rng.normal(size=(40, 40))).Q
    np.testing.assert_allclose(
        hr.similarity(model, model.to_automaton().transform(T)), T, atol=1e-8
    )


def test_similarity_names_what_is_missing():
    example = hr.examples.counterexample()
    with pytest.raises(hr.ModelError, match="second model is not minimal"):
        hr.similarity(example.small, example.large)
    with pytest.raises(hr.ModelError, match="differ on the word"):
        hr.similarity(counter(3, 0.5), counter(3, 0.4))
