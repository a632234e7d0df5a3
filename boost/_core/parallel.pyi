HAS_OPENMP: bool
THREAD_LIMIT: int

def openmp_threads() -> int: ...
