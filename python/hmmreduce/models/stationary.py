"""The stationary law of a chain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._native import chain as native
from ..errors import ConvergenceError, ModelError
from ..runtime import Run
from .arrays import Floats, Matrix, Sparse, dense
from .graph import components

_LARGEST_DENSIFIED = 2048
_LARGEST_TRIED_WHOLE = 300
_FILL_BUDGET = 4_000_000
_RAREST_EXIT = 1e-250
_FIRST_STEPS = 200
_ITERATION_WORK = 10**10
_STEPS_PER_CHECK = 20
_STAYING = 0.25
_AGREEMENT = 1e-13
_ILL_CONDITIONED = "the chain mixes too slowly to find its stationary law; give an initial law"


def stationary_law(transition: Matrix) -> Floats:
    """The one law that `transition` keeps; a `ModelError` if there are several."""
    # For a small chain, finding the classes would take longer than finding the law.
    if transition.shape[0] <= _LARGEST_TRIED_WHOLE:
        whole = dense(transition)
        law, all_reach_the_last = _by_state_elimination(whole)
        if all_reach_the_last and whole[-1].any():
            return law / float(law.sum())
    component = components(transition)
    is_closed = np.zeros(component.max() + 1, bool)
    if len(is_closed) == 1:
        is_closed[0] = transition.sum() > 0
    else:
        source, target = (component[ends] for ends in transition.nonzero())
        is_closed[source] = True
        is_closed[source[source != target]] = False
    if is_closed.sum() != 1:
        raise ModelError(
            f"the chain has {is_closed.sum()} closed classes of states, so it has no unique "
            "stationary law; give the model an initial law"
        )
    states = np.flatnonzero(is_closed[component])
    block = transition[states][:, states]
    law = np.zeros(len(component))
    if isinstance(block, sparse.csr_array) and len(states) > _LARGEST_DENSIFIED:
        law[states] = _of_large_chain(block)
    else:
        law[states] = _by_state_elimination(block)[0]
    return law / float(law.sum())


def _by_state_elimination(chain: Matrix) -> tuple[Floats, bool]:
    """A multiple of the law, and whether every state was seen to lead to the last."""
    with Run("stationary law") as run:
        return native.by_elimination(run, np.ascontiguousarray(dense(chain)))


def _of_large_chain(chain: Sparse) -> Floats:
    """Iterate if the chain mixes quickly; else eliminate states, as a thin graph allows."""
    moves = _without_loops(chain)
    if (law := _by_iteration(moves, _FIRST_STEPS)) is not None:
        return law
    budget = max(_FILL_BUDGET, 4 * moves.nnz)
    rng = np.random.default_rng(0)
    rounds = []
    while moves.shape[0] > _LARGEST_DENSIFIED and moves.nnz < budget:
        if moves.shape[0] < 2 * _LARGEST_DENSIFIED and moves.nnz > moves.shape[0] ** 2 / 16:
            break
        leaving: Floats = moves.sum(axis=1)
        # Ratios past the range of a float leave several states that seem never to be left.
        if np.count_nonzero(leaving == 0) > 1:
            raise ConvergenceError(_ILL_CONDITIONED)
        gone = _cheap_unlinked_states(moves, leaving, rng)
        from_kept = moves[~gone]
        into_gone = from_kept[:, gone]
        onward = _rows_divided(moves[gone][:, ~gone], leaving[gone])
        moves = _without_loops(from_kept[:, ~gone] + into_gone @ onward)
        rounds.append((gone, into_gone, leaving[gone]))
    if moves.shape[0] < 2 * _LARGEST_DENSIFIED:
        law = _by_state_elimination(moves)[0]
    elif (law := _by_iteration(moves, _ITERATION_WORK // moves.nnz)) is None:
        raise ConvergenceError(_ILL_CONDITIONED)
    for gone, into_gone, leaving in reversed(rounds):
        kept, law = law, np.empty(len(gone))
        law[~gone], law[gone] = kept, np.asarray(kept @ into_gone) / leaving
        law /= law.max()
    return law


def _cheap_unlinked_states(
    moves: Sparse, leaving: Floats, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """States with no move between them, whose removal adds fewer moves than their neighbours'."""
    n = moves.shape[0]
    outgoing = np.diff(moves.indptr)
    source, target = np.repeat(np.arange(n), outgoing), moves.indices
    cost = outgoing * np.bincount(target, minlength=n) + rng.random(n)
    # Dividing by a tiny rate of leaving could overflow, so the dense method gets those states.
    cost[leaving < _RAREST_EXIT] = np.inf
    chosen: NDArray[np.bool_] = np.isfinite(cost)
    chosen[np.where(cost[source] > cost[target], source, target)] = False
    if not chosen.any():
        raise ConvergenceError(_ILL_CONDITIONED)
    return chosen


def _by_iteration(moves: Sparse, steps: int) -> Floats | None:
    """The law, if two random starts agree on it in every state within `steps`.

    A small change per step would prove nothing, since a chain may barely move between its parts.
    """
    leaving: Floats = moves.sum(axis=1)
    if leaving.min() < _RAREST_EXIT:
        return None
    # The chain of jumps does not linger, and staying put a little keeps it from cycling.
    backwards = _rows_divided(moves, leaving / (1 - _STAYING)).T
    laws = np.random.default_rng(0).exponential(size=(len(leaving), 2))
    for _ in range(steps // _STEPS_PER_CHECK):
        for _ in range(_STEPS_PER_CHECK):
            laws = backwards @ laws + _STAYING * laws
        laws /= laws.sum(axis=0)
        if (np.abs(laws[:, 0] - laws[:, 1]) <= _AGREEMENT * laws[:, 0]).all():
            change = backwards @ laws[:, 0] - (1 - _STAYING) * laws[:, 0]
            if (np.abs(change) <= _AGREEMENT * laws[:, 0]).all():
                return np.asarray(laws[:, 0] / leaving)
    return None


def _without_loops(chain: Any) -> Sparse:
    return sparse.csr_array(chain - sparse.diags_array(chain.diagonal()))


def _rows_divided(matrix: Sparse, divisors: Floats) -> Sparse:
    return sparse.csr_array(sparse.diags_array(1 / divisors) @ matrix)
