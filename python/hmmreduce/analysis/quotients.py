"""Smaller models of the same kind: without unreachable states, or with equal states merged."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._native import exact as native
from .._native.pooling import pooled
from ..models.arrays import Floats, Integers, Sparse, sparse_square
from ..models.automaton import Automaton
from ..models.base import WordModel
from ..models.chain import MarkovChain
from ..models.graph import reachable
from ..models.hmm import HMM
from ..models.names import Names, names_or_numbers
from ..models.stochastic import FactoredModel
from ..runtime import Run


class Dilation(NamedTuple):
    """The entries of a matrix `D` of blocks by states, in which the last block has some."""

    blocks: Integers
    states: Integers
    shares: Floats


class StateMap(NamedTuple):
    """Each old state's new number, -1 if it is dropped, and the old state behind each new one."""

    numbers: Integers
    kept: Integers

    def then(self, later: "StateMap") -> "StateMap":
        return StateMap(np.append(later.numbers, -1)[self.numbers], self.kept[later.kept])


def membership(numbers: Integers, order: int) -> Sparse:
    """The matrix `L`, with a 1 at each state's number unless that is negative."""
    stays = numbers >= 0
    parts = (np.ones(stays.sum()), numbers[stays], np.append(0, stays.cumsum()))
    return sparse.csr_array(parts, shape=(len(stays), order))


def reachable_states(model: WordModel) -> StateMap:
    """Drop the states that no word reaches. A model without any keeps its first."""
    stays = reachable(model._graph(), model.initial)
    stays[0] |= not stays.any()
    return StateMap(np.where(stays, stays.cumsum() - 1, -1), np.flatnonzero(stays))


def equal_states(model: WordModel, run: Run, tol: float) -> StateMap:
    """The coarsest strong lumping, with each block's first state to stand for it."""
    return StateMap(*native.coarsest_lumping(run, model._arrays, tol))


def trimmed_and_lumped(model: WordModel, run: Run, tol: float) -> tuple[WordModel, StateMap]:
    trimming = reachable_states(model)
    trimmed = quotient(model, run, trimming)
    lumping = equal_states(trimmed, run, tol)
    return quotient(trimmed, run, lumping), trimming.then(lumping)


def quotient(model: WordModel, run: Run, states: StateMap, names: Names = None) -> WordModel:
    """The rows of the kept states, with the columns summed by their new numbers."""
    numbers, kept = states
    if len(kept) == model.n_states:
        return model
    parts = pooled_parts(model, run, numbers, kept)
    if isinstance(model, Automaton):
        return Automaton(final=model.final[kept], **parts)
    if isinstance(model, HMM):
        parts["emission"] = model.emission[kept]
    elif isinstance(model, MarkovChain):
        parts["labels"] = model._symbol_of_state()[kept]
        # Only names can keep the last symbols in the alphabet once no state has them.
        if parts["labels"].max() + 1 < model.n_symbols:
            parts["symbols"] = names_or_numbers(model.symbols, model.n_symbols)
    return model._of_checked(states=names, **parts)


def pooled_parts(
    model: WordModel,
    run: Run,
    numbers: Integers,
    dilation: Dilation | Integers,
    *,
    rescale: bool = False,
) -> dict[str, Any]:
    """The symbols, `initial @ L`, and `D @ transition @ L` or `D @ operators[y] @ L`.

    `L` sends each state to its number, and `D` may be given as the state that it picks for each.
    `rescale` takes the rounding out of the sums of laws.
    """
    initial, moves = pooled(run, model._arrays, numbers, dilation, rescale)
    parts, k = {"initial": initial, "symbols": model.symbols}, len(initial)
    if isinstance(moves, tuple):
        return parts | {"transition": sparse_square(*moves)}
    if isinstance(model, FactoredModel):
        return parts | {"transition": moves.reshape(k, k)}
    return parts | {"operators": moves.reshape(-1, k, k)}
