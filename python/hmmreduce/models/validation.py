"""Turns what users pass into checked, private arrays, or says what is wrong with it."""

import math
from typing import Any, SupportsInt

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import LimitError, ModelError
from ..limits import listed, require_memory
from .arrays import Floats, Matrix, MatrixLike
from .graph import reachable
from .stationary import stationary_law

ROW_SUM_TOLERANCE = 1e-4
MAX_STATES = 100_000_000
MAX_SYMBOLS = 100_000_000
MAX_TRANSITIONS = 2**32 - 1


class RowError(ModelError):
    """A fault in one row of the array named `part`, which a reader can trace to its line."""

    def __init__(self, message: str, part: str = "", row: SupportsInt = 0) -> None:
        super().__init__(message)
        self.part, self.row = part, int(row)


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"the model has {count:,} {what}; the limit is {limit:,}")


def real_array(values: MatrixLike, name: str, axes: tuple[str, ...]) -> Floats:
    """A finite, non-empty, C-contiguous copy of `values`, with one dimension for each of `axes`."""
    source: Any = listed(values, name) if isinstance(values, range) else values
    if sparse.issparse(values):
        require_memory(8 * math.prod(source.shape), f"a dense {name}")
        source = sparse_copy(source, name).toarray()
    try:
        given = np.asarray(source)
        if np.ma.is_masked(source):
            raise TypeError("it has masked entries")
        if given.dtype.kind not in "biufO":
            raise TypeError(f"it holds {_kind_of_entries(given.dtype)}")
        require_memory(8 * given.size, name)
        array = np.array(given, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as cause:
        raise ModelError(f"{name} must be a rectangular array of real numbers: {cause}") from None
    if array.ndim != len(axes) or array.size == 0:
        raise ModelError(f"{name} must have shape ({', '.join(axes)}), not {array.shape}")
    if not np.isfinite(array).all():
        at = np.argwhere(~np.isfinite(array))[0]
        hint = "; if these are logarithms, take np.exp" if array[tuple(at)] == -np.inf else ""
        raise ModelError(f"{name}{at.tolist()} is {array[tuple(at)]}{hint}")
    return array


def _kind_of_entries(dtype: np.dtype[Any]) -> str:
    return "text" if dtype.kind in "SUT" else f"entries of type {dtype}"


def sparse_copy(source: Any, name: str) -> Any:
    """A copy whose indices are in range; SciPy's conversions would follow them out of bounds."""
    require_memory(32 * (source.nnz + max(source.shape)), f"a sparse {name}")
    try:
        copy = source.copy()
        if hasattr(copy, "check_format"):
            copy.check_format(full_check=True)
    except ValueError as cause:
        raise ModelError(f"{name} is not a valid sparse matrix: {cause}") from None
    return copy


def state_vector(values: ArrayLike, name: str, n_states: int) -> Floats:
    vector = real_array(values, name, ("states",))
    if len(vector) != n_states:
        raise ModelError(f"{name} has {len(vector)} entries, but the model has {n_states} states")
    return vector


def square_operators(values: ArrayLike, name: str = "operators") -> Floats:
    operators = real_array(values, name, ("symbols", "states", "states"))
    if operators.shape[1] != operators.shape[2]:
        raise ModelError(f"{name} must have shape (symbols, states, states), not {operators.shape}")
    return operators


def transition_matrix(values: MatrixLike, normalize: bool) -> Matrix:
    """A row-stochastic copy of `values`, sparse if they are. Empty rows stay empty."""
    source: Any = values
    is_sparse = sparse.issparse(source)
    if not is_sparse:
        source = real_array(source, "transition", ("states", "states"))
    if source.ndim != 2 or source.shape[0] != source.shape[1] or source.shape[0] == 0:
        raise ModelError(f"transition must have shape (states, states), not {source.shape}")
    if not is_sparse:
        return stochastic_rows(source, "transition", normalize)
    require_at_most(source.shape[0], MAX_STATES, "states")
    require_at_most(source.nnz, MAX_TRANSITIONS, "transitions")
    if source.dtype.kind not in "biuf":
        raise ModelError(f"transition must hold real numbers, not {_kind_of_entries(source.dtype)}")
    matrix = sparse.csr_array(sparse_copy(source, "transition"), dtype=np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise ModelError("transition has an entry that is infinite or nan")
    divisors = row_divisors(matrix, "transition", normalize)
    if (divisors != 1).any():
        matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    return matrix


def stochastic_rows(matrix: Floats, name: str, normalize: bool) -> Floats:
    """Rescale the rows of `matrix`, in place, to sum to 1. Empty rows stay empty."""
    if ((divisors := row_divisors(matrix, name, normalize)) != 1).any():
        matrix /= divisors[:, None]
    return matrix


def row_divisors(matrix: Matrix, name: str, normalize: bool) -> Floats:
    """What to divide each row by, after checking that the rows are laws."""
    require_non_negative(matrix, name)
    with np.errstate(over="ignore"):
        sums: Floats = matrix.sum(axis=1)
    sums[sums == 0] = 1
    excess = np.abs(sums - 1)
    wrong = np.flatnonzero(np.isinf(sums) if normalize else excess > ROW_SUM_TOLERANCE)
    if wrong.size:
        place = name if name == "initial" else f"row {wrong[0]} of {name}"
        advice = "Scale the entries down"
        if not normalize:
            advice = f"{_likely_cause(matrix, name, excess)}; normalize=True rescales the rows"
        raise RowError(f"{place} sums to {sums[wrong[0]]:.6g}, not 1. {advice}", name, wrong[0])
    # Leaving rounding alone keeps a model the same, bit for bit, when it is built again.
    sums[excess <= np.finfo(float).eps * (4 + np.sqrt(matrix.shape[1]))] = 1
    return sums


def require_non_negative(values: Matrix, name: str) -> None:
    if values.min() >= 0:
        return
    at = tuple(int(axis[0]) for axis in (values < 0).nonzero())
    if values.max() <= 0:
        hint = "These look like logarithms; take np.exp"
    elif np.abs(values.sum(axis=-1)).max() < ROW_SUM_TOLERANCE * values.max():
        hint = "The rows sum to 0, as rates do; take scipy.linalg.expm(rates * step)"
    else:
        hint = "Probabilities cannot be negative; an Automaton may have signed entries"
    place = list(at[-1:] if name == "initial" else at)
    raise RowError(f"{name}{place} is {values[at]:.6g}. {hint}", name, place[0])


def _likely_cause(matrix: Matrix, name: str, excess: Floats) -> str:
    with np.errstate(over="ignore"):
        if name != "initial" and np.abs(matrix.sum(axis=0) - 1).max() <= ROW_SUM_TOLERANCE:
            remedy = "" if name == "emission" else " or use from_columns"
            return f"The columns sum to 1, so transpose it{remedy}"
    if excess.max() < 0.05:
        return "The entries seem to be rounded"
    return "The entries seem to be counts or rates"


def initial_law(values: ArrayLike | None, transition: Matrix, normalize: bool) -> Floats:
    """The given law, checked, or else the stationary one."""
    if values is None:
        return stationary_law(transition)
    law = state_vector(values, "initial", transition.shape[0])
    if not law.any():
        raise RowError("initial is all zeros; it must sum to 1", "initial")
    return stochastic_rows(law[None], "initial", normalize)[0]  # type: ignore[no-any-return]


def require_filled_rows(transition: Matrix, initial: Floats, /, **parts: Matrix) -> None:
    """Allow an empty row of `parts` only for a state that cannot be reached."""
    for name, part in parts.items():
        sizes = np.diff(part.indptr) if isinstance(part, sparse.csr_array) else part.sum(axis=1)
        if not sizes.all():
            stuck = np.flatnonzero((sizes == 0) & reachable(transition, initial))
            if stuck.size:
                raise RowError(
                    f"row {stuck[0]} of {name} sums to 0, not 1, and that state can be reached. "
                    "A final state needs a transition to itself, and a symbol to emit",
                    name,
                    stuck[0],
                )
