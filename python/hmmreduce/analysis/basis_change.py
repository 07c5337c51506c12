"""The change of basis between two equivalent minimal models."""

from contextlib import suppress
from itertools import count

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsmr

from .. import arguments
from ..errors import ConvergenceError, ModelError
from ..interrupts import interruptibly
from ..limits import require_memory
from ..models.alphabets import on_common_alphabet
from ..models.arrays import Floats
from ..models.automaton import Automaton
from ..models.base import WordModel
from ..models.foreign import as_model
from ..runtime import Run
from .equivalence import equivalent, is_minimal
from .krylov import first_vectors
from .modes import mixed_operator

_GOOD_RESIDUAL = 1e-12
_LARGEST_RESIDUAL = 1e-9
_USEFUL_RESIDUAL = 1e-2
_MAX_ITERATIONS = 20_000
_MIXES = 3


def similarity(
    a: object,
    b: object,
    *,
    tol: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Floats:
    """The change of basis between two equivalent minimal models (Lemma 2.2).

    Parameters
    ----------
    a, b : word model
    tol, threads, progress : optional
        As for `equivalent`.

    Returns
    -------
    array, shape (n, n)
        The one `T` for which `a.to_automaton().transform(T)` is `b`. A `ModelError` says which
        model is not minimal, or gives a word on which the two differ.
    """
    pair, tol = on_common_alphabet(as_model(a), as_model(b)), arguments.tolerance(tol)
    comparison = equivalent(a, b, tol=tol, threads=threads, progress=progress)
    if not comparison:
        word = comparison.summary().rows[0][1]
        raise ModelError(f"the models are not equivalent: they differ on the word '{word}'")
    n, m = min(model.n_states for model in pair), pair[0].n_symbols
    # Of two equivalent models of one size, both are minimal or neither is.
    quicker = min(pair, key=lambda model: (model.n_states, model.n_parameters))
    is_least = is_minimal(quicker, tol=tol, threads=threads, progress=progress)
    for name, model in zip(("first", "second"), pair, strict=True):
        if model.n_states > n or not is_least:
            raise ModelError(f"the {name} model is not minimal, so minimize it first")
    count = min(m, n + _MIXES)
    require_memory(128 * count * n * n, f"a pair of automata of {n:,} states and {count:,} symbols")
    with Run("similarity", threads, progress) as run:
        return _change_of_basis(
            _with_symbols(pair[0], count), _with_symbols(pair[1], count), run, tol
        )


def _with_symbols(model: WordModel, count: int) -> Automaton:
    """Random mixes of the operators reach all that those do, if there is one for each state."""
    if count == model.n_symbols:
        return model.to_automaton()
    weights = np.random.default_rng(0).normal(size=(count, model.n_symbols))
    return Automaton(model.initial, mixed_operator(model, weights), model._arrays.final)


def _change_of_basis(a: Automaton, b: Automaton, run: Run, tol: float) -> Floats:
    """Each method suits some models; the residual says whether it has worked."""
    n, largest = a.n_states, max(10 * tol, _LARGEST_RESIDUAL)
    best, least = np.zeros((n, n)), np.inf
    for method in (_by_words, _by_eigenvectors):
        with suppress(np.linalg.LinAlgError):
            T = method(a, b, run)
            if (residual := _residual(T, a, b)) < least:
                best, least = T, residual
        if least <= _GOOD_RESIDUAL:
            break
    if least > largest:
        best = _by_least_squares(a, b, run, best if least < _USEFUL_RESIDUAL else 0 * best)
        if not _residual(best, a, b) <= largest:
            raise ConvergenceError(
                "the models are so close to a smaller one that rounding hides the change of basis"
            )
    return best


def _by_words(a: Automaton, b: Automaton, run: Run) -> Floats:
    """Run side by side, the models show just the vectors `(T z, z)`."""
    n = a.n_states
    operators = np.zeros((a.n_symbols, 2 * n, 2 * n))
    operators[:, :n, :n], operators[:, n:, n:] = a.operators, b.operators
    both = Automaton(np.append(a.initial, b.initial), operators, np.append(a.final, b.final))
    images, vectors = np.hsplit(first_vectors(both, run, count=n), 2)
    return np.asarray(interruptibly(np.linalg.solve, vectors, images).T, np.float64)


def _by_eigenvectors(a: Automaton, b: Automaton, run: Run) -> Floats:
    """`T` maps the eigenvectors of a mix of operators to each other; the ends fix their scales."""
    weights = np.random.default_rng(0).normal(size=(3, a.n_symbols))
    size = np.abs(mixed_operator(a, weights[0])).sum(axis=1).mean() / np.sqrt(a.n_states) or 1.0

    def mix(model: Automaton) -> Floats:
        # Words of one length would leave the eigenvalues of a periodic model defective.
        first, second, third = mixed_operator(model, weights)
        return np.asarray(first + second @ third / size)

    def solve() -> Floats:
        (values, V), (others, W) = (np.linalg.eig(mix(model)) for model in (a, b))
        W = W[:, np.abs(values[:, None] - others).argmin(axis=1)]
        inverse = np.linalg.inv(W)
        known = np.array([a.initial @ V, inverse @ b.final])
        wanted = np.array([b.initial @ W, np.linalg.solve(V, a.final)])
        with np.errstate(all="ignore"):
            scales = (known.conj() * wanted).sum(axis=0) / (np.abs(known) ** 2).sum(axis=0)
            return np.asarray(((V * scales) @ inverse).real, np.float64)

    return interruptibly(solve)


def _by_least_squares(a: Automaton, b: Automaton, run: Run, guess: Floats) -> Floats:
    """Solve the equations for `T` all at once: slow, but rounding does not grow along words."""
    n, m = a.n_states, a.n_symbols
    weights = np.linalg.qr(np.random.default_rng(0).normal(size=(m, min(m, _MIXES)))).Q.T
    left, right = (np.tensordot(weights, model.operators, 1) for model in (a, b))
    scale = np.linalg.norm(left, axis=(1, 2), keepdims=True) / np.sqrt(n)
    left, right = left / scale, right / scale
    start_norm, end_norm = np.linalg.norm(a.initial), np.linalg.norm(b.final)
    start, end, steps = a.initial / start_norm, b.final / end_norm, count()

    def equations(entries: Floats) -> Floats:
        run.report(next(steps), 0)
        T = entries.reshape(n, n)
        return np.concatenate([start @ T, T @ end, (left @ T - T @ right).ravel()])

    def adjoint(gaps: Floats) -> Floats:
        inner = gaps[2 * n :].reshape(left.shape)
        ends = np.outer(start, gaps[:n]) + np.outer(gaps[n : 2 * n], end)
        return np.ravel(ends + (left.mT @ inner - inner @ right.mT).sum(axis=0))

    target = np.concatenate([b.initial / start_norm, a.final / end_norm, np.zeros(left.size)])
    system = LinearOperator((len(target), n * n), equations, adjoint, dtype=np.float64)
    solution, *_ = lsmr(
        system, target, atol=1e-15, btol=1e-14, conlim=0, maxiter=_MAX_ITERATIONS, x0=guess.ravel()
    )
    return np.asarray(solution.reshape(n, n), np.float64)


def _residual(T: Floats, a: Automaton, b: Automaton) -> float:
    """By what share of their terms the equations for `T` fail."""
    sizes = np.abs(T)
    equations = (
        (a.initial @ T - b.initial, np.abs(a.initial) @ sizes),
        (a.final - T @ b.final, sizes @ np.abs(b.final)),
        (a.operators @ T - T @ b.operators, np.abs(a.operators).max(axis=0) @ sizes),
    )
    tiny = np.finfo(float).tiny
    with np.errstate(all="ignore"):
        return float(
            np.max([np.abs(gap).max() / size.max(initial=tiny) for gap, size in equations])
        )
