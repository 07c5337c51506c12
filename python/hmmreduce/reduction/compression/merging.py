"""The merge tree of a model: first the merges that lose nothing, then the greedy ones."""

from functools import cached_property
from typing import cast

import numpy as np

from ... import arguments
from ..._native.refit import Merging
from ...analysis.partitions import canonical
from ...analysis.quotients import equal_states, quotient, reachable_states
from ...analysis.weights import WeightsLike, has_own_symbols, state_weights
from ...errors import ModelError
from ...limits import require_memory
from ...models.arrays import Floats, Integers
from ...models.edge import EdgeHMM
from ...models.hmm import HMM
from ...models.stochastic import StochasticModel
from ...runtime import Run
from ..aggregation import aggregate

# A reachable state without any weight would lose its transitions, and with them some words.
_LEAST_WEIGHT = 1e-100
_TINY = float(np.finfo(float).tiny)


class Merger:
    """Partitions a model's states into any number of blocks.

    Attributes
    ----------
    trimmed, lumped : model
        The model without its unreachable states, and that with its equal states merged.
    weights : array, shape (n,)
        Of the original states: positive for those that can be reached, and else zero.
    """

    def __init__(self, model: StochasticModel, weights: WeightsLike, run: Run) -> None:
        trimming = reachable_states(model)
        self.trimmed = cast(StochasticModel, quotient(model, run, trimming))
        lumping = equal_states(self.trimmed, run, arguments.tolerance(None))
        self.lumped = cast(StochasticModel, quotient(self.trimmed, run, lumping))
        numbers = trimming.then(lumping).numbers
        given = state_weights(model, weights) * (numbers >= 0)
        if not given.any():
            raise ModelError("weights must be positive for some state that can be reached")
        self.weights = np.where(given > 0, given / given.sum(), _LEAST_WEIGHT * (numbers >= 0))
        # Unreachable states must be in some block, and change none.
        self._numbers = np.maximum(numbers, 0)
        pooled = np.bincount(self._numbers, self.weights).astype(np.float64)
        self._source = (self.lumped._arrays, pooled, has_own_symbols(model))
        self._model = model
        self._run = run

    @cached_property
    def _greedy(self) -> Merging:
        model = self.lumped
        size = 48 * model.n_parameters + 2_000 * model.n_states
        require_memory(size, f"merging {model.n_states:,} states")
        return Merging(self._run, self._source)

    def partition(self, order: int) -> Integers:
        """`order` blocks of the original states, or fewer if that loses nothing."""
        if order >= self.lumped.n_states:
            return canonical(self._numbers)
        return canonical(self._greedy.partition(self._run, self._source, order)[self._numbers])

    def merged(self, partition: Integers) -> HMM | EdgeHMM:
        """The aggregate, in which no probability has been rounded to zero."""
        merged = self._aggregate(partition, self.weights)
        if self.weights[self.weights > 0].min() * _least_probability(self._model) > _TINY:
            return merged
        support = self._aggregate(partition, np.sign(self.weights))
        names = ["operators"] if isinstance(merged, EdgeHMM) else ["transition", "emission"]
        parts = {name: getattr(merged, name) for name in names}
        lost = {name: (getattr(support, name) != 0) > (parts[name] != 0) for name in names}
        return merged._replace(**{name: parts[name] + _TINY * lost[name] for name in names})

    def _aggregate(self, partition: Integers, weights: Floats) -> HMM | EdgeHMM:
        merged = aggregate(self._model, partition, weights=weights)
        return merged if isinstance(merged, EdgeHMM) else merged._as_hmm()

    def linkage(self) -> Floats:
        """The tree as a SciPy linkage matrix, whose heights are the information lost so far."""
        n = len(self._numbers)
        rows: list[tuple[int, int, float, int]] = []
        sizes = [1] * n

        def join(a: int, b: int, height: float) -> int:
            sizes.append(sizes[a] + sizes[b])
            rows.append((min(a, b), max(a, b), height, sizes[-1]))
            return len(sizes) - 1

        nodes = [-1] * self.lumped.n_states
        for state, block in enumerate(self._numbers.tolist()):
            nodes[block] = state if nodes[block] < 0 else join(nodes[block], state, 0.0)
        height = 0.0
        for left, right, loss in self._greedy.merges():
            height += loss
            nodes.append(join(nodes[left], nodes[right], height))
        return np.array(rows, np.float64).reshape(-1, 4)


def _least_probability(model: StochasticModel) -> float:
    arrays = model._arrays
    parts = [
        part for part in (arrays.operators, arrays.transition, arrays.emission) if part is not None
    ]
    return min(float(part.min(where=part > 0, initial=1)) for part in parts)
