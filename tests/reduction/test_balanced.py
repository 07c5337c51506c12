import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import hmmreduce as hr
from tests.hard_models import FAMILIES, double_well
from tests.oracles import gramians as oracle
from tests.oracles.basics import matrices
from tests.random_models import random_model
from tests.shared_models import shared_model


def assert_ordered(result):
    assert 0 <= result.lower_bound <= result.error <= result.upper_bound <= result.twice_tail_bound


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_certificate_holds_and_is_sharp_at_every_order(family, seed):
    model = FAMILIES[family](4 + seed, 2 + seed % 2, seed)
    discount = hr.balanced_truncation(model, 1).discount
    values = oracle.singular_values(model, discount)
    radius = discount * oracle.radius(model)
    lower_values = oracle.lower_bound_values(model, discount, terms=int(60 / (1 - radius) ** 0.8))
    floor = values[0] * max(1, 0.01 / (1 - radius))
    assert_allclose(hr.hankel_singular_values(model, discount=discount), values, 0, 1e-12 * floor)
    for order in range(1, model.n_states + 2):
        result = hr.balanced_truncation(model, order)
        kept, true_error = result.order, oracle.distance(model, result.model, discount)
        assert_ordered(result)
        assert result.lower_bound <= true_error <= result.upper_bound
        assert result.error == pytest.approx(true_error, rel=1e-3, abs=1e-12 * floor)
        assert_allclose(result.singular_values, values, 0, result.resolution)
        assert kept == order or oracle.tail(values, kept) <= 1e-11 * floor
        upper, lower = oracle.tail(values, kept), oracle.tail(lower_values, kept)
        assert upper <= result.upper_bound <= 1.01 * max(upper, 1e-11 * floor)
        assert result.twice_tail_bound >= 2 * values[kept:].sum() * (1 - 1e-3)
        assert result.hankel_lower_bound <= values[kept:].max(initial=0)
        assert result.lower_bound <= lower * (1 + 1e-6)
        assert result.lower_bound >= 0.9 * lower or lower < 1e-10 * floor


@pytest.mark.parametrize("m", [40, 1500])
@pytest.mark.parametrize("family", ["hmm", "sparse_hmm", "nearly_redundant", "redundant", "slow"])
def test_the_error_over_a_large_alphabet_is_that_of_the_rounded_model(family, m):
    model = FAMILIES[family](4, m, 1)
    for order in range(1, 5):
        result = hr.balanced_truncation(model, order)
        true_error = oracle.distance(model, result.model, result.discount)
        assert result.lower_bound <= true_error <= result.upper_bound
        floor = 1e-12 * result.singular_values[0] * max(1, result.horizon / 100)
        assert result.error == pytest.approx(true_error, rel=1e-3, abs=floor)


@pytest.mark.parametrize("kind", ["hmm", "sparse_hmm", "chain", "edge"])
def test_a_rough_solve_of_a_larger_model_still_bounds_its_values(kind):
    """These take the first stop in single precision, and the SVD by squares."""
    model, order = random_model(kind, 120, 3, 0, stickiness=0.7), 5
    initial, operators, final = matrices(model)
    gramians = []
    for side, end in ((operators.mT, initial), (operators, final)):
        total = term = np.outer(end, end)
        while np.abs(term).max() > 1e-18 * np.abs(total).max():
            term = (side @ term @ side.mT).sum(axis=0)
            total = total + term
        gramians.append(total)
    values = np.sort(np.abs(np.linalg.eigvals(gramians[0] @ gramians[1])))[::-1] ** 0.5
    result = hr.balanced_truncation(model, order)
    assert_allclose(result.singular_values, values, 0, result.resolution)
    assert oracle.tail(values, order) <= result.upper_bound <= 1.01 * oracle.tail(values, order)
    assert 0.99 * values[order] <= result.hankel_lower_bound <= values[order]
    assert_allclose(result.dilation @ result.projection, np.eye(order), atol=1e-9)


@pytest.mark.parametrize("family", ["hmm", "sparse_chain", "edge", "badly_scaled", "absorbing"])
def test_bases_give_the_reduced_model(family):
    model = FAMILIES[family](9, 3, 1)
    result = hr.balanced_truncation(model, 3)
    initial, operators, final = matrices(model)
    assert_allclose(result.dilation @ result.projection, np.eye(3), atol=1e-9)
    assert_allclose(
        result.dilation @ operators @ result.projection, result.model.operators, atol=1e-9
    )
    assert_allclose(initial @ result.projection, result.model.initial, atol=1e-9)
    assert_allclose(result.dilation @ final, result.model.final, atol=1e-9)


def test_paper_example_reduces_to_the_printed_model():
    large = hr.examples.counterexample().large
    values = hr.hankel_singular_values(large)
    assert_allclose(values, [4.62991944304, 0.0117186991328, 0, 0], rtol=1e-11, atol=1e-12)
    result = hr.balanced_truncation(large, 4)
    assert result.order == 2
    assert result.upper_bound < 1e-12
    printed = [[[0.1219, 0.0343], [0.0343, 0.1081]], [[0.8773, -0.0160], [-0.0160, 0.4927]]]
    assert_allclose(result.model.operators, printed, atol=5e-5)
    assert_allclose([result.model.initial, result.model.final], [[0.9990, 0.0458]] * 2, atol=5e-5)


REFERENCE = """
english128 0.283128 1 1.08766 16 0.01923 0.0219
chromhmm_roadmap18 0.972040 1 36.353 4 0.006967 0.01095
hp35_msm 0.864352 1 1.76192 16 0.001659 0.001995
pomdp_hallway 0.246606 1 1.10398 15 0.000234 0.000243
seqhmm_biofam 0.791814 1 5.39641 2 0.2912 0.4033
jieba_pos - 1 1.00254 16 0.000435 0.000437
doublewell_msm 0.999396 1 816.302 16 0.0000012307 0.0000016626
ionchannel_ch82 0.999974 1 38632.9 2 0.016736 0.039163
chromhmm_sc12 0.997590 1 377.326 4 0.00065325 0.0022398
storm_die 1.000000 0.99 13.3694 3 3.677 22.67
"""


def to_its_digits(text):
    return pytest.approx(float(text), abs=10.0 ** -len(text.partition(".")[2]))


@pytest.mark.parametrize("line", REFERENCE.strip().splitlines(), ids=lambda line: line.split()[0])
def test_reference_table(line):
    name, radius, discount, largest, order, error, upper_bound = line.split()
    model = shared_model(name)
    result = hr.balanced_truncation(model, int(order))
    assert radius == "-" or hr.spectral_radius(model) == to_its_digits(radius)
    assert result.discount == float(discount)
    assert result.singular_values[0] == to_its_digits(largest)
    assert result.error == to_its_digits(error)
    assert result.upper_bound == to_its_digits(upper_bound)
    assert_ordered(result)


@pytest.mark.parametrize("name", ["english14", "english32", "pfam_fn3"])
def test_other_reference_models_reduce_by_default(name):
    result = hr.balanced_truncation(shared_model(name), 8)
    assert result.order == 8
    assert_ordered(result)


@pytest.mark.parametrize("name", ["prism_herman11", "storm_crowds5_5", "prism_nand_20_1"])
def test_large_sparse_models_reduce_by_way_of_exact_steps(name):
    model = shared_model(name)
    result = hr.balanced_truncation(model, 8)
    assert (result.order, result.discount) == (8, 0.99)
    assert result.singular_values.shape == (model.n_states,)
    assert_allclose(result.dilation @ result.projection, np.eye(8), atol=1e-6)
    assert_allclose(model.initial @ result.projection, result.model.initial, atol=1e-6)
    error = hr.distance(hr.minimize(model), result.model, discount=0.99)
    assert result.error == pytest.approx(error, rel=1e-3)
    assert error <= result.upper_bound


def test_a_model_that_stays_too_large_is_refused():
    n, rng = 20_000, np.random.default_rng(0)
    moves = (rng.random(3 * n), (np.arange(3 * n) % n, rng.integers(0, n, 3 * n)))
    transition = sparse.csr_array(moves, shape=(n, n))
    chain = hr.MarkovChain(transition, np.arange(n) % 2, np.ones(n), normalize=True)
    with pytest.raises(hr.LimitError, match=r"20,000 states.*compress"):
        hr.balanced_truncation(chain, 4)


def test_horizon_is_the_mean_word_length():
    model = random_model("hmm", 5, 2, 3, stickiness=0.8)
    step = 1e-6
    slope = (
        (hr.norm(model, discount=1 + step) ** 2 - hr.norm(model, discount=1 - step) ** 2) / 2 / step
    )
    assert hr.balanced_truncation(model, 2).horizon == pytest.approx(slope / hr.norm(model) ** 2)


def test_max_error_gives_the_smallest_order_that_meets_it():
    model = FAMILIES["nearly_redundant"](9, 3, 5)
    for order in range(1, 6):
        bound = hr.balanced_truncation(model, order).upper_bound
        for max_error, expected in (
            (bound, order),
            (bound * 1.01, order),
            (bound * 0.99, order + 1),
        ):
            result = hr.balanced_truncation(model, max_error=max_error)
            assert (result.order, result.upper_bound <= max_error) == (expected, True)
    assert hr.balanced_truncation(model, max_error=1e6).order == 1
    with pytest.raises(hr.ConvergenceError, match="no bound below"):
        hr.balanced_truncation(model, max_error=1e-25)


def test_a_larger_model_is_resolved_to_the_last_digits():
    """Large enough for single-precision steps, the preview and tiled products."""
    small = hr.examples.english(14)
    copies = np.arange(560) % 14
    large = hr.HMM(
        small.transition[copies][:, copies],
        small.emission[copies],
        small.initial[copies],
        normalize=True,
    )
    result = hr.balanced_truncation(large, 20)
    assert result.order == 14
    assert result.upper_bound < 1e-11
    assert_allclose(result.singular_values[:14], hr.hankel_singular_values(small), atol=1e-13)


@pytest.mark.parametrize(("n", "m", "order"), [(130, 3, 8), (610, 4, 3), (610, 4, 12)])
def test_a_tiny_error_of_a_large_model_agrees_with_its_words(n, m, order):
    """The words of a flat model die out fast, so their errors can be summed."""
    model = random_model("hmm", n, m, 0)
    result = hr.balanced_truncation(model, order)
    errors = [
        hr.block_distance(model, result.model, length, "l2") for length in range(1, 24 - 3 * m)
    ]
    summed = np.hypot.reduce([1 - result.model.probability([]), *errors])
    assert result.error == pytest.approx(summed, rel=1e-3)
    values = hr.hankel_singular_values(model)
    assert_allclose(result.singular_values, values, 0, result.resolution)
    assert oracle.tail(values, order) <= result.upper_bound <= 1.01 * oracle.tail(values, order)
    assert 0.9 * values[order] <= result.hankel_lower_bound <= values[order]


def test_a_very_slow_chain_converges():
    result = hr.balanced_truncation(double_well(200), 6)
    assert result.discount == 1
    assert result.horizon > 1e5
    assert_ordered(result)


def test_discount_follows_the_radius():
    growing = hr.Automaton([1, 1], [np.diag([2.0, 0.5])], [1, 1])
    assert hr.balanced_truncation(growing, 1).discount == pytest.approx(0.99 / 4)
    for leak, discount in ((1e-13, 0.99), (1e-9, 1)):
        chain = hr.MarkovChain([[1 - leak, leak], [0.5, 0.5]])
        assert hr.balanced_truncation(chain, 1).discount == discount
    with pytest.raises(hr.UnstableError, match=r"discount=0\.2475 works"):
        hr.balanced_truncation(growing, 1, discount=1)


def test_growth_that_no_word_shows_needs_no_discount():
    unreachable = hr.MarkovChain([[0.5, 0.5, 0], [0.3, 0.7, 0], [0, 0, 1]], initial=[1, 0, 0])
    hidden = hr.Automaton([1, 0], [np.diag([0.5, 3.0])], [1, 1]).transform([[1, 1], [1, -1]])
    for model in (unreachable, hidden):
        result = hr.balanced_truncation(model, 3)
        assert (result.discount, result.order) == (1, model.n_states - 1)
        assert result.upper_bound < 1e-9


@pytest.mark.parametrize(
    "model",
    [
        hr.HMM([[1]], [[1]]),
        hr.HMM([[1]], [[0.3, 0.7, 0]]),
        hr.Automaton([0, 0], np.zeros((2, 2, 2)), [1, 1]),
        hr.Automaton([1, 0], [[[0, 0], [0, 0.5]]], [0, 1]),
        hr.Automaton([1, 1], [np.eye(2) / 2], [1, -1]),
    ],
)
def test_degenerate_models_keep_one_state(model):
    result = hr.balanced_truncation(model, 2)
    assert result.order == 1
    assert oracle.distance(model, result.model, result.discount) <= result.upper_bound
    assert result.upper_bound < 1e-12 * max(result.singular_values[0], 1)
    assert_ordered(result)
    assert "1" in repr(result)


def test_result_is_immutable_picklable_and_the_same_on_any_threads():
    model = hr.examples.english()
    result, other = (hr.balanced_truncation(model, 16, threads=count) for count in (1, 3))
    assert np.array_equal(result.model.operators, other.model.operators)
    assert result.model.symbols == model.symbols
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.lower_bound, copy.error) == (result.lower_bound, other.error)
    assert 0 < copy.negative_rate < 0.1
    with pytest.raises(AttributeError):
        copy.error = 0
    with pytest.raises(ValueError, match="read-only"):
        copy.singular_values[0] = 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either order or max_error"),
        ({"order": 2, "max_error": 0.1}, "either order or max_error"),
        ({"order": 0}, "order must be"),
        ({"order": 1.5}, "order must be"),
        ({"max_error": float("nan")}, "max_error must be"),
        ({"order": 1, "discount": -1}, "discount must be"),
        ({"order": 1, "threads": 0}, "threads must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(hr.ModelError, match=message):
        hr.balanced_truncation(hr.examples.three_state(), **options)
