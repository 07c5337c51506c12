"""Whether two models give every word the same value, and whether a model is the only one to."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .. import arguments
from .._native import exact as native
from ..errors import ModelError
from ..models.alphabets import on_common_alphabet
from ..models.arrays import ModelArrays
from ..models.base import WordModel
from ..models.foreign import as_model
from ..models.stochastic import FactoredModel
from ..results import Result, Summary
from ..runtime import Run
from .exact import smallest_of_lumped
from .quotients import trimmed_and_lumped
from .separation import has_separating_symbol, is_invertible
from .witness import shortest_witness

# What lumping merges adds up along a word, so it gets a small share of the tolerance.
_LUMPING_SHARE = 1e-3
_SYMBOLS_SHOWN = 40


@dataclass(frozen=True, repr=False, eq=False)
class Equivalence(Result):
    """True if two models give every word the same value.

    Attributes
    ----------
    equivalent : bool
    witness : tuple, or None if the models are equivalent
        A shortest word on which they differ: positions in the alphabet, or names if the two
        models list different names.
    difference : float
        That of the witness's two values, as a share of the larger; 0 without a witness.
    """

    equivalent: bool
    witness: tuple[int, ...] | tuple[str, ...] | None = None
    difference: float = 0.0
    _spelling: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.equivalent

    def summary(self) -> Summary:
        if self.equivalent:
            return Summary("The models are equivalent")
        shown = " ".join(self._spelling[:_SYMBOLS_SHOWN]) or "the empty word"
        if len(self._spelling) > _SYMBOLS_SHOWN:
            shown += f" ... ({len(self._spelling):,} symbols)"
        rows = [("witness", shown), ("difference", f"{self.difference:.3g} of the larger value")]
        return Summary("The models are not equivalent", rows)


def equivalent(
    a: object,
    b: object,
    *,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Equivalence:
    """Whether two models give every word the same value; if not, a shortest word that shows it.

    Parameters
    ----------
    a, b : word model
        Of any kinds and sizes. Named symbols are matched by name.
    tol : float, optional
        Two values differ if they are further apart than this share of the larger, however small
        both are; 1e-10 by default. In an automaton with negative entries, what is left of a
        cancellation must also exceed its rounding.
    threads, progress : optional
        How many cores to use, and whether to show a progress bar.

    Returns
    -------
    Equivalence
    """
    tol = arguments.tolerance(tol)
    given = as_model(a), as_model(b)
    pair = on_common_alphabet(*given)
    with Run("equivalent", threads, progress) as run:
        first, second = (trimmed_and_lumped(it, run, tol * _LUMPING_SHARE)[0] for it in pair)
        if _have_equal_entries(first, second, tol) or _lump_together(first, second, run, tol):
            return Equivalence(True)
        found = shortest_witness(first, second, run, tol)
    if found is None:
        return Equivalence(True)
    word, difference = found
    names = pair[0].symbols or pair[1].symbols
    spelling = tuple(names[symbol] if names else str(symbol) for symbol in word)
    by_position = all(model is original for model, original in zip(pair, given, strict=True))
    return Equivalence(False, tuple(word) if by_position else spelling, difference, spelling)


def _have_equal_entries(a: WordModel, b: WordModel, tol: float) -> bool:
    """Whether one model is the other written out in full: a quick proof."""
    if a.n_states != b.n_states or all(isinstance(model, FactoredModel) for model in (a, b)):
        return False
    close = partial(np.allclose, rtol=tol * _LUMPING_SHARE, atol=0)
    return (
        close(a.initial, b.initial)
        and close(a._arrays.final, b._arrays.final)
        and close(a._operators(), b._operators())
    )


def _lump_together(a: WordModel, b: WordModel, run: Run, tol: float) -> bool:
    """Whether two lumped models are the same up to the order of their states: a quick proof."""
    if not (isinstance(a, FactoredModel) and type(a) is type(b) and a.n_states == b.n_states):
        return False
    assert isinstance(b, FactoredModel)
    blocks = [sparse.csr_array(model.transition) for model in (a, b)]
    both = ModelArrays.factored(
        a.n_symbols, np.append(a.initial, b.initial), sparse.block_diag(blocks, format="csr")
    )
    field = "emission" if a._arrays.labels is None else "labels"
    emitted: Any = np.concatenate([getattr(model._arrays, field) for model in (a, b)])
    numbers, kept = native.coarsest_lumping(
        run, both._replace(**{field: emitted}), tol * _LUMPING_SHARE
    )
    masses = [
        np.bincount(half, model.initial, len(kept))
        for half, model in zip(np.split(numbers, 2), (a, b), strict=True)
    ]
    return bool((np.abs(masses[0] - masses[1]) <= tol * np.maximum(*masses)).all())


def is_minimal(
    model: object,
    *,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> bool:
    """Whether no equivalent automaton has fewer states.

    Parameters
    ----------
    model : word model
    tol, threads, progress : optional
        As for `minimize`.

    Returns
    -------
    bool
        True if `minimize` would keep every state.
    """
    source, tol = as_model(model), arguments.tolerance(tol)
    with Run("is_minimal", threads, progress) as run:
        lumped, _ = trimmed_and_lumped(source, run, tol)
        return lumped is source and smallest_of_lumped(source, run, tol).n_states == source.n_states


def is_identifiable(
    hmm: object,
    *,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> bool:
    """Whether Lemma 4.1 shows that no other HMM of this size has the same word probabilities.

    Parameters
    ----------
    hmm : HMM or MarkovChain
    tol, threads, progress : optional
        As for `minimize`.

    Returns
    -------
    bool
        True if the HMM is minimal, its transition matrix is invertible, and some symbol has a
        different probability in every state. These conditions suffice, but are not necessary.
    """
    source, tol = as_model(hmm), arguments.tolerance(tol)
    if not isinstance(source, FactoredModel):
        raise ModelError(
            f"is_identifiable takes an HMM or a MarkovChain, not a model of kind "
            f"{type(source).__name__}; realize looks for the HMM behind one"
        )
    return (
        has_separating_symbol(source, tol)
        and is_invertible(source.transition, tol)
        and is_minimal(source, tol=tol, threads=threads, progress=progress)
    )
