"""One interface over the containers that X can be: arrays, records, frames, sparse matrices and streams."""
