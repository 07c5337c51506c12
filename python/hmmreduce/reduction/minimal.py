"""The smallest automaton with the same word values."""

from dataclasses import dataclass

from .. import arguments
from ..analysis.exact import smallest_model
from ..models.automaton import Automaton
from ..models.base import WordModel
from ..models.foreign import as_model
from ..results import Result, Summary
from ..runtime import Run


@dataclass(frozen=True, repr=False, eq=False)
class Minimization(Result):
    """What the command reports: a minimal model, its number of states, and the original's."""

    model: WordModel
    order: int
    original_order: int

    def summary(self) -> Summary:
        title = f"Minimised from {self.original_order:,} states to {self.order:,}, with no loss"
        if self.order == self.original_order:
            title = f"The model is minimal already, with {self.order:,} states"
        return Summary(title, [("model", repr(self.model))])


def minimize(
    model: object,
    *,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Automaton:
    """The smallest equivalent automaton that rounding lets us prove.

    The model is trimmed and lumped, and then restricted to the span of `initial @ A[word]` and to
    that of `A[word] @ final`. A sparse model stays sparse until it is small. If a model without
    negative entries would lose the digits of a rare word that way, it keeps its states.

    Parameters
    ----------
    model : word model
    tol : float, optional
        The relative difference that counts as none; 1e-10 by default.
    threads, progress : optional
        How many cores to use, and whether to show a progress bar.

    Returns
    -------
    Automaton
        With the same symbols. Its entries may be negative; `lump` keeps the kind of model.
    """
    source = as_model(model)
    with Run("minimize", threads, progress) as run:
        small = smallest_model(source, run, arguments.tolerance(tol))
    # Lumping may have numbered the symbols of a chain that has no names.
    return Automaton._of_checked(
        **(small.to_automaton()._arguments() | {"symbols": source.symbols})
    )
