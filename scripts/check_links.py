#!/usr/bin/env python3
"""Check that the links in the docs, and the files of the project that they name, exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = r"\.ci|bench|cmake|compat|docs|examples|include|python|scripts|src|tests|tools"


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken(page: Path) -> Iterator[str]:
    text = prose(page)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", text)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link
    # A word in capitals, as in tests/FOLDER, stands for any name.
    for path in re.findall(rf"`((?:{FOLDERS})/[a-z0-9_./-]*)[` ]", text):
        if not (ROOT / path).exists():
            yield path


if __name__ == "__main__":
    pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    faults = [f"{page.relative_to(ROOT)}: no {name}" for page in pages for name in broken(page)]
    sys.exit("\n".join(faults) or 0)
