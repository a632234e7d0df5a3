from typing import Any

from boost._core.histograms.cpu import CpuBuilder
from boost._core.histograms.partition import Partition

class DenseBuilder(CpuBuilder):
    def __init__(self, partition: Partition, layout: Any, settings: Any, threads: int) -> None: ...
    def spans_by_feature(self) -> Any: ...
