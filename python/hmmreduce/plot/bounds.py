"""Pictures of balanced truncation: the singular values, and the error between its bounds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import arguments
from ..errors import ModelError
from ..models.foreign import as_model
from ..reduction.curve import certificates
from ..reduction.overview import Overview, overview
from ..reduction.truncation import Truncation
from ..runtime import Run
from . import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_COUNT = 16
_HIGHEST_ORDER = 64
_LINE: dict[str, Any] = {"linewidth": 1.1, "markersize": 3}


def spectrum(
    model: object,
    *,
    ax: Axes | None = None,
    discount: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Axes:
    """Draw the Hankel singular values. A steep drop after the k-th suggests the order k.

    Parameters
    ----------
    model : model, Overview or Truncation
        A result is drawn as it is, and a truncation's order is marked.
    ax : matplotlib Axes, optional
    discount, threads, progress : optional
        As for `balanced_truncation`.
    """
    if isinstance(model, Overview | Truncation):
        _require_same_discount(model, discount)
        result = model
    else:
        result = overview(model, discount=discount, threads=threads, progress=progress)
    values = result.singular_values
    resolved = values[values > result.resolution]
    ax = canvas.axes(ax)
    ax.semilogy(
        np.arange(1, len(resolved) + 1),
        resolved,
        "o-",
        color=canvas.BLUE,
        linewidth=1,
        markersize=5 if len(resolved) < 50 else 2.5,
    )
    if lost := len(values) - len(resolved):
        label = f"rounding level; {lost:,} of {len(values):,} values are below it"
        ax.axhline(result.resolution, color=canvas.GREY, linestyle=":", label=label)
    if isinstance(result, Truncation):
        _mark_order(ax, result.order + 0.5, f"{result.order:,} kept")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(edgecolor="none", framealpha=0.85, fontsize="small")
    return _labelled(ax, "index", "Hankel singular value", result.discount)


def error_curve(
    model: object,
    orders: Iterable[int] | None = None,
    *,
    ax: Axes | None = None,
    discount: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Axes:
    """Draw the error of balanced truncation against the order, between its two bounds.

    Parameters
    ----------
    model : model or Truncation
        A truncation stands for its original and its discount, and its order is marked.
    orders : sequence of int, optional
        The model is truncated to each. By default about 16, up to 64 or to three times a
        truncation's order. An order whose truncation cannot be certified leaves a gap.
    ax : matplotlib Axes, optional
    discount, threads, progress : optional
        As for `balanced_truncation`.
    """
    canvas.require_matplotlib()
    chosen = None
    if isinstance(model, Truncation):
        _require_same_discount(model, discount)
        chosen, discount = model.order, model.discount
        model = model._prepared.model
    source = as_model(model)
    whole = overview(source, discount=discount, threads=threads, progress=progress)
    sizes = _default_orders(whole, chosen) if orders is None else arguments.orders(orders)
    with Run("error curve", threads, progress) as run:
        kept, lower, error, upper = certificates(source, sizes, whole.discount, run)
    ax = canvas.axes(ax)
    ax.fill_between(kept, lower, upper, color=canvas.SKY, alpha=0.25, linewidth=0)
    ax.plot(kept, upper, "v-", color=canvas.BLUE, **_LINE, label="upper bound, proven")
    ax.plot(kept, error, "o-", color="black", **_LINE, label="error")
    label = "lower bound, for any model of this order"
    ax.plot(kept, lower, "^--", color=canvas.GREEN, **_LINE, label=label)
    ax.set_yscale("log", nonpositive="mask")
    if chosen is not None:
        _mark_order(ax, chosen, f"order {chosen:,}")
    ax.legend(edgecolor="none", framealpha=0.85, fontsize="small")
    order_label = f"order (states kept, of {source.n_states:,})"
    return _labelled(ax, order_label, "l2 error over all words", whole.discount)


def _require_same_discount(result: Overview | Truncation, discount: float | None) -> None:
    if discount not in (None, result.discount):
        raise ModelError(f"the result has discount {result.discount:.6g}; give its model instead")


def _default_orders(whole: Overview, chosen: int | None) -> list[int]:
    # At the last resolved order the error is rounding alone, and would dwarf the rest of the axis.
    highest = _HIGHEST_ORDER if chosen is None else max(3 * chosen, _USUAL_COUNT)
    highest = max(1, min(highest, len(whole.upper_bounds) - 1))
    # The error falls fastest at first, so the steps start small.
    spread = [round(root**2) for root in np.linspace(1, highest**0.5, _USUAL_COUNT)]
    orders = range(1, highest + 1) if highest <= _USUAL_COUNT else spread
    return sorted({*orders, chosen or 1})


def _mark_order(ax: Axes, place: float, label: str) -> None:
    ax.axvline(place, color=canvas.ORANGE, linewidth=1, label=label)


def _labelled(ax: Axes, across: str, up: str, discount: float) -> Axes:
    ax.set(xlabel=across, ylabel=up if discount == 1 else f"{up} (discount {discount:.6g})")
    ax.set_xlim(left=0)
    canvas.whole_ticks(ax.xaxis)
    canvas.lighten(ax)
    return ax
