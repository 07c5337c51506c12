"""What is searched: everything that the answer depends on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import arguments
from ..._native.aggregation import Searcher
from ...analysis.stability import resolve_discount
from ...analysis.weights import WeightsLike, has_own_symbols, mergeable, state_weights
from ...errors import LimitError, ModelError
from ...limits import require_memory
from ...models.arrays import Floats, dense
from ...models.edge import EdgeHMM
from ...models.stochastic import StochasticModel
from ...runtime import Run
from .letters import letters
from .ranks import Numbering
from .sequence import placing_order

OBJECTIVES = ("l2", "information")
MAX_STATES = 1024
MAX_TOP = 100_000

# Stationary laws and default discounts differ from one machine to another by rounding.
_SAME_MODEL = 1e-13
_SAME_DERIVED = 1e-10


@dataclass(frozen=True, eq=False)
class Problem:
    model: StochasticModel
    order: int
    objective: str
    weights: Floats
    top: int
    discount: float | None
    # The order in which the states are placed, which the numbering of partitions follows.
    sequence: list[int]

    @classmethod
    def checked(
        cls,
        model: object,
        order: int,
        objective: str,
        weights: WeightsLike,
        top: int,
        discount: float | None,
        run: Run,
    ) -> Self:
        source = mergeable(model)
        order, top = arguments.integer(order, "order"), arguments.integer(top, "top")
        arguments.choice(objective, "objective", OBJECTIVES)
        if order > source.n_states:
            raise ModelError(f"order is {order}, but the model has only {source.n_states} states")
        if objective != "l2" and discount is not None:
            raise ModelError("a discount applies only to objective='l2'")
        _require_room(source, order, objective, run.threads)
        law = state_weights(source, weights)
        sequence = list(range(source.n_states))
        if objective == "l2":
            discount = resolve_discount(source, discount, run)
        else:
            sequence = placing_order(source, law)
        problem = cls(source, order, objective, law, top, discount, sequence)
        if problem.kept > MAX_TOP:
            raise LimitError(f"top is {top:,}; the limit is {MAX_TOP:,}")
        merged = order * order * _layers(source) + order * source.n_symbols + 10 * source.n_states
        require_memory(8 * problem.kept * (merged + 200), f"keeping {problem.kept:,} merged models")
        return problem

    @cached_property
    def numbering(self) -> Numbering:
        return Numbering(self.model.n_states, self.order)

    @property
    def kept(self) -> int:
        """How many partitions a complete search returns."""
        return min(self.top, self.numbering.total)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "numbering"}

    def searcher(self, run: Run) -> Searcher:
        model = self.model
        fields = (model._arrays, self.weights, has_own_symbols(model), self.order)
        if self.discount is None:
            return Searcher.information(run, fields, self.sequence)
        alphabet = letters(model, self.weights, self.discount)
        return Searcher.l2(run, fields, model._live_states.tolist(), self.discount, alphabet)

    def difference(self, other: Self) -> str | None:
        """What sets `other` apart, in a few words; names of states and symbols do not count."""
        if not _same_model(self.model, other.model):
            return "another model"
        for name in ("order", "objective", "top"):
            if getattr(self, name) != getattr(other, name):
                return f"{name}={getattr(other, name)!r}, not {getattr(self, name)!r}"
        if not _close(self.weights, other.weights, _SAME_DERIVED):
            return "other weights"
        if not _close(self.discount, other.discount, _SAME_DERIVED):
            return f"discount={other.discount}, not {self.discount}"
        return None


def _layers(model: StochasticModel) -> int:
    return model.n_symbols if isinstance(model, EdgeHMM) else 1


def _require_room(model: StochasticModel, order: int, objective: str, threads: int) -> None:
    n, m = model.n_states, model.n_symbols
    if n > MAX_STATES:
        raise LimitError(
            f"the model has {n:,} states; the limit of the search is {MAX_STATES:,}. "
            "lump and compress take larger models"
        )
    tables = n * (n * _layers(model) + m)
    if objective == "l2":
        entries = 8 * tables + 500 * m + 200 * n * n
    else:
        levels = (n + 2) * order**2 * (_layers(model) + 2)
        entries = 16 * tables + threads * (2 * tables + levels + 10**6)
    require_memory(8 * entries, f"searching {n:,} states with {m:,} symbols for {order:,} blocks")


def _same_model(a: StochasticModel, b: StochasticModel) -> bool:
    if type(a) is not type(b) or a.n_symbols != b.n_symbols:
        return False
    parts = ("transition", "emission", "labels", "operators", "initial")
    return all(_close(getattr(a, at, None), getattr(b, at, None), _SAME_MODEL) for at in parts)


def _close(a: Any, b: Any, tolerance: float) -> bool:
    if a is None or b is None:
        return a is b
    a, b = dense(a), dense(b)
    return np.shape(a) == np.shape(b) and np.allclose(a, b, tolerance, 0)
