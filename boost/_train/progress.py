"""The progress bar."""

import sys
from typing import Any

QUIET_SECONDS = 2


class Progress:
    """One bar for a whole fit. With verbose="auto" it waits a while, and shows only to a person."""

    def __init__(self, verbose: Any, total: int | None) -> None:
        self.bar = None
        is_auto = verbose == "auto"
        is_shown = _is_watched() if is_auto else verbose is not None and verbose > 0  # LightGBM's users write -1
        if is_shown:
            from tqdm.auto import tqdm

            self.bar = tqdm(total=total, desc="boost", unit=" rounds", delay=QUIET_SECONDS if is_auto else 0)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()

    def __call__(self, _round: int, metrics: dict[str, dict[str, float]]) -> None:
        if self.bar is not None:
            if metrics:
                name, values = next(reversed(metrics.items()))
                self.bar.set_postfix({f"{name} {metric}": value for metric, value in values.items()}, refresh=False)
            self.bar.update()


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(getattr(sys.stderr, "isatty", bool)())
