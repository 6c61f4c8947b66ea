#!/usr/bin/env python3
"""Holds the tool to the MLIR tests of TensorFlow and TFRT.

usage: .ci/upstream_checks.py BUILD FOLDER

FOLDER has those tests, under tensorflow/ and runtime/. Every check must hold, apart from those in
EXCEPTIONS, each of which must not.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ONE_ERROR = "our rule: the first error stops the whole request"
TEXT_ORDER = "our rule: ops with effects run in the order of the text, not as a scheduler has it"
ASYNC_VALUE = "internal: it tests the C++ class AsyncValue"

EXCEPTIONS = {
    "sink_in_invariant_ops.mlir: part 4": "our rule: only captured operands sink into a batch",
    "fallback.mlir: test_custom_allocator": "our rule: all memory is from the runtime's allocator",
    "basics.mlir: test_ignore_error": ONE_ERROR,
    "basics.mlir: test_partial_fail": ONE_ERROR,
    "basics.mlir: test_error_result_async_unused": ONE_ERROR,
    "async.mlir: async_add.i32_caller": TEXT_ORDER,
    "scheduling.mlir: lifo_scheduling": TEXT_ORDER,
    "scheduling.mlir: print_thread_id": "internal: which thread its executor gives each stream",
    "basics.mlir: test_async_value_get": ASYNC_VALUE,
    "basics.mlir: test_async_value_ref": ASYNC_VALUE,
    "basics.mlir: test_logging": "internal: it tests the TFRT_LOG macros",
    "basics.mlir: test_shared_context": "internal: it tests the C++ class SharedContext",
    "debug_info.mlir: debug_info": "internal: how BEF joins the names of a fused location",
    "kernel_errors.mlir: part 3": "internal: its verifier blames the return, and ours the `if`",
}

COMPILER_TESTS = "tensorflow/compiler/mlir/tfrt/tests"
PASS_TESTS = {
    "tf_to_corert/batch_function_deduplicate*.mlir": "deduplicate-batch-functions",
    "reconfig_batch_op*.mlir": "reconfigure-batch-functions",
    "sink_in_invariant_ops.mlir": "sink",
    "hoist_invariant_ops.mlir": "hoist,name-entry-points",
}
RESOURCE_TEST = "tensorflow/compiler/mlir/tensorflow/tests/resource_analyzer.mlir"
PROGRAM_FOLDERS = [
    f"{COMPILER_TESTS}/tfrt_fallback",
    "runtime/mlir_tests/basic_kernels",
    "runtime/mlir_tests/bef_executor",
]

SEPARATOR = re.compile(r"^// -----.*\n", re.MULTILINE)
CHECK_LINE = re.compile(r"//\s*CHECK[-A-Z]*:.*")
STARTS_FUNCTION = re.compile(r"CHECK-LABEL:|--- Running")


@dataclass(frozen=True)
class Outcome:
    name: str
    complaint: str  # Empty if the check holds.


def run(*command: str | Path, given: str = "") -> tuple[int, str]:
    """The exit status, and all that the command wrote."""
    done = subprocess.run(
        command,
        input=given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=120,
        check=False,
    )
    return done.returncode, done.stdout


def parts_of(path: Path) -> list[str]:
    """The modules of a file, without stretches that hold only comments."""
    parts = SEPARATOR.split(path.read_text())
    return [part for part in parts if re.search(r"^\s*[^/\s]", part, re.MULTILINE)]


def run_lines(path: Path) -> list[str]:
    return re.findall(r"// RUN:(.*)", path.read_text())


def batch_overrides(run_line: str) -> Iterator[str]:
    for option, value in re.findall(r'[" ]tfrt-([a-z-]+)=([^" ]+)', run_line):
        name = option.replace("batch-queue-global-prioritization-num", "priority-merge")
        yield from ("--batch-override", f"{name.replace('-', '_')}={value}")


def runner_flags(run_line: str) -> Iterator[str]:
    if queue := re.search(r"work_queue_type=mstd(?::(\d+))?", run_line):
        yield from ("--workers", queue[1] or "2")
    if first := re.search(r"test_init_function[= ](\S+)", run_line):
        yield from ("--first", first[1])
    if "print_error_code" in run_line:
        yield "--codes"


def checks_by_function(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each function's CHECK lines. The next function's first line ends them."""
    groups: list[list[str]] = []
    for line in CHECK_LINE.findall(text):
        if not groups or STARTS_FUNCTION.search(line):
            groups.append([])
        groups[-1].append(line)
    for index, group in enumerate(groups):
        name = re.search(r"'(.*?)'|: (\w+)", group[0])
        assert name, group[0]
        yield (
            name[1] or name[2],
            group + [following[0] for following in groups[index + 1 : index + 2]],
        )


class Checker:
    def __init__(self, build: Path, folder: Path, scratch: Path) -> None:
        self.tool = build / "tfrt-fallback"
        self.runner = build / "tests/program_runner"
        self.folder = folder
        self.scratch = scratch

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(text, errors="surrogateescape")
        return path

    def opt(self, text: str, *flags: str) -> tuple[int, str]:
        return run(self.tool, "opt", self.write("input.mlir", text), *flags)

    def file_check(self, checks: str, output: str) -> str:
        status, report = run(
            "FileCheck-14", "--dump-input=never", self.write("checks", checks), given=output
        )
        return report if status else ""

    def round_trip(self, text: str) -> str:
        status, printed = self.opt(text, "--split-input-file")
        if status:
            return printed
        same = self.opt(printed, "--split-input-file") == (0, printed)
        return "" if same else "printing it again changes it"

    def round_trips(self) -> Iterator[Outcome]:
        for path in self.find("**/*.mlir"):
            # A program's errors are expected only when it runs.
            is_program = path.parent.name == "bef_executor"
            parts = [part for part in parts_of(path) if is_program or "expected-error" not in part]
            if parts:
                name = f"{path.relative_to(self.folder)}: round trip"
                yield Outcome(name, self.round_trip("// -----\n".join(parts)))

    def pass_test(self, path: Path, passes: str) -> Iterator[Outcome]:
        run_line = run_lines(path)[0]
        for number, part in enumerate(parts_of(path), 1):
            status, output = self.opt(part, "--passes", passes, *batch_overrides(run_line))
            if bool(status) != run_line.startswith(" not "):
                complaint = f"exit status {status}: {output}"
            else:
                # MLIR's diagnostics have this word where ours name the op.
                output = re.sub(r"^tfrt-fallback: \S+ '\S+': ", "error: ", output)
                complaint = self.file_check(part, output)
            yield Outcome(f"{path.name}: part {number}", complaint)

    def resource_analysis(self) -> Iterator[Outcome]:
        path = self.folder / RESOURCE_TEST
        for number, part in enumerate(parts_of(path), 1):
            output = self.opt(part, "--passes", "mark-resources")[1]
            expected = re.findall(
                r'remark.*shared_name: "(.*)", is_potentially_written: (\w+)', part
            )
            found = re.findall(r'shared_name = "(.*?)".*is_potentially_written = (\w+)', output)
            complaint = "" if expected and found == expected else f"{found} is not {expected}"
            yield Outcome(f"{path.name}: part {number}", complaint or self.file_check(part, output))

    def program(self, path: Path, run_line: str) -> Iterator[Outcome]:
        status, output = run(self.runner, *runner_flags(run_line), path)
        text = path.read_text()
        errors = re.findall(r"expected-error.*\{\{(?:runtime error: )?(.*)\}\}", text)
        missing = [error for error in errors if f"<<error: {error}" not in output]
        complaint = output if status else f"nothing failed with {missing}" if missing else ""
        yield Outcome(f"{path.name}: exit status and errors", complaint)
        # A function with no CHECK lines of its own must still load.
        unloaded = dict(re.findall(r"'(.*)' was not loaded: (.*)", output))
        for name, checks in checks_by_function(text):
            complaint = unloaded.pop(name, "") or self.file_check("\n".join(checks), output)
            yield Outcome(f"{path.name}: {name}", complaint)
        for name, complaint in unloaded.items():
            yield Outcome(f"{path.name}: {name}", complaint)

    def refusals(self, path: Path) -> Iterator[Outcome]:
        """The wording is our own, but the line must be the one that the test marks."""
        for number, part in enumerate(parts_of(path), 1):
            line = part[: part.index("expected-error @+1")].count("\n") + 2
            status, output = self.opt(part, "--emit", "tf")
            is_refused = status and f"input.mlir:{line}:" in output
            complaint = "" if is_refused else f"not refused at line {line}: {output}"
            yield Outcome(f"{path.name}: part {number}", complaint)

    def program_test(self, path: Path) -> Iterator[Outcome]:
        for run_line in run_lines(path):
            if "bef_executor" in run_line:
                yield from self.program(path, run_line)
            elif "verify-diagnostics" in run_line:
                yield from self.refusals(path)
            elif "FileCheck" in run_line:
                text = path.read_text()
                yield Outcome(f"{path.name}: printing", self.file_check(text, self.opt(text)[1]))

    def find(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern)) or sys.exit(f"{self.folder} has no {pattern}")

    def outcomes(self) -> Iterator[Outcome]:
        yield from self.round_trips()
        for pattern, passes in PASS_TESTS.items():
            for path in self.find(f"{COMPILER_TESTS}/{pattern}"):
                yield from self.pass_test(path, passes)
        yield from self.resource_analysis()
        for folder in PROGRAM_FOLDERS:
            for path in self.find(f"{folder}/*.mlir"):
                yield from self.program_test(path)


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = list(Checker(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch)).outcomes())
    names = {outcome.name for outcome in outcomes}
    faults = [f"{name} is listed, but is no check" for name in EXCEPTIONS.keys() - names]
    for outcome in outcomes:
        if outcome.name not in EXCEPTIONS and outcome.complaint:
            faults.append(f"{outcome.name} does not hold:\n{outcome.complaint}")
        elif outcome.name in EXCEPTIONS and not outcome.complaint:
            faults.append(f"{outcome.name} holds, so take it off the list of exceptions")
    for fault in faults:
        print(fault)
    print(f"{len(names)} checks, {len(EXCEPTIONS)} exceptions, {len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
