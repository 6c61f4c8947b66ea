#!/usr/bin/env python3
"""Draw docs/performance.svg from the first table of docs/performance.md."""

import math
import re
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, DECADE, ROW, TOP = 110, 190, 24, 34


def position(ratio: float) -> float:
    return LEFT + DECADE * math.log10(2 * ratio)


def main() -> None:
    page = (DOCS / "performance.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \|.*\| \*\*([\d.]+)\*\* \|$", page, re.MULTILINE)
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 26}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="18">Throughput over the best peer (logarithmic)</text>',
    ]
    for tick in (1, 2, 5, 10, 20, 50, 100, 200):
        x, colour = position(tick), "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    for index, (name, ratio) in enumerate(rows):
        y = TOP + ROW * index
        start, end = sorted((position(1), position(float(ratio))))
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<path d="M{start:.0f} {y + 8}H{end:.0f}" stroke="#3572a5" stroke-width="16"/>',
            f'<text x="{end + 6:.0f}" y="{y + 13}">{ratio}</text>',
        ]
    (DOCS / "performance.svg").write_text("\n".join([*parts, "</svg>", ""]))


if __name__ == "__main__":
    main()
