"""Every reduction that loses nothing, in turn: trimming, lumping and Krylov bases."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .. import arguments
from ..models.arrays import Integers, Sparse
from ..models.base import WordModel
from ..runtime import Run
from .krylov import Step, keeps_rare_words, minimal, too_large
from .lifts import unlifted
from .quotients import StateMap, membership, trimmed_and_lumped
from .witness import MAX_BASIS_ENTRIES


@dataclass(frozen=True, eq=False)
class ExactReduction:
    """An equivalent model of `k` states, and the maps between those and the `n` original ones.

    `dilation @ projection` is the identity, and the model has `initial @ projection`,
    `dilation @ A[y] @ projection` and `dilation @ final`. It is of the original kind unless a
    Krylov step made it smaller, and then an `Automaton`.
    """

    model: WordModel
    _states: StateMap
    _steps: tuple[Step, ...] = ()

    @cached_property
    def projection(self) -> Sparse:
        """Shape `(n, k)`."""
        numbers, kept = self._states
        return self._composed(membership(numbers, len(kept)), spread_backward=True)

    @cached_property
    def dilation(self) -> Sparse:
        """Shape `(k, n)`."""
        selection = _selection(self._states.kept, len(self._states.numbers))
        return self._composed(selection, spread_backward=False).T.tocsr()

    def _composed(self, matrix: Sparse, *, spread_backward: bool) -> Sparse:
        for basis, pivots, backward in self._steps:
            spreads = backward == spread_backward
            factor = sparse.csr_array(basis.T) if spreads else _selection(pivots, basis.shape[1])
            matrix = matrix @ factor
        return matrix


def _selection(chosen: Integers, n: int) -> Sparse:
    """The `n x k` matrix whose column `i` is 1 at `chosen[i]`."""
    k = len(chosen)
    return sparse.csr_array((np.ones(k), (chosen, np.arange(k))), shape=(n, k))


def exact_reduction(
    model: WordModel,
    run: Run,
    *,
    tol: float | None = None,
    krylov: bool = True,
    max_states: int | None = None,
) -> ExactReduction:
    """Trim, lump and, if `krylov`, minimise a model.

    Krylov steps take a `tol` below 1e-12 as that. A `LimitError` says that the result would have
    more than `max_states` states.
    """
    tol = arguments.tolerance(tol)
    lumped, states = trimmed_and_lumped(model, run, tol)
    max_states = max_states or lumped.n_states
    if not krylov:
        if lumped.n_states > max_states:
            raise too_large(lumped.n_states, max_states)
        return ExactReduction(lumped, states)
    smallest, _, steps = minimal(lumped, run, tol, max_states)
    return ExactReduction(smallest, states, steps)


def smallest_model(model: WordModel, run: Run, tol: float) -> WordModel:
    """The smallest equivalent model found in which rare words keep their digits.

    `exact_reduction` is accurate in norm, which is all that a truncation needs.
    """
    return smallest_of_lumped(trimmed_and_lumped(model, run, tol)[0], run, tol)


def smallest_of_lumped(lumped: WordModel, run: Run, tol: float) -> WordModel:
    unsigned = unlifted(lumped, run, tol)
    small = minimal(unsigned, run, tol, unsigned.n_states).model
    if small is unsigned or keeps_rare_words(unsigned, small, run, tol):
        return small
    if unsigned.n_states**2 > MAX_BASIS_ENTRIES:
        detail = f", and rare words would lose their digits in a basis of {small.n_states:,}"
        raise too_large(unsigned.n_states, math.isqrt(MAX_BASIS_ENTRIES), detail)
    return unsigned
