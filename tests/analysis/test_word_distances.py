import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import rel_entr

import hmmreduce as hr
from hmmreduce.analysis.word_distances import negative_rate
from hmmreduce.models.sampling import typical_words
from hmmreduce.runtime import Run
from tests.oracles import words as oracle
from tests.random_models import KINDS, laws, random_model

DISTANCES = {
    "tv": lambda p, q: np.abs(p - q).sum() / 2,
    "kl": lambda p, q: rel_entr(p, q).sum(),
    "l2": lambda p, q: np.linalg.norm((p - q).ravel()),
    "max": lambda p, q: np.abs(p - q).max(),
}
SIZES = [(1, 1, 5), (3, 2, 0), (3, 2, 1), (7, 3, 5), (33, 5, 7), (2, 2, 17), (4, 500, 2)]
SIZES += [(9, 2_001, 1), (70, 11, 4), (130, 40, 3)]


def coin(*law):
    return hr.HMM([[1]], [law])


@pytest.mark.parametrize(("n", "m", "length"), SIZES)
@pytest.mark.parametrize("kind", KINDS)
def test_tables_and_block_distances(kind, n, m, length):
    a, b = random_model(kind, n, m, 0), random_model("hmm", n + 2, m, 1)
    p, q = oracle.table(a, length), oracle.table(b, length)
    table = a.word_probabilities(length)
    assert table.shape == (m,) * length
    assert_allclose(table, p, rtol=1e-12, atol=1e-13 * np.abs(p).max() * (kind == "automaton"))
    for name, distance in DISTANCES.items():
        if name != "kl" or kind != "automaton":
            expected = pytest.approx(distance(p, q), rel=1e-11, abs=1e-14)
            assert hr.block_distance(a, b, length, name) == expected
    assert hr.block_distance(a, a, length) == 0


def test_block_distance_is_the_same_on_any_number_of_threads():
    a, b = random_model("hmm", 5, 4, 0), random_model("edge", 3, 4, 1)
    assert len({hr.block_distance(a, b, 11, threads=threads) for threads in (1, 2, 3)}) == 1


def test_block_distances_with_values_too_small_for_a_float():
    fair, bent = coin(0.5, 0.5), coin(1, 1e-300)
    expected = 4 * (np.log(0.5) - np.log(1e-300) / 2)
    assert hr.block_distance(fair, bent, 4, "kl") == pytest.approx(expected, rel=1e-13)
    assert hr.block_distance(fair, coin(1, 0), 4, "kl") == np.inf
    assert hr.block_distance(coin(1, 0), bent, 4, "l2") == pytest.approx(2e-300, rel=1e-13, abs=0)


def test_block_kl_tells_negative_values_from_rounding():
    chain = random_model("sparse_chain", 6, 3, 0)
    rotated = chain.to_automaton().transform(np.random.default_rng(0).normal(size=(6, 6)))
    assert (chain.word_probabilities(5) == 0).any()
    for pair in ((chain, rotated), (rotated, chain)):
        assert hr.block_distance(*pair, 5, "kl") == pytest.approx(0, abs=1e-11)
    with pytest.raises(hr.ModelError, match="negative"):
        hr.block_distance(coin(0.5, 0.5), hr.Automaton([1], [[[1.1]], [[-0.1]]], [1]), 3, "kl")


def test_refusals():
    model = hr.examples.english(14)
    for length in (12, 10**9):
        with pytest.raises(hr.LimitError, match="block_distance"):
            model.word_probabilities(length)
        with pytest.raises(hr.LimitError, match="kl_rate"):
            hr.block_distance(model, model, length)
    with pytest.raises(hr.ModelError, match="kind"):
        hr.block_distance(model, model, 2, "hellinger")
    with pytest.raises(hr.ModelError, match="overflow"):
        hr.Automaton([1], [[[1e200]]], [1]).word_probabilities(2)
    with pytest.raises(hr.ModelError, match="Automaton"):
        hr.kl_rate(model.to_automaton(), model)


def test_symbols_are_matched_by_name():
    a, b = coin(0.2, 0.8).with_names(symbols="xy"), coin(0.8, 0.2).with_names(symbols="yx")
    assert hr.block_distance(a, b, 3) == hr.kl_rate(a, b).value == 0


def test_kl_rate_of_a_given_length_estimates_the_block_divergence():
    a, b = random_model("hmm", 4, 3, 0), random_model("edge", 3, 3, 1)
    rate = hr.kl_rate(a, b, length=6)
    assert rate.length == 6
    assert abs(rate.value - hr.block_distance(a, b, 6, "kl") / 6) < 4 * rate.stderr < 0.01
    assert rate.value == hr.kl_rate(a, b, length=6, threads=1).value
    assert "nats per symbol" in repr(rate)


@pytest.mark.parametrize("leaving", [0.5, 2e-3])
def test_the_standard_error_is_honest_for_slow_chains(leaving):
    mixing = (1 - leaving) * np.eye(2) + leaving * np.eye(2)[::-1]
    a = hr.MarkovChain(np.kron(mixing, np.full((2, 2), 0.5)))
    b = hr.MarkovChain(a.transition * [1, 1, 1, 9], normalize=True)
    rates = [hr.kl_rate(a, b, seed=seed) for seed in range(30)]
    errors = [(rate.value - oracle.chain_kl_rate(a, b)) / rate.stderr for rate in rates]
    assert 0.6 < np.sqrt(np.mean(np.square(errors))) < 1.4


@pytest.mark.parametrize("convert", ["with_names", "to_edge_hmm"])
@pytest.mark.parametrize("chance", [0.1, 1e-30])
def test_kl_rate_is_infinite_however_rare_the_forbidden_word(chance, convert):
    a = hr.MarkovChain([[0, 1, 0], [0, 0, 1], [1 - chance, chance, 0]], initial=[1, 0, 0])
    b = hr.MarkovChain(np.roll(np.eye(3), 1, 1), initial=[1, 0, 0])
    a, b = getattr(a, convert)(), getattr(b, convert)()
    assert hr.kl_rate(a, b, length=4).value == np.inf
    assert np.isfinite(hr.kl_rate(a, b, length=3).value)
    assert np.isfinite(hr.kl_rate(a, b, length=4, floor=1e-3).value)
    assert np.isfinite(hr.kl_rate(b, a).value)


def test_kl_rate_finds_one_rare_forbidden_move_in_a_large_chain():
    n = 5000
    ring = sparse.diags_array([1.0, 1.0], offsets=[1, 1 - n], shape=(n, n))
    jump = sparse.coo_array(([1e-30], ([3500], [7])), shape=(n, n))
    a, b = (hr.MarkovChain(moves, initial=np.eye(1, n)[0]) for moves in (ring + jump, ring))
    assert hr.kl_rate(a, b, length=3502).value == np.inf
    assert hr.kl_rate(a, b, length=3501).value == pytest.approx(0, abs=1e-20)


def test_kl_rate_between_large_chains_that_lump():
    a, b = (hr.MarkovChain(laws(np.random.default_rng(seed), 3, 3)) for seed in range(2))
    copies = np.full((100, 100), 0.01)
    large = (hr.MarkovChain(np.kron(x.transition, copies), np.arange(300) // 100) for x in (a, b))
    rate = hr.kl_rate(*large)
    assert abs(rate.value - oracle.chain_kl_rate(a, b)) < 4 * rate.stderr < 0.02


def test_a_word_goes_on_while_its_absorption_is_in_doubt():
    # Both states emit 1, so it takes a run of them to show that the chain has stopped.
    model = hr.HMM([[0.8, 0.2], [0, 1]], [[0.5, 0.5], [0, 1]], [1, 0])
    words = typical_words(model, 3000, 0, Run("test"), 4000, 64, cut=True)
    for word in np.split(words.symbols, words.starts[1:-1].astype(int)):
        moving = model.filter(word)[:, 0]
        assert moving[-1] < 1e-3 <= moving[:-1].min()


def test_a_word_counts_until_it_is_absorbed():
    def stopping(chance):
        return hr.MarkovChain([[1 - chance, chance], [0, 1]], initial=[1, 0])

    # On average a word has 5 moves, each of which adds this divergence, and 6 symbols.
    per_move = rel_entr([0.8, 0.2], [0.5, 0.5]).sum()
    rate = hr.kl_rate(stopping(0.2), stopping(0.5))
    assert abs(rate.value - per_move * 5 / 6) < 4 * rate.stderr < 0.01
    rate = hr.kl_rate(stopping(0.2), stopping(0.5), length=100)
    assert abs(rate.value - per_move * 5 / 100) < 4 * rate.stderr


def test_repeated_words_of_a_large_chain_count_as_often_as_they_are_drawn():
    def protocol(law):
        # One of 20 symbols, then 300 steps that look like the absorbing end, but for the last.
        transition = np.eye(321, k=1)
        transition[:20], transition[-1, -1] = np.eye(321)[20], 1
        labels = [*range(20), *[20] * 299, 21, 20]
        return hr.MarkovChain(transition, labels, np.pad(law, (0, 301)))

    p, q = laws(np.random.default_rng(0), 2, 20)
    a, b = protocol(p), protocol(q)
    rate = hr.kl_rate(a, b)
    firsts = a.sample(1, math.ceil(400_000 / 302), seed=0).ravel()
    assert rate.length == 302
    assert rate.value == pytest.approx(np.log(p / q)[firsts].mean() / 302, rel=1e-9)


def test_kl_rate_does_not_hide_negative_values():
    signed = hr.Automaton([1], [[[1.25]], [[-0.25]]], [1])
    with pytest.raises(hr.ModelError, match="floor"):
        hr.kl_rate(coin(0.5, 0.5), signed)
    rate = hr.kl_rate(coin(0.5, 0.5), signed, floor=0.25)
    assert abs(rate.value - rel_entr(0.5, [5 / 6, 1 / 6]).sum()) < 4 * rate.stderr


def test_negative_rate():
    signed, run = hr.Automaton([1], [[[0.6]], [[0.6]], [[-0.2]]], [1]), Run("test")
    original = hr.HMM(laws(np.random.default_rng(0), 2, 2), [[0.5, 0.2, 0.3]] * 2)
    for source in (original, original.to_automaton()):
        assert negative_rate(source, signed, run) == pytest.approx(0.3, abs=0.006)
        assert negative_rate(source, original, run) == 0
    assert negative_rate(signed, signed, run) == 0
    assert negative_rate(hr.Automaton([0], signed.operators, [1]), signed, run) == 0
