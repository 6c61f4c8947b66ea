#!/usr/bin/env python3
"""Check that includes point one way, in the order of the table in docs/architecture.md."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = "include/tfrt_fallback/"
HOSTS = ["tools/", "compat/", "python/", "examples/"]
SOURCES = {".c", ".h", ".inc", ".def"}


def read_layers() -> list[str]:
    table = (ROOT / "docs" / "architecture.md").read_text()
    return [PUBLIC, *re.findall(r"^\| `(src/\w+/)` \|", table, re.MULTILINE)]


def included(source: Path) -> Iterator[str]:
    """Each file of the project that `source` includes, however its path is spelt."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        name = name.replace(".pb-c.h", ".proto")  # A generated header belongs with its source.
        for folder in source.parent, ROOT / "src", ROOT / "include", ROOT / "src/import/proto":
            if (folder / name).is_file():
                yield os.path.relpath(folder / name, ROOT)
                break


def faults() -> Iterator[str]:
    layers = read_layers()
    allowed = {layer: tuple(layers[: index + 1]) for index, layer in enumerate(layers)}
    allowed |= {host: (PUBLIC, host) for host in HOSTS}
    sources = (path for top in ["include", "src", *HOSTS] for path in (ROOT / top).rglob("*"))
    for source in sorted(path for path in sources if path.suffix in SOURCES):
        name = str(source.relative_to(ROOT))
        own = next((folder for folder in allowed if name.startswith(folder)), None)
        if own is None:
            yield f"{name} is in no folder of the table in docs/architecture.md"
            continue
        for target in included(source):
            if not target.startswith(allowed[own]):
                yield f"{name} must not include {target}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
