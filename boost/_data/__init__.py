"""Reading data: arrays, sparse matrices, frames and records, and the per-row arguments beside them."""
