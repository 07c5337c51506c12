"""Quick signs that a large model has no small basis, which spare a long search."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..models.arrays import Floats, Sparse
from ..models.base import WordModel
from ..models.graph import distances
from ..models.stochastic import FactoredModel

# Smaller models are quick to search.
_FEWEST_STATES = 4096
_SPREADING_STEPS = 32
_SPARE = 64
_MAX_ENTRIES = 2**25
# Of a squared length: far above rounding, so that the count errs on the low side.
_INDEPENDENT = 1e-12


def least_order(trimmed: WordModel) -> int:
    """A model of order `k` emits each of its symbols within `k` steps, if it ever does."""
    if not isinstance(trimmed, FactoredModel):
        return 1
    steps = distances(trimmed.transition, trimmed.initial)
    emitted, earliest = sparse.coo_array(trimmed._emission()), np.full(trimmed.n_symbols, np.inf)
    np.minimum.at(earliest, emitted.col, steps[emitted.row])
    return int(earliest[np.isfinite(earliest)].max()) + 1


def has_rank_above(model: WordModel, backward: bool, rank: int) -> bool:
    """Whether a sample of a sparse model's states shows a span of more than `rank` dimensions.

    From one vector of the span, two mixes of the operators grow a binary tree of others. Its
    leaves are needed only on the sample, so the wider a level is, the fewer states it takes.
    """
    n = model.n_states
    if not isinstance(model, FactoredModel) or model._arrays.pattern is None or n < _FEWEST_STATES:
        return False
    rng, emission = np.random.default_rng(0), model._emission()
    moves = sparse.csr_array(model.transition if backward else model.transition.T)

    def step(block: Sparse, vectors: Floats, rows: Floats, columns: Floats) -> Floats:
        """The images under each mix; `rows` and `columns` are the mixes' weights on `block`'s."""
        if backward:
            images: Floats = rows[:, :, None] * np.asarray(block @ vectors)[:, None]
            return images.reshape(len(rows), -1)
        return np.asarray(
            block @ (columns[:, :, None] * vectors[:, None]).reshape(len(columns), -1)
        )

    # Positive weights spread the first vector over the states, and cancel nothing.
    vectors = (model._arrays.final if backward else model.initial)[:, None]
    for _ in range(_SPREADING_STEPS):
        weights = np.asarray(emission @ rng.uniform(0.5, 1.5, (model.n_symbols, 1)))
        vectors = step(moves, vectors, weights, weights)
    states, levels = np.sort(rng.choice(n, 2 * rank + _SPARE, replace=False)), []
    for _ in range((rank + rank // 4).bit_length()):
        block = moves[states]
        sources = np.flatnonzero(np.bincount(block.indices))
        levels.append((block[:, sources], states, sources))
        states = sources
    vectors = vectors[states]
    for block, targets, sources in reversed(levels):
        signs = rng.choice([-1, 1], model.n_symbols) * rng.uniform(0.8, 1.2, model.n_symbols)
        weights = emission @ np.c_[signs, signs * (-1) ** np.arange(model.n_symbols)]
        if len(sources) == 0 or len(sources) * vectors.shape[1] > _MAX_ENTRIES:
            return False
        vectors = step(block, vectors, weights[targets], weights[sources])
    # One scale for all, because a vector may be nothing but the rounding of a cancellation.
    products = vectors.T @ vectors
    return bool(lapack.dpstrf(products, tol=_INDEPENDENT * products.max())[2] > rank)
