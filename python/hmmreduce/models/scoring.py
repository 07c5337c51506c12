"""Word values and likelihoods: the checks around the kernels."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import arguments
from .._native.words import Scorer, fill_table
from ..errors import LimitError, ModelError
from ..limits import require_memory
from ..runtime import Run
from .arrays import Floats, Indices
from .words import Words

if TYPE_CHECKING:
    from .base import WordModel

# NumPy's limit on the dimensions of an array.
_LONGEST_BLOCK = 64
_NEGATIVE = (
    "the model gives {} a negative value; give floor, such as 1e-6, to raise each next-symbol law "
    "to it"
)


def packed(model: "WordModel", run: Run) -> Scorer:
    # At worst, each entry of a sparse matrix takes two cache lines.
    is_sparse = model._arrays.pattern is not None
    size = 32 * model.n_parameters + (128 * model._graph().size if is_sparse else 0)
    require_memory(size, "packing this model for scoring")
    return Scorer(run, model._arrays)


def checked_floor(floor: object) -> float | None:
    if floor is None:
        return None
    if (value := arguments.positive(floor, "floor")) >= 1:
        raise ModelError(f"floor must be a probability below 1, not {floor!r}")
    return value


def log_likelihood(model: "WordModel", word: Indices, run: Run) -> float:
    """As `log_likelihoods`, without the arrays that take most of a short word's time."""
    value, log = model._scorer(run).value(run, word)
    if math.copysign(1, value) < 0:
        raise ModelError(_NEGATIVE.format("the word"))
    return log


def log_likelihoods(
    model: "WordModel", words: Words, run: Run, floor: float | None = None
) -> Floats:
    """One log-likelihood a word; the words must be over the model's alphabet."""
    if (floor := checked_floor(floor)) is not None:
        return model._forecaster(run).floored(run, words, floor)
    logs, negative = model._scorer(run).log_values(run, words)
    if negative is not None:
        raise ModelError(_NEGATIVE.format(f"word {negative}" if len(logs) > 1 else "the word"))
    return logs


def next_law(model: "WordModel", word: object, run: Run, floor: float | None) -> Floats:
    floor = checked_floor(floor)
    law = model._forecaster(run).next_law(run, model._alphabet.word(word))
    if floor is not None:
        law = np.maximum(law, floor)
        law /= law.sum()
    return law


def filtered_laws(model: "WordModel", word: object, run: Run) -> Floats:
    symbols = model._alphabet.word(word)
    require_memory(8 * len(symbols) * model.n_states, f"the filter of {len(symbols):,} symbols")
    laws = np.zeros((len(symbols), model.n_states))
    model._scorer(run).filter(run, symbols, laws.reshape(-1))
    return laws


def block_length(length: object) -> int:
    """The length of the words in a table, or in a sum over one."""
    if (checked := arguments.integer(length, "length", minimum=0)) > _LONGEST_BLOCK:
        raise LimitError(
            f"length is {checked}; the limit for word_probabilities and block_distance is "
            f"{_LONGEST_BLOCK}. kl_rate compares models on long words"
        )
    return checked


def word_table(model: "WordModel", length: object, run: Run) -> Floats:
    m, length = model.n_symbols, block_length(length)
    advice = "block_distance compares two models on these words without storing them"
    require_memory(8 * m**length, f"the table of {m}^{length} words", advice)
    table = np.empty(m**length)
    fill_table(run, model._arrays, length, table)
    return table.reshape((m,) * length)
