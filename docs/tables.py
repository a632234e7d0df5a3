"""Rewrite the manual's tables of parameters and fitted attributes from the descriptions that `help` shows."""

import re
from pathlib import Path

from boost._train.params import DESCRIPTIONS
from boost.estimators._help import ATTRIBUTES

TABLES = {"tuning.md": ("Parameter", DESCRIPTIONS), "getting-started.md": ("Attribute", ATTRIBUTES)}


def updated_pages() -> dict[Path, str]:
    pages = {}
    for name, (heading, descriptions) in TABLES.items():
        page = Path(__file__).with_name(name)
        header = f"| {heading} | Meaning |\n|---|---|\n"
        rows = "".join(f"| `{key}` | {text} |\n" for key, text in descriptions.items())
        before, after = re.split(rf"{re.escape(header)}(?:\|.*\n)*", page.read_text(encoding="utf-8"))
        pages[page] = before + header + rows + after
    return pages


if __name__ == "__main__":
    for page, text in updated_pages().items():
        page.write_text(text, encoding="utf-8")
