"""The certificates of the truncations to many orders, from one balancing."""

from collections.abc import Sequence

import numpy as np

from ..analysis.balancing import Balance, balance
from ..analysis.preparation import Prepared
from ..analysis.stability import solve_stably
from ..errors import ConvergenceError
from ..models.arrays import Floats
from ..models.base import WordModel
from ..runtime import Run
from .balanced import certified


def certificates(model: WordModel, orders: list[int], discount: float, run: Run) -> Floats:
    """Four rows: the states kept for each of the ascending `orders`, and the lower bound, error and
    upper bound there. An order that cannot be certified has NaN.
    """
    # Kernels would report their own steps to the bar, so they get a silent one.
    quiet, highest = Run("error curve", run.threads, False), min(orders[-1], model.n_states)

    def solve(prepared: Sequence[Prepared], discount: float) -> tuple[Prepared, Balance]:
        return prepared[0], balance(quiet, prepared[0], discount, "order", highest)

    prepared, whole = solve_stably([model], discount, quiet, solve)
    lower = balance(quiet, prepared, discount, "lower bound", max(len(whole.dilation), 1))
    table = np.full((4, len(orders)), np.nan)
    for at, order in enumerate(orders):
        run.report(at, len(orders))
        part = whole._replace(
            projection=whole.projection[:, :order], dilation=whole.dilation[:order]
        )
        try:
            one = certified(quiet, prepared, discount, part, (None, None))
        except ConvergenceError:
            if at == len(orders) - 1 and np.isnan(table).all():
                raise
        else:
            least = min(lower.narrowed(lower.tail(one.order)), one.error)
            table[:, at] = one.order, least, one.error, one.upper_bound
    return table
