#!/usr/bin/env python3
"""Write docs/api.md from the public headers. With --check, only say whether it is current."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "api.md"
FIRST = ["common", "status", "runtime", "model", "signature", "tensor", "future"]
INTRODUCTION = """# API reference

`scripts/generate_api_page.py` writes this page from the headers in `include/tfrt_fallback/`.
[embedding.md](embedding.md) is the guide.
"""
NOISE = re.compile(
    r"^(#(include|ifn?def|endif|else).*"
    r"|#define TFRT_(FALLBACK_\w+|API|MUST_USE|\w+_DECLARATIONS)\b.*"
    r"|TFRT_\w+_DECLARATIONS)\n",
    re.MULTILINE,
)


def without_markers(declaration: re.Match[str]) -> str:
    """Drop the export markers, and with them the alignment of the lines that follow."""
    text = re.sub(r"TFRT_API\s+(TFRT_MUST_USE\s+)?|\s*__attribute__\(\(.*\)\)", "", declaration[0])
    return re.sub(r"\n +", "\n    ", text)


def section(header: Path) -> str:
    comment, _, body = header.read_text().partition("*/")
    summary = re.sub(r"^(/\*| \*) ?", "", comment, flags=re.MULTILINE).strip()
    body = re.sub(r"^TFRT_API[^;]*;", without_markers, NOISE.sub("", body), flags=re.MULTILINE)
    body = re.sub(r"\n{3,}", "\n\n", body).strip()
    return f"\n## {header.name}\n\n{summary}\n\n```c\n{body}\n```\n"


def main() -> int:
    folder = ROOT / "include" / "tfrt_fallback"
    others = sorted({header.stem for header in folder.glob("*.h")} - {*FIRST, "tfrt_fallback"})
    page = INTRODUCTION + "".join(section(folder / f"{name}.h") for name in FIRST + others)
    if "--check" not in sys.argv:
        PAGE.write_text(page)
    elif PAGE.read_text() != page:
        print("docs/api.md is out of date: run scripts/generate_api_page.py")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
