from ..analysis.quotients import Dilation
from ..models.arrays import Floats, Indices, Integers, ModelArrays
from ..runtime import Run

__all__ = ["mixed_emission", "pooled"]

def pooled(
    run: Run, model: ModelArrays, numbers: Integers, dilation: Dilation | Integers, rescale: bool
) -> tuple[Floats, Floats | tuple[Floats, Indices, Indices]]: ...
def mixed_emission(
    run: Run, model: ModelArrays, numbers: Integers, dilation: Dilation
) -> Floats: ...
