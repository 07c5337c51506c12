"""The two conditions under which an HMM's words determine its states, each up to a tolerance."""

import numpy as np
from scipy.linalg import lapack

from ..interrupts import interruptibly
from ..limits import require_memory
from ..models.arrays import Floats, Matrix, dense
from ..models.base import WordModel
from ..models.graph import components
from ..models.hmm import HMM
from ..models.stochastic import FactoredModel

_LARGEST_TRIED = 4096
_QUICK_BLOCK = 1024
_MARGIN = 100
_SYMBOLS_AT_ONCE = 256


def is_plainly_minimal(trimmed: WordModel, tol: float) -> bool:
    """A quick proof, which most fitted HMMs allow: their states emit differently, and `P` inverts.

    A subspace that the operators keep is then kept by `inv(P)`, and so by each `diag(O[:, y])`. It
    is therefore spanned by states, and every state is reached and has words.
    """
    if not isinstance(trimmed, HMM):
        return False
    mix = trimmed.emission @ np.random.default_rng(0).random(trimmed.n_symbols)
    return (
        _has_distinct_entries(mix[:, None], 2 * tol, 0.0)
        and np.bincount(components(trimmed.transition)).max() <= _LARGEST_TRIED
        and is_invertible(trimmed.transition, _MARGIN * tol)
    )


def has_separating_symbol(model: FactoredModel, tol: float, rounding: float = 0.0) -> bool:
    """Whether some symbol has a different probability in every state."""
    if model._arrays.labels is not None and model.n_states > 2:
        return False
    emission = dense(model._emission())
    starts = range(0, model.n_symbols, _SYMBOLS_AT_ONCE)
    batches = (emission[:, start : start + _SYMBOLS_AT_ONCE] for start in starts)
    return any(_has_distinct_entries(batch, tol, rounding) for batch in batches)


def _has_distinct_entries(columns: Floats, tol: float, rounding: float) -> bool:
    ascending = np.sort(columns, axis=0)
    return bool((np.diff(ascending, axis=0) > tol * ascending[1:] + rounding).all(axis=0).any())


def is_invertible(matrix: Matrix, tol: float) -> bool:
    """Whether a change of the entries by the share `tol` could not make the matrix singular.

    Zeros stay zero, so only the blocks of the strongly connected components matter. As a whole, a
    left-to-right matrix is often too ill-conditioned to judge.
    """
    component = components(matrix)
    sizes = np.bincount(component)
    if not matrix.diagonal()[sizes[component] == 1].all():
        return False
    require_memory(24 * int(sizes.max()) ** 2, f"a dense block of {sizes.max():,} states")
    order, ends = np.argsort(component, kind="stable"), sizes.cumsum()
    blocks = (order[ends[at] - sizes[at] : ends[at]] for at in np.flatnonzero(sizes > 1))
    verdicts = (_is_regular(dense(matrix[block][:, block]), tol) for block in blocks)
    return all(verdicts) if sizes.max() <= _QUICK_BLOCK else interruptibly(all, verdicts)


def _is_regular(block: Floats, tol: float) -> bool:
    """Scaling rows and columns changes no entry's share of itself, so it comes first."""
    for axis in (1, 0):
        block /= np.abs(block).max(axis=axis, keepdims=True)
    norm = np.abs(block).sum(axis=1).max()
    factors, _, zero_pivot = lapack.dgetrf(block.T, overwrite_a=True)
    return not zero_pivot and bool(lapack.dgecon(factors, norm)[0] > max(tol, 1e-14))
