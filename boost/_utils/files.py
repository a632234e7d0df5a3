"""Read files of bounded size, and write files whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from boost._utils.limits import MAX_FILE_BYTES
from boost._utils.typing import FilePath


def read_file(path: FilePath, size: int = -1) -> bytes:
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise ValueError(f"{os.fspath(path)} is too large for a model file; the limit is {MAX_FILE_BYTES >> 30} GiB")
    with open(path, "rb") as file:
        return file.read(size)


def check_writable(path: FilePath) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(f"cannot write to {os.fspath(path)}: it is not a regular file")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise FileNotFoundError(f"cannot write to {os.fspath(path)}: its folder does not exist")


@contextmanager
def replacing(path: FilePath) -> Iterator[str]:
    """Give a temporary path to write to, which replaces `path` only once the block has succeeded."""
    check_writable(path)
    final = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(final), f".boost-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb"):
            if os.path.exists(final):
                os.chmod(temporary, stat.S_IMODE(os.stat(final).st_mode) | stat.S_IWUSR)
        yield temporary
        with open(temporary, "ab") as file:
            os.fsync(file.fileno())
        os.replace(temporary, final)
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)


def write_atomically(path: FilePath, content: bytes) -> None:
    with replacing(path) as temporary, open(temporary, "wb") as file:
        file.write(content)
