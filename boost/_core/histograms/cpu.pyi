from collections.abc import Callable

from boost._core.histograms.builder import HistogramBuilder
from boost._core.losses.gradients import Derivatives
from boost._utils.typing import Floats

class CpuBuilder(HistogramBuilder):
    def distribute(self, allreduce: Callable[[Floats], Floats]) -> None: ...
    def load(self, derivatives: Derivatives, output: int) -> None: ...
