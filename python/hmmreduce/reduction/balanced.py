"""Balanced truncation: the driver."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import arguments
from .._native import gramian as native
from ..analysis.balancing import Balance, balance
from ..analysis.preparation import Prepared
from ..analysis.stability import solve_stably
from ..analysis.system import System, system_of
from ..errors import ConvergenceError, ModelError, UnstableError
from ..limits import require_memory
from ..models.arrays import Floats
from ..models.automaton import Automaton
from ..models.foreign import as_model
from ..runtime import Run
from .truncation import Truncation

# Half of this is the guaranteed relative accuracy of `error`.
_SQUARED_ERROR_ACCURACY = 1.5e-3
# Up to this size, more digits cost only microseconds.
_EXTRA_DIGITS_UP_TO = 16


def balanced_truncation(
    model: object,
    order: int | None = None,
    *,
    max_error: float | None = None,
    discount: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Truncation:
    """Reduce a model to an automaton with nearly the least l2 error, and certify that error.

    Parameters
    ----------
    order : int, optional
        The number of states to keep. Fewer come back if the other singular values are below the
        result's `resolution`.
    max_error : float, optional
        In place of `order`: keep the fewest states whose `upper_bound` is at most this.
    discount : float, optional
        Words of length `k` count `discount**k` times in the squared norm. By default it is 1 where
        the norm is finite, else `0.99 / max(1, spectral radius)`.
    """
    source = as_model(model)
    if (order is None) == (max_error is None):
        raise ModelError("give either order or max_error")
    if order is not None:
        order = min(arguments.integer(order, "order"), source.n_states)
    if max_error is not None:
        max_error = arguments.positive(max_error, "max_error")

    with Run("balanced truncation", threads, progress) as run:

        def solve(prepared: Sequence[Prepared], discount: float) -> tuple[Prepared, float, Balance]:
            (only,) = prepared
            if max_error is not None:
                return only, discount, balance(run, only, discount, "error", max_error)
            return only, discount, balance(run, only, discount, "order", order or 1)

        result = certified(run, *solve_stably([source], discount, run, solve), (threads, progress))
    if max_error is not None and result.upper_bound > max_error:
        raise ConvergenceError(
            f"max_error is {max_error:.3g}, but rounding lets no bound below "
            f"{result.upper_bound:.3g} be proven for this model; minimize loses nothing"
        )
    return result


class Truncated(NamedTuple):
    """The bases, the system in them, and for an HMM its transition times the projection."""

    projection: Floats
    dilation: Floats
    inputs: Floats
    operators: Floats
    outputs: Floats
    moved: Floats


def truncated(run: Run, system: System, result: Balance) -> Truncated:
    """A system that is zero keeps one state."""
    projection, dilation = result.projection, result.dilation
    if len(dilation) == 0:
        projection, dilation = np.zeros((system.n_states, 1)), np.zeros((1, system.n_states))
    # einsum, unlike a product, does not wake the BLAS threads, which would then compete with ours.
    inputs = np.einsum("pi,ik->pk", system.inputs, projection)
    signs = np.where(inputs[0] < 0, -1.0, 1.0)
    projection, dilation = projection * signs, dilation * signs[:, None]
    shape = (system.arrays.n_symbols, len(dilation), len(dilation))
    require_memory(32 * math.prod(shape), f"a truncation to order {len(dilation):,}")
    operators = np.zeros(shape)
    moved = native.project(run, system.arrays, dilation, projection, operators.reshape(-1))
    outputs = np.einsum("qi,ki->qk", system.outputs, dilation)
    return Truncated(projection, dilation, inputs * signs, operators, outputs, moved)


def certified(
    run: Run,
    prepared: Prepared,
    discount: float,
    result: Balance,
    run_options: tuple[int | None, bool | None],
) -> Truncation:
    """The truncation onto the bases of `result`. `run_options` are for its lazy fields."""
    source, system = as_model(prepared.model), prepared.system
    projection, dilation, inputs, operators, outputs, moved = truncated(run, system, result)
    reduced = Automaton._of_checked(
        initial=inputs[0], operators=operators, final=outputs[0], symbols=source.symbols
    )
    order = reduced.n_states
    accuracy = _SQUARED_ERROR_ACCURACY * (1e-3 if system.n_states <= _EXTRA_DIGITS_UP_TO else 1)
    try:
        squared, radius = native.squared_error(
            run,
            (system, result.known_norm),
            (system_of(reduced), dilation, moved),
            discount,
            accuracy,
        )
    except UnstableError:
        raise ConvergenceError(
            f"the truncation to order {order} is too near to unstable to certify; "
            "try another order, or a smaller discount"
        ) from None
    # The theorem is about the exact truncation; the second figure covers the rounded one.
    proven = math.sqrt(max(squared, 0.0) + radius) * (1 + 1e-15) + result.drift
    upper_bound = max(result.widened(result.tail(order)), proven)
    dropped = result.values[order:]
    squared_norm = result.known_norm[0]
    projection, dilation = prepared.lift(projection, dilation)
    return Truncation(
        model=reduced,
        order=order,
        singular_values=result.padded_values(source.n_states),
        projection=projection,
        dilation=dilation,
        discount=discount,
        horizon=max(result.tail(0) ** 2 / squared_norm - 1, 0.0) if squared_norm > 0 else 0.0,
        resolution=result.resolution,
        error=math.sqrt(max(squared, 0.0)),
        upper_bound=upper_bound,
        twice_tail_bound=max(2 * (float(dropped.sum()) + result.resolution), upper_bound),
        hankel_lower_bound=max(result.least_dropped - result.shift, 0.0),
        _prepared=prepared,
        _run_options=run_options,
    )
