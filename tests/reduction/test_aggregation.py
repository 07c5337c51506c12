import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import hmmreduce as hr
from hmmreduce.analysis.weights import state_weights
from tests.oracles.aggregation import merged_matrices
from tests.oracles.basics import matrices
from tests.random_models import STOCHASTIC_KINDS, random_model

PARTITION = [0, 1, 0, 2, 1, 0]


@pytest.mark.parametrize("kind", STOCHASTIC_KINDS)
@pytest.mark.parametrize("weights", [None, "uniform", [3, 0, 1, 0, 0, 2]])
def test_aggregate_follows_the_equations(kind, weights):
    model = random_model(kind, 6, 3, seed=1)
    numbers = {"None": model.stationary(), "uniform": np.ones(6)}.get(str(weights), weights)
    initial, operators = merged_matrices(model, PARTITION, np.array(numbers))
    merged = hr.aggregate(model, PARTITION, weights=weights)
    assert_allclose(merged.initial, initial)
    assert_allclose(matrices(merged)[1], operators, atol=1e-15)
    assert sparse.issparse(merged.transition) == kind.startswith("sparse")
    assert merged.states == ("0+2+5", "1+4", "3")


@pytest.mark.parametrize("kind", STOCHASTIC_KINDS)
def test_a_merged_model_passes_the_constructor_unchanged(kind):
    merged = hr.aggregate(random_model(kind, 700, 3, seed=0), np.arange(700) % 2, weights="uniform")
    for got, kept in zip(matrices(merged.with_names()), matrices(merged), strict=True):
        assert np.array_equal(got, kept)


def test_a_chain_stays_one_if_its_labels_are_respected():
    chain = hr.MarkovChain(random_model("hmm", 4, 2, seed=0).transition, "abab")
    assert hr.aggregate(chain, [1, 0, 1, 0]).labels.tolist() == [1, 0]
    assert isinstance(hr.aggregate(chain, [0, 0, 1, 1]), hr.HMM)
    unlabelled = hr.MarkovChain(chain.transition)
    assert hr.aggregate(unlabelled, [0, 1, 2, 3]).labels is None
    assert hr.aggregate(unlabelled, [0, 0, 1, 1]).n_symbols == 4


@pytest.mark.parametrize(
    "partition", [[["c", "a"], ["b"]], [{0, 2}, (1,)], [1, 5, 1], np.array([0.0, 1.0, 0.0])]
)
def test_every_form_of_partition(partition):
    model = random_model("hmm", 3, 2, seed=0).with_names("abc")
    assert hr.aggregate(model, partition).states == ("a+c", "b")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"partition": [0, 1]}, "2 entries"),
        ({"partition": [0, -1, 1]}, "count from 0"),
        ({"partition": [0, 0.5, 1]}, "integers"),
        ({"partition": 2}, "sequence"),
        ({"partition": [["a"], ["b"]]}, "leaves out the state 'c'"),
        ({"partition": [["a", "b"], ["b", "c"]]}, "'b' twice"),
        ({"partition": [["a", "b"], ["z"]]}, "not a state"),
        ({"partition": [["a", "b", "c"], []]}, "empty"),
        ({"weights": "even"}, "uniform"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"weights": [0, 0, 0]}, "positive"),
        ({"weights": "uniform", "dilation": np.eye(2, 3)}, "not both"),
        ({"dilation": np.eye(3, 2)}, "transpose"),
        ({"dilation": np.ones((2, 3))}, "sum to 1 over block"),
        ({"dilation": [[90, 0, -89], [0, 1, 0]]}, "no valid model.*negative"),
        ({"dilation": [[0.5, 0, 0.5], [0.01, 1, -0.01]]}, "no valid model.*diagonal"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    model = random_model("hmm", 3, 2, seed=0).with_names("abc")
    with pytest.raises(hr.ModelError, match=cause):
        hr.aggregate(model, **({"partition": [0, 1, 0]} | options))


def test_a_dilation_may_reach_outside_its_block():
    model = random_model("edge", 3, 2, seed=0)
    dilation = np.array([[0.5, 0, 0.5], [0.01, 1, -0.01]])
    merged = hr.aggregate(model, [0, 1, 0], dilation=dilation)
    assert_allclose(merged.operators, dilation @ model.operators @ np.eye(2)[[0, 1, 0]])


def test_states_that_lead_to_empty_rows_weigh_nothing():
    model = hr.HMM([[1, 0, 0], [0, 0, 1], [0, 0, 0]], [[0.5, 0.5], [1, 0], [0, 0]], [1, 0, 0])
    merged = hr.aggregate(model, [0, 0, 1], weights="uniform")
    assert merged.transition.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("n", [5, 1100])
def test_a_reducible_chain_is_weighted_by_its_discounted_visits(n):
    onward = sparse.csr_array((np.ones(n), (np.arange(n), np.minimum(np.arange(n) + 1, n - 1))))
    chain = hr.MarkovChain(onward, initial=np.eye(1, n, 1)[0])
    expected = np.r_[0, 0.01 * 0.99 ** np.arange(n - 2), 0.99 ** (n - 2)]
    assert_allclose(state_weights(chain), expected, rtol=1e-10)


def test_a_large_sparse_chain_stays_sparse():
    n = 200_000
    states = np.arange(n)
    ring = sparse.csr_array((np.ones(n), (states, (states + 1) % n)))
    chain = hr.MarkovChain(ring, states % 2, np.full(n, 1 / n))
    merged = hr.aggregate(chain, states % 1000, weights="uniform")
    assert merged.transition.nnz == 1000


def test_a_sparse_dilation_with_an_index_out_of_range_is_refused():
    dilation = sparse.csr_array(([1.0, 1.0], [0, 10**6], [0, 1, 2]), shape=(2, 3))
    with pytest.raises(hr.ModelError, match="dilation is not a valid sparse matrix"):
        hr.aggregate(random_model("hmm", 3, 2, 0), [0, 0, 1], dilation=dilation)
