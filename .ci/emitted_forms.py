#!/usr/bin/env python3
"""Compile conformance cases to each MLIR dialect with `opt --emit`, and check the text's answers.

usage: emitted_forms.py TOOL CASES_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

DIALECTS = ("tf", "tfrt", "mlrt")


def is_eligible(folder: Path, case: dict[str, object]) -> bool:
    model = folder / str(case["model"])
    has_assets = any((model / "assets").glob("*"))
    return model.is_dir() and not has_assets and "load_error" not in case and "fallback" not in case


def emit(tool: str, folder: Path, dialect: str, target: Path) -> bool:
    case = json.loads((folder / "case.json").read_text())
    arguments = case.get("args", [])
    tags = arguments[arguments.index("--tags") :][:2] if "--tags" in arguments else []
    target.mkdir()
    with (target / "model.mlir").open("w") as text:
        command = [tool, "opt", folder / case["model"], "--emit", dialect, *tags]
        done = subprocess.run(command, stdout=text, check=False)
    (target / "case.json").write_text(json.dumps({**case, "model": "model.mlir"}))
    for name in ("requests.jsonl", "expected.jsonl"):
        (target / name).symlink_to((folder / name).resolve())
    return done.returncode == 0


def main() -> int:
    tool, cases = sys.argv[1], Path(sys.argv[2])
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for file in sorted(
            [*cases.glob("models/*/case.json"), *cases.glob("batching/*/case.json")]
        ):
            if not is_eligible(file.parent, json.loads(file.read_text())):
                continue
            for dialect in DIALECTS:
                target = Path(scratch) / f"{file.parent.name}-{dialect}"
                failures += not emit(tool, file.parent, dialect, target)
        failures += subprocess.call([cases / "check", "--tool", tool, scratch])
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
