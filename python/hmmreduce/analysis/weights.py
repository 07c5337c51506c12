"""How much each state counts when states are merged."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import ModelError
from ..models import validation
from ..models.arrays import Floats, Integers, Matrix, dense
from ..models.chain import MarkovChain
from ..models.foreign import as_model
from ..models.graph import components, reachable
from ..models.stochastic import StochasticModel

WeightsLike: TypeAlias = ArrayLike | str | None

_DECAY = 0.99
_LARGEST_DENSIFIED = 1024


def mergeable(model: object) -> StochasticModel:
    """`as_model(model)`, if it has states that can be merged."""
    converted = as_model(model)
    if not isinstance(converted, StochasticModel):
        raise ModelError(
            "only the states of an HMM, a MarkovChain or an EdgeHMM can be merged, "
            f"not those of a model of kind {type(converted).__name__}"
        )
    return converted


def has_own_symbols(model: StochasticModel) -> bool:
    """Whether symbols count in the information lost; a chain without labels emits its states."""
    return not isinstance(model, MarkovChain) or model.labels is not None


def state_weights(model: StochasticModel, weights: WeightsLike = None) -> Floats:
    """One weight a state, summing to 1: the default, `"uniform"`, or the given numbers.

    The default is the stationary law of an irreducible chain, else `sum_t 0.99^t initial P^t`.
    States that may lead to an empty row weigh nothing.
    """
    if weights is None:
        if components(model.transition).any():
            return _discounted_visits(model.transition, model.initial)
        return model.stationary()
    if isinstance(weights, str):
        if weights != "uniform":
            raise ModelError(f"weights must be 'uniform' or one number a state, not {weights!r}")
        return model._live_states / np.count_nonzero(model._live_states)
    given = validation.state_vector(weights, "weights", model.n_states)
    if given.min() < 0:
        raise ModelError(f"weights cannot be negative, but [{given.argmin()}] is {given.min():.6g}")
    given *= model._live_states
    if not given.any():
        raise ModelError("weights must be positive for some state that has transitions")
    given /= given.max()
    return given / float(given.sum())


def shares_in_blocks(model: StochasticModel, weights: Floats, partition: Integers) -> Floats:
    """Each state's share of its block. A block of weight zero is shared evenly."""
    totals = np.bincount(partition, weights)[partition]
    if totals.all():
        return weights / totals
    for fallback in (model._live_states, model._filled_states):
        weights = np.where(totals > 0, weights, fallback)
        totals = np.bincount(partition, weights)[partition]
    return weights / np.where(totals > 0, totals, 1)


def _discounted_visits(transition: Matrix, initial: Floats) -> Floats:
    states = np.flatnonzero(reachable(transition, initial))
    backward = transition[states][:, states].T
    visits = np.zeros(len(initial))
    if sparse.issparse(backward) and len(states) > _LARGEST_DENSIFIED:
        visits[states] = _by_stepping(sparse.csr_array(backward), initial[states])
    else:
        system = np.eye(len(states)) - _DECAY * dense(transition[states][:, states]).T
        visits[states] = np.maximum(np.linalg.solve(system, initial[states]), 0)
    return visits / float(visits.sum())


def _by_stepping(backward: Matrix, law: Floats) -> Floats:
    """Sum the series itself, since the factors of a large sparse chain can fill in."""
    visits, remaining = np.zeros(len(law)), 1.0
    while True:
        visits += remaining * (1 - _DECAY) * law
        remaining *= _DECAY
        previous, law = law, np.asarray(backward @ law)
        # No later step moves the law further than this one, which bounds the error of the rest.
        if remaining * np.abs(law - previous).sum() < 1e-14 * (1 - _DECAY):
            return visits + remaining * law
