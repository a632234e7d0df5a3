from boost._utils.typing import Floats

class EdgeIndex:
    def __init__(self, edges: list[Floats]) -> None: ...
