import numpy as np
import pytest
from flint import arb_mat, ctx
from numpy.testing import assert_allclose
from scipy import sparse

import hmmreduce as hr
from hmmreduce.models.sampling import default_length
from tests.random_models import STOCHASTIC_KINDS, random_model


def chain(transition):
    return hr.MarkovChain(transition, initial=np.eye(1, np.shape(transition)[0])[0], normalize=True)


@pytest.mark.parametrize("kind", STOCHASTIC_KINDS)
def test_timescales_come_from_the_eigenvalues(kind):
    model = random_model(kind, 9, 2, 0, stickiness=0.5)
    moduli = np.sort(np.abs(np.linalg.eigvals(sparse.csr_array(model.transition).toarray())))
    assert_allclose(model.timescales(4), -1 / np.log(moduli[-2:-6:-1]), rtol=1e-9)


@pytest.mark.parametrize(
    ("transition", "expected"),
    [
        ([[1]], []),
        ([[0.5, 0.5], [0.5, 0.5]], [0]),
        ([[1, 1e-20], [3e-20, 1]], [2.5e19]),
        (np.eye(3), [np.inf, np.inf]),
        (np.roll(np.eye(5), 1, 1), [np.inf] * 3),
        ([[0, 0.5, 0.5], [1, 0, 0], [1, 0, 0]], [np.inf, 0]),
        (np.diag([0.5] * 29 + [1]) + np.diag([0.5] * 29, 1), [1 / np.log(2)] * 3),
    ],
)
def test_timescales_of_special_chains(transition, expected):
    assert_allclose(chain(transition).timescales(), expected, rtol=1e-12, atol=0.06)


def test_timescales_of_a_large_sparse_chain():
    factors = [random_model("chain", 11, 2, seed, stickiness=0.7).transition for seed in range(3)]
    product = sparse.kron(sparse.kron(factors[0], factors[1]), factors[2])
    expected = np.sort(np.concatenate([chain(factor).timescales() for factor in factors]))
    assert_allclose(chain(product).timescales(), expected[:-4:-1], rtol=1e-8)


@pytest.mark.parametrize(("n", "up", "down"), [(33, 0.6, 1e-3), (257, 0.6, 0.3), (700, 0.8, 0.01)])
def test_a_drift_does_not_spoil_the_timescales(n, up, down):
    moves = np.diag([up] * (n - 1), 1) + np.diag([down] * (n - 1), -1)
    values = 1 - up - down + 2 * np.sqrt(up * down) * np.cos(np.pi * np.arange(1, 4) / n)
    found = chain(moves + np.diag(1 - moves.sum(axis=1))).timescales()
    assert_allclose(found, -1 / np.log(values), rtol=1e-10)


def test_the_timescales_of_a_drifting_band_do_not_depend_on_the_order_of_its_states():
    n = 257
    band = (np.tri(n, k=2) - np.tri(n, k=-3)) * (1 + 4 * np.tri(n).T)
    moves = band * np.random.default_rng(0).random((n, n))
    assert_allclose(chain(moves).timescales(5), chain(moves[::-1, ::-1]).timescales(5), rtol=1e-9)


def test_timescales_among_crowded_eigenvalues():
    n, rng = 900, np.random.default_rng(0)
    entries = (rng.random(4 * n), (np.arange(n).repeat(4), rng.integers(0, n, 4 * n)))
    model = chain(sparse.csr_array(entries, shape=(n, n)))
    moduli = np.sort(np.abs(np.linalg.eigvals(model.transition.toarray())))
    assert_allclose(model.timescales(), -1 / np.log(moduli[-2:-5:-1]), rtol=1e-9)


def test_repeated_timescales_of_a_large_chain():
    ring = sum(share * np.roll(np.eye(30), by, 1) for by, share in [(-1, 0.3), (0, 0.4), (1, 0.3)])
    slowest = -1 / np.log(0.4 + 0.6 * np.cos(2 * np.pi / 30))
    assert_allclose(chain(sparse.kron(ring, ring)).timescales(4), [slowest] * 4, rtol=1e-9)


def exact_timescales(transition, count):
    with ctx.workprec(900):
        rows = arb_mat(transition.tolist()).tolist()
        matrix = arb_mat([[entry / sum(row) for entry in row] for row in rows])
        rates = sorted(float(-abs(value).log()) for value in matrix.eig(algorithm="approx"))
    return 1 / np.array(rates[1 : count + 1])


@pytest.mark.parametrize("n", [6, 24])
@pytest.mark.parametrize("shape", ["band", "clusters", "drift", "tiny", "leaking", "alternating"])
def test_timescales_far_beyond_the_precision_of_a_float(shape, n):
    rng, (i, j) = np.random.default_rng(n), np.indices((n, n))
    weights = rng.random((n, n)) ** 20
    moves = {
        "band": (abs(i - j) <= 2) * weights + np.eye(n),
        "clusters": ((i % 3 == j % 3) + 1e-25) * weights + np.eye(n),
        "drift": (abs(i - j) <= 1) * (1 + 5 * (i < j)) * weights + np.eye(n),
        "tiny": 10 ** (-100 * rng.random((n, n)) ** 0.3) + np.eye(n),
        "leaking": np.where(i == n - 1, i == j, np.where(j == n - 1, 1e-40, 0.1 + weights)),
        "alternating": ((i % 2 != j % 2) + 1e-30) * (0.1 + weights),
    }[shape]
    model = chain(moves)
    assert_allclose(model.timescales(3), exact_timescales(model.transition, 3), rtol=1e-6)


def test_a_timescale_past_the_largest_float_is_infinite():
    rare = 1e-200
    moves = [[1, rare, 0, 0], [1, 0, rare, 0], [0, rare, 0, 1], [0, 0, rare, 1]]
    assert chain(moves).timescales(1) == [np.inf]


def test_sampling_does_not_wait_for_the_timescales_of_a_long_ring():
    n = 3000
    ring = sparse.eye_array(n, k=1) + sparse.eye_array(n, k=1 - n) + sparse.eye_array(n)
    assert default_length(chain(ring)) == 1_000_000
