"""The largest inputs that boost takes. Anything past them is refused before work starts."""

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**24
MAX_CLASSES = 10_000
MAX_LEVELS = 10_000_000
MAX_DEPTH = 64
MAX_LEAVES = 2**20
MAX_BIN = 65_535
MAX_ROUNDS = 10_000_000
MAX_FILE_BYTES = 8 * 2**30
# Gradients are float32, and must leave room for their sums.
MAX_TARGET = 1e30
