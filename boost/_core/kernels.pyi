LEVEL: str
LEVELS: tuple[str, ...]
VECTOR_BYTES: int
