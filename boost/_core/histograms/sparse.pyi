from typing import Any

from boost._core.histograms.cpu import CpuBuilder
from boost._core.histograms.partition import Partition

class RowEntries:
    def __init__(self, bins: Any, threads: int) -> None: ...

class SparseBuilder(CpuBuilder):
    def __init__(self, partition: Partition, rows: RowEntries, settings: Any, threads: int) -> None: ...
