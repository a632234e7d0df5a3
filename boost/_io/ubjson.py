"""The part of Universal Binary JSON that XGBoost writes."""

from typing import Any

import numpy as np

NUMBERS = {
    marker.encode(): np.dtype(code)
    for marker, code in {"i": "i1", "U": "u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}.items()
}
CONSTANTS = {b"Z": None, b"T": True, b"F": False}


class Parser:
    """Every step consumes input, so no count in the file can make it loop or allocate beyond the file's size."""

    def __init__(self, content: bytes) -> None:
        self.content, self.position = content, 0

    def value(self) -> Any:
        marker = self._take(1)
        if marker in NUMBERS:
            return self._numbers(marker, 1).item()
        if marker in CONSTANTS:
            return CONSTANTS[marker]
        if marker in (b"S", b"C"):
            return self._take(self.value() if marker == b"S" else 1).decode()
        if marker == b"[":
            return self._array()
        if marker != b"{":
            raise ValueError(f"byte {self.position - 1} starts no UBJSON value")
        members = {}
        while not self._skip(b"}"):
            key = self._take(self.value()).decode()
            members[key] = self.value()
        return members

    def _array(self) -> Any:
        marker = self._take(1) if self._skip(b"$") else None
        if self._skip(b"#"):
            count = self.value()
            return [self.value() for _ in range(count)] if marker is None else self._numbers(marker, count)
        items = []
        while not self._skip(b"]"):
            items.append(self.value())
        return items

    def _numbers(self, marker: bytes, count: int) -> Any:
        return np.frombuffer(self._take(count * NUMBERS[marker].itemsize), NUMBERS[marker])

    def _skip(self, marker: bytes) -> bool:
        found = self.content.startswith(marker, self.position)
        self.position += found
        return found

    def _take(self, size: Any) -> bytes:
        if type(size) is not int or not 0 <= size <= len(self.content) - self.position:
            raise ValueError("it is truncated")
        self.position += size
        return self.content[self.position - size : self.position]
