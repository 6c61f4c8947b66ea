"""usage: prepare.py TARGET CORPUS DICTIONARY

Puts a target's seeds in the folder CORPUS, and writes its dictionary. Both come from the sources,
so that they follow them.
"""

import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent

# The sources whose string literals are words that a target's inputs may have.
GRAPH = ["src/import/graph/*.c", "src/import/dataflow/*.c", "src/ops/**/*_kernels.c"]
WORD_SOURCES = {
    "saved_model": [*GRAPH, "src/import/saved_model/*.c"],
    "graph_def": GRAPH,
    "text_proto": [*GRAPH, "src/import/proto/graph.proto"],
    "mlir": ["src/import/mlir/*.c", "src/compiler/**/*.c", "src/ops/**/*_kernels.c"],
    "request": ["tools/request_json.c", "tools/json_*.c", "src/tensor/dtype.c"],
    "npy": ["tools/npy.c"],
}
ALIASES = """!F = tensor<*xf32> !I = tensor<*xi32> !B = tensor<*xi1> !S = tensor<*x!tf_type.string>
!R = tensor<*x!tf_type.resource<tensor<*xf32>>>
"""
LOWERED_ALIASES = """!T = !tfrt_fallback.tf_tensor !C = !tfrt.chain !P = !mlrt.promise
!U = !mlrt.future !M = !tf_mlrt.tensor
"""


def programs_in_tests() -> Iterator[bytes]:
    """The arguments of the macros with which tests quote MLIR."""
    for source in TESTS.glob("**/*_test.c"):
        for macro, text in re.findall(r"\b(MLIR|LOWERED)\((\n.*?)\);\n", source.read_text(), re.S):
            yield (ALIASES + (LOWERED_ALIASES if macro == "LOWERED" else "") + text).encode()


def seeds(target: str) -> Iterator[bytes]:
    lines = [line.split() for line in (TESTS / "fuzz/seeds.txt").read_text().splitlines()]
    patterns = [pattern for owner, pattern in lines if owner == target]
    for pattern in [*patterns, f"fuzz/found/{target}/*"]:
        yield from (path.read_bytes() for path in TESTS.glob(pattern))
    if target == "mlir":
        yield (TESTS / "data/dialects/forms.mlir").read_bytes()
        yield from programs_in_tests()


def words(target: str) -> set[str]:
    found: set[str] = set()
    for pattern in WORD_SOURCES.get(target, []):
        for source in TESTS.parent.glob(pattern):
            is_proto = source.suffix == ".proto"
            literal = r"(\w+) = \d" if is_proto else r'(?<!include )"([\w.:!#<>@^-]{2,48})"'
            found.update(re.findall(literal, source.read_text()))
    if target == "mlir":
        found |= {f"tf.{word}" for word in found if re.fullmatch(r"[A-Z][a-z]\w+", word)}
    return found


def main(target: str, corpus: str, dictionary: str) -> None:
    for seed in seeds(target):
        (Path(corpus) / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    Path(dictionary).write_text("".join(f'"{word}"\n' for word in sorted(words(target))))


main(*sys.argv[1:])
