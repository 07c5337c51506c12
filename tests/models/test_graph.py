import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph

from hmmreduce.analysis.partitions import canonical
from hmmreduce.models.graph import components, distances


@pytest.mark.parametrize(
    "stored", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
@pytest.mark.parametrize("seed", range(12))
def test_graph_searches_agree_with_scipy(stored, seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 80))
    edges, starts = rng.random((n, n)) < rng.uniform(0.5, 2.5) / n, np.arange(n) % 30 == 0
    graph = stored(edges * 1e-300)
    expected = csgraph.connected_components(edges, connection="strong")[1]
    assert_array_equal(canonical(components(graph)), canonical(expected))
    steps = csgraph.dijkstra(edges, indices=np.flatnonzero(starts), min_only=True)
    assert_array_equal(distances(graph, starts), steps)


def test_a_long_path_needs_no_deep_stack():
    n = 1_000_000
    path = sparse.eye_array(n, k=1, format="csr")
    assert components(path).max() == n - 1
    assert not components(path + sparse.eye_array(n, k=1 - n)).any()
