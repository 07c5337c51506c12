"""The result of balanced truncation, with its certificate."""

from dataclasses import dataclass
from functools import cached_property

from ..analysis.balancing import balance
from ..analysis.preparation import Prepared
from ..analysis.word_distances import negative_rate
from ..models.arrays import Floats
from ..models.automaton import Automaton
from ..models.foreign import as_model
from ..results import Result, Summary, bound_text
from ..runtime import Run


@dataclass(frozen=True, repr=False, eq=False)
class Truncation(Result):
    """A smaller model, and a proof of how far it is from the original.

    Errors are in the l2 norm over all words, and `lower_bound <= error <= upper_bound <=
    twice_tail_bound`. The bounds allow for rounding, so they hold for the true error too.

    Attributes
    ----------
    model : Automaton
        Its operators are `dilation @ A[y] @ projection`.
    order : int
    singular_values : array, shape (n,)
        The original's Hankel singular values, each to within `resolution`.
    projection : array, shape (n, order)
    dilation : array, shape (order, n)
    discount : float
    horizon : float
        The mean length of a word, weighted as in the norm: how far ahead the certificate looks.
    resolution : float
        The rounding level of this computation, which goes only as deep as the order needs.
    error : float
        The distance from `model` to the original.
    upper_bound : float
        The root of the sum of the dropped squared singular values.
    twice_tail_bound : float
        Twice the sum of the dropped singular values: the bound of Kotsalis and Shamma.
    hankel_lower_bound : float
        The first dropped singular value. No model of this order is nearer in the Hankel norm.
    """

    model: Automaton
    order: int
    singular_values: Floats
    projection: Floats
    dilation: Floats
    discount: float
    horizon: float
    resolution: float
    error: float
    upper_bound: float
    twice_tail_bound: float
    hankel_lower_bound: float
    _prepared: Prepared
    _run_options: tuple[int | None, bool | None]

    @cached_property
    def lower_bound(self) -> float:
        """No model of this order has a smaller error. It is computed when first read."""
        if self.error == 0 or self.order >= self._prepared.system.n_states:
            return 0.0
        with Run("lower bound", *self._run_options) as run:
            result = balance(run, self._prepared, self.discount, "lower bound", self.order)
        return min(result.narrowed(result.tail(self.order)), self.error)

    @cached_property
    def negative_rate(self) -> float:
        """The share of symbols, sampled from the original, that get a negative probability."""
        with Run("negative rate", *self._run_options) as run:
            return negative_rate(as_model(self._prepared.model), self.model, run)

    def as_dict(self) -> dict[str, object]:
        lazy = {"lower_bound": self.lower_bound, "negative_rate": self.negative_rate}
        return super().as_dict() | lazy

    def summary(self) -> Summary:
        source = as_model(self._prepared.model)
        proof = "proven, rounding included"
        if self._prepared.was_minimised:
            proof = "proven, with a first-order allowance for minimising the model first"
        rows = [
            ("states", f"{source.n_states:,} -> {self.order:,}"),
            ("parameters", f"{source.n_parameters:,} -> {self.model.n_parameters:,}"),
            (
                "lower bound",
                bound_text(self.lower_bound, "down"),
                "no model this small does better",
            ),
            ("error", f"{self.error:.4g}", "root of the summed squared errors of all words"),
            ("upper bound", bound_text(self.upper_bound, "up"), proof),
        ]
        if self.discount != 1:
            rows.append(
                ("discount", f"{self.discount:.6g}", "a word of length k counts discount^k")
            )
        if self._prepared.is_stochastic:
            share = f"{100 * self.negative_rate:.2g}%"
            rows.append(("negative", share, "of sampled symbols get a negative probability"))
        note = (
            f"The likeliest words (mean length {self.horizon:.3g}) dominate the certificate. "
            "It does not cover the log-likelihood of long sequences (use compress), or rare events "
            "and reachability (use lump or minimize)."
        )
        return Summary("Balanced truncation", rows, [note])
