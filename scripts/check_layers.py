#!/usr/bin/env python3
"""Check that each folder of src/ includes only from itself and those before it."""

import re
import sys
from pathlib import Path

LAYERS = ["base", "tensor", "executor", "resources", "ir", "import", "ops", "compiler", "api"]
ROOT = Path(__file__).resolve().parent.parent


def violations(folder: Path, forbidden: list[str]) -> list[str]:
    return [
        f"{path.relative_to(ROOT)} must not include from {layer}/"
        for path in sorted(folder.rglob("*.[ch]"))
        for layer in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
        if layer in forbidden
    ]


def main() -> int:
    found = []
    for index, layer in enumerate(LAYERS):
        found += violations(ROOT / "src" / layer, LAYERS[index + 1 :])
    for host in ("tools", "compat", "examples", "python", "include"):
        found += violations(ROOT / host, LAYERS)
    print(*found, sep="\n", end="\n" if found else "")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
