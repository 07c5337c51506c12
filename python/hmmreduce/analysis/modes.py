"""Guesses the span of a model's words from the eigenvectors of a random mix of its operators.

A Krylov basis magnifies rounding at each step, and after enough steps no longer sees where the
span ends. The span is also kept by the mix, so it is a sum of parts of the mix's eigenspaces, and
those are each found in one step. The guess proves nothing: the caller checks it.
"""

import numpy as np
from scipy import linalg

from ..interrupts import interruptibly
from ..models.arrays import Floats, dense
from ..models.base import WordModel
from ..models.graph import components
from ..models.stochastic import FactoredModel

MAX_STATES = 2048
_SAME_EIGENVALUE = 1e-9
_ABSENT = (1e-12, 1e-6)
_ROUNDING = 1e-14
_SAMPLE_LENGTH = 4
_SAMPLES_A_LENGTH = 8


def mixed_operator(model: WordModel, weights: Floats) -> Floats:
    """`sum_y weights[y] * A[y]`, or one such for each row of a matrix of weights."""
    if isinstance(model, FactoredModel):
        emitted = np.asarray(model._emission() @ weights.T).T
        return np.asarray(emitted[..., None] * dense(model.transition))
    return np.tensordot(weights, model._operators(), 1)


def guessed_span(model: WordModel, backward: bool) -> Floats:
    """Rows in reduced echelon form; none if the guess is the whole space, or fails."""
    return interruptibly(_guess, model, backward)


def _guess(model: WordModel, backward: bool) -> Floats:
    n, rng = model.n_states, np.random.default_rng(0)

    def random_mix() -> Floats:
        mix = mixed_operator(model, rng.normal(size=model.n_symbols))
        mix /= np.abs(mix).max(initial=np.finfo(float).tiny)
        return mix.T if backward else mix

    nothing = np.zeros((0, n))
    with np.errstate(all="ignore"):
        try:
            values, vectors = np.linalg.eig(random_mix().T)
            modes, coordinates = vectors.T, np.linalg.inv(vectors.T)
            samples = [_unit_rows((model._arrays.final if backward else model.initial)[None])]
            for _ in range(_SAMPLE_LENGTH):
                parents = np.vstack(samples)[-_SAMPLES_A_LENGTH:]
                samples.append(_unit_rows(np.vstack([parents @ random_mix() for _ in range(2)])))
            rows = _present_parts(np.vstack(samples) @ coordinates, values, modes)
        except np.linalg.LinAlgError:
            return nothing
    return _echelon(rows) if 0 < len(rows) < n else nothing


def _unit_rows(rows: Floats) -> Floats:
    return np.asarray(rows / np.abs(rows).max(axis=1, keepdims=True, initial=np.finfo(float).tiny))


def _present_parts(weights: Floats, values: Floats, modes: Floats) -> Floats:
    """A basis of what the samples, given by their weights on the modes, span in each eigenspace."""
    is_same = np.abs(values[:, None] - values) <= _SAME_EIGENVALUE * np.abs(values).max()
    is_simple = is_same.sum(axis=1) == 1
    parts = [(np.abs(weights[:, is_simple]).max(axis=0), modes[is_simple])]
    if not is_simple.all():
        group = components(is_same)
        for number in np.unique(group[~is_simple]):
            members = group == number
            _, sizes, rows = np.linalg.svd(weights[:, members] @ modes[members], False)
            parts.append((sizes[: members.sum()], rows[: members.sum()]))
    sizes, rows = map(np.concatenate, zip(*parts, strict=True))
    # What is absent has the size of rounding, so it lies below the widest gap.
    levels = np.sort(np.append(sizes, _ABSENT).clip(*_ABSENT))
    return np.asarray(rows[sizes > levels[np.argmax(levels[1:] / levels[:-1])]])


def _echelon(rows: Floats) -> Floats:
    """The same span with the identity in its best columns, which makes complex rows real."""
    orthonormal = np.linalg.qr(rows.T).Q.T
    pivots = linalg.qr(orthonormal, mode="r", pivoting=True)[1][: len(rows)]
    reduced: Floats = np.ascontiguousarray(
        np.linalg.solve(orthonormal[:, pivots], orthonormal).real
    )
    reduced[np.abs(reduced) < _ROUNDING] = 0
    return reduced
