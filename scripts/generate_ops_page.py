#!/usr/bin/env python3
"""Write docs/ops.md from what `tfrt-fallback ops` lists."""

import argparse
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs" / "ops.md"
COMMAND = "scripts/generate_ops_page.py build/tfrt-fallback"

FAMILIES = {
    "floats": ["float16", "bfloat16", "float32", "float64"],
    "signed": ["int8", "int16", "int32", "int64"],
    "unsigned": ["uint8", "uint16", "uint32", "uint64"],
    "complex": ["complex64", "complex128"],
    "quantized": ["qint8", "qint16", "qint32", "quint8", "quint16"],
}


def abbreviate(dtypes: list[str]) -> str:
    text = ", ".join(dtypes)
    for family, members in FAMILIES.items():
        text = text.replace(", ".join(members), family)
    return text


def render(listing: str) -> str:
    ops = [line.split() for line in listing.splitlines()]
    lines = [
        "# Ops",
        "",
        f"These {len(ops)} ops have native kernels. Calls, branches and loops need none.",
        "`tfrt-fallback ops` prints them, and `tfrt-fallback show MODEL` those of a model.",
        f"`{COMMAND}` writes this page.",
        "",
        "The dtypes are those of an op's main type attribute, usually `T`.",
        "",
        "| word | stands for |",
        "| --- | --- |",
        "| any | the dtypes that the op itself allows |",
        *(f"| {family} | {', '.join(members)} |" for family, members in FAMILIES.items()),
        "",
        "| op | dtypes |",
        "| --- | --- |",
        *(f"| `{op}` | {abbreviate(dtypes)} |" for op, *dtypes in ops),
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="the tfrt-fallback program")
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    options = parser.parse_args()
    page = render(subprocess.check_output([options.tool, "ops"], text=True))
    if not options.check:
        PAGE.write_text(page, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page:
        sys.exit(f"docs/ops.md is out of date: run {COMMAND}")


if __name__ == "__main__":
    main()
