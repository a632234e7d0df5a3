LEVEL: str
LEVELS: tuple[str, ...]
