"""Merging given states: equations (5)-(7) of Kotsalis and Shamma."""

from typing import Any

import numpy as np
from scipy import sparse

from .._native.pooling import mixed_emission
from ..analysis.partitions import PartitionLike, blocks_of, checked_partition, merged_names
from ..analysis.quotients import Dilation, membership, pooled_parts
from ..analysis.weights import WeightsLike, mergeable, shares_in_blocks, state_weights
from ..errors import ModelError
from ..limits import require_memory
from ..models import validation
from ..models.arrays import Integers, MatrixLike, Sparse
from ..models.chain import MarkovChain
from ..models.edge import EdgeHMM
from ..models.hmm import HMM
from ..models.stochastic import FactoredModel, StochasticModel
from ..runtime import QUIETLY

_IDENTITY_TOLERANCE = 1e-9
_ROUNDING = 1e-13


def aggregate(
    model: object,
    partition: PartitionLike,
    *,
    weights: WeightsLike = None,
    dilation: "MatrixLike | None" = None,
) -> StochasticModel:
    """Merge the states in each block of a partition.

    With `L` the `n x k` matrix of membership and `D` the `k x n` dilation, the result has
    `initial @ L`, `D @ transition @ L` and `D @ emission`, or `D @ operators[y] @ L`.

    Parameters
    ----------
    model : HMM, MarkovChain or EdgeHMM
    partition : sequence of int, length n, or sequence of blocks
        Each state's block number, or the states of each block, by name or position. The merged
        states come in the order of the blocks.
    weights : array, shape (n,), or "uniform", optional
        Row `b` of `D` is the weights of block `b`, scaled to sum to 1, or even if they are all
        zero. By default the stationary law of an irreducible chain, else
        `sum_t 0.99^t initial P^t`.
    dilation : array or SciPy sparse matrix, shape (k, n), optional
        `D` itself, in place of `weights`: any matrix with `D @ L = I`.

    Returns
    -------
    HMM, MarkovChain or EdgeHMM
        An `EdgeHMM` for one; a `MarkovChain` for one whose labels the blocks respect; else an
        `HMM`. It has the same symbols, and a sparse transition stays sparse.
    """
    source = mergeable(model)
    numbers = checked_partition(partition, source)
    if dilation is None:
        shares = shares_in_blocks(source, state_weights(source, weights), numbers)
        kind, parts = _merged(source, numbers, Dilation(numbers, np.arange(len(shares)), shares))
        return kind._of_checked(**parts)
    if weights is not None:
        raise ModelError("give weights or a dilation, not both")
    entries = _checked_dilation(dilation, source, numbers).tocoo()
    blocks, states = (axis.astype(np.int64) for axis in entries.coords)
    kind, parts = _merged(source, numbers, Dilation(blocks, states, entries.data))
    try:
        for name in ("transition", "emission", "operators"):
            if name in parts:
                _clear_negatives(parts[name], name)
        return kind(**parts)
    except ModelError as cause:
        raise ModelError(f"this dilation gives no valid model: {cause}") from None


def _merged(
    model: StochasticModel, partition: Integers, dilation: Dilation
) -> tuple[type[StochasticModel], dict[str, Any]]:
    """The kind of the merged model, and its attributes."""
    parts = pooled_parts(model, QUIETLY, partition, dilation, rescale=True)
    parts["states"] = names = tuple(merged_names(blocks_of(partition, model)))
    k, m = len(names), model.n_symbols
    if isinstance(model, EdgeHMM):
        return EdgeHMM, parts
    if isinstance(model, MarkovChain):
        if model.labels is None and (partition == np.arange(model.n_states)).all():
            return MarkovChain, parts | {"labels": None}
        labels = np.zeros(k, np.int64)
        labels[partition] = model._symbol_of_state()
        if (labels[partition] == model._symbol_of_state()).all():
            return MarkovChain, parts | {"labels": labels}
    require_memory(16 * k * m, f"an HMM of {k:,} states and {m:,} symbols")
    emission = mixed_emission(QUIETLY, model._arrays, partition, dilation)
    return HMM, parts | {"emission": emission.reshape(k, m)}


def _clear_negatives(values: Any, name: str) -> None:
    """Clear what a signed dilation leaves of an exact zero, and refuse anything more negative."""
    entries = values if isinstance(values, np.ndarray) else values.data
    if (least := entries.min(initial=0)) < -_ROUNDING:
        raise ModelError(f"the merged {name} would have the negative entry {least:.6g}")
    np.maximum(entries, 0, out=entries)


def _checked_dilation(dilation: MatrixLike, model: StochasticModel, partition: Integers) -> Sparse:
    source: Any = dilation
    if sparse.issparse(source):
        source = validation.sparse_copy(source, "dilation")
    else:
        source = validation.real_array(source, "dilation", ("blocks", "states"))
    k, n = int(partition.max()) + 1, model.n_states
    if source.shape != (k, n):
        hint = "; transpose it" if source.shape == (n, k) else ""
        raise ModelError(f"dilation must have shape ({k}, {n}), not {source.shape}{hint}")
    if source.dtype.kind not in "biuf":
        raise ModelError(f"dilation must hold real numbers, not {source.dtype}")
    spread: Sparse = sparse.csr_array(source, dtype=np.float64)
    excess = abs(spread @ membership(partition, k) - sparse.eye_array(k)).max()
    if not excess <= _IDENTITY_TOLERANCE:
        raise ModelError(
            "row b of dilation must sum to 1 over block b and to 0 over every other block, "
            f"but one sum is off by {excess:.3g}"
        )
    if isinstance(model, FactoredModel):
        _require_diagonal_emission(spread, model, partition)
    return spread


def _require_diagonal_emission(dilation: Sparse, model: FactoredModel, partition: Integers) -> None:
    """Equation (7) has a solution only if every `D diag(emission[:, y]) L` is diagonal."""
    entries = dilation.tocoo()
    outside = partition[entries.col] != entries.row
    if not outside.any():
        return
    rows, states = entries.row[outside].astype(np.int64), entries.col[outside]
    pairs = np.unique(rows * dilation.shape[0] + partition[states], return_inverse=True)[1]
    leaks = sparse.csr_array(
        (entries.data[outside], (pairs, states)), shape=(pairs.max() + 1, model.n_states)
    )
    off_diagonal: Any = leaks @ model._emission()
    if (leak := abs(off_diagonal).max()) > _IDENTITY_TOLERANCE:
        raise ModelError(
            "this dilation gives no valid model: D @ diag(emission[:, y]) @ L must be diagonal, "
            f"but has {leak:.3g} off its diagonal. An EdgeHMM has no such condition"
        )
