"""Looks for a word that one model can emit and another forbids, however unlikely it is."""

from collections import deque
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..models.base import WordModel
from ..models.chain import MarkovChain
from ..models.graph import distances
from ..models.stochastic import FactoredModel

Mask: TypeAlias = NDArray[np.bool_]

# The question is PSPACE-complete, so the search has a budget, in steps and in entries touched.
_MAX_STEPS = 2_000
_MAX_WORK = 100_000_000


class _Pattern:
    """Where a model's matrices are not zero."""

    def __init__(self, model: WordModel) -> None:
        self.start: Mask = model.initial != 0
        self.is_factored = isinstance(model, FactoredModel)
        if isinstance(model, FactoredModel):
            self._moves = sparse.csr_array(model.transition).astype(np.bool_).T
            self._emits = sparse.csr_array(model._emission().T).astype(np.bool_)
            self.size = self._moves.nnz + self._emits.nnz
        else:
            self._operators = model._operators() != 0
            self._emits = sparse.csr_array(self._operators.any(axis=2))
            self.size = model.n_states**2 + self._emits.nnz

    def symbols(self, states: Mask) -> Mask:
        return np.asarray(self._emits @ states)

    def step(self, states: Mask, symbol: int) -> tuple[Mask, Mask]:
        """The states that the filter allows after `symbol`, and those that may emit the next."""
        if not self.is_factored:
            moved = self._operators[symbol, states].any(axis=0)
            return moved, moved
        emitters = self._emits.indices[self._emits.indptr[symbol] : self._emits.indptr[symbol + 1]]
        emitted = np.zeros_like(states)
        emitted[emitters] = states[emitters]
        return emitted, self._moves @ emitted


def finds_forbidden_word(a: WordModel, b: WordModel, length: int, ends: Mask) -> bool:
    """Search, shortest first, the words of `a` of up to `length` symbols for one that `b` forbids.

    A word stops once `a` must be in one of the states `ends`. Words that leave both models in the
    same sets of states count as one, so on most models the search is complete.
    """
    if b._arrays.emission is not None and b._arrays.emission.all():
        return False
    if (
        isinstance(a, MarkovChain)
        and isinstance(b, MarkovChain)
        and _lacks_pair(a, b, length, ends)
    ):
        return True
    first, second = _Pattern(a), _Pattern(b)
    steps_left = min(_MAX_STEPS, _MAX_WORK // (first.size + second.size))
    queue, seen = deque([(first.start, second.start, 1)]), set()
    while queue:
        in_a, in_b, depth = queue.popleft()
        emitted = first.symbols(in_a)
        if (emitted & ~second.symbols(in_b)).any():
            return True
        for symbol in np.flatnonzero(emitted)[: steps_left if depth < length else 0]:
            steps_left -= 1
            (filtered, next_a), (_, next_b) = first.step(in_a, symbol), second.step(in_b, symbol)
            key = np.packbits(np.concatenate([next_a, next_b])).tobytes()
            if key not in seen and not ends[filtered].all():
                seen.add(key)
                queue.append((next_a, next_b, depth + 1))
    return False


def _lacks_pair(a: MarkovChain, b: MarkovChain, length: int, ends: Mask) -> bool:
    """Whether `a` emits two symbols in a row that `b` never does: a check with no budget."""
    steps = distances(a.transition, a.initial)

    def pairs(chain: MarkovChain, sources: Mask) -> NDArray[np.int64]:
        source, target = chain.transition.nonzero()
        labels = chain._symbol_of_state()
        return np.asarray((labels[source] * chain.n_symbols + labels[target])[sources[source]])

    emitted = pairs(a, (steps + 2 <= length) & ~ends)
    return not np.isin(emitted, pairs(b, np.ones(b.n_states, bool))).all()
