"""The command line, and the commands other than `run`."""

import json
import re
import tempfile
import unittest
from pathlib import Path

from harness import answers, call

MODEL = "signatures.mlir"
REQUEST = '{"inputs": {"a": [[1, 2]], "b": [[3, 4]]}}'


class CommandLine(unittest.TestCase):
    def test_version(self):
        self.assertRegex(call("--version")[1], r"^tfrt-fallback \d+\.\d+\.\d+\n$")

    def test_the_manual_has_every_command_and_flag(self):
        manual = Path("../../docs/tool.md").read_text(encoding="utf-8")
        commands = re.findall(r"^  (\w+) ", call("--help")[1], re.MULTILINE)
        self.assertIn("run", commands)
        for command in commands:
            status, text, _ = call(command, "--help")
            self.assertEqual(status, 0)
            for word in [command, *re.findall(r"^  (--[\w-]+)", text, re.MULTILINE)]:
                self.assertTrue(f"`{word}" in manual, f"docs/tool.md lacks {word}")

    def test_a_wrong_call_exits_with_2_and_says_why(self):
        for arguments, message in (
            ([], "Usage"),
            (["walk"], "unknown command 'walk'"),
            (["run"], "needs a MODEL"),
            (["run", MODEL, "extra"], "unexpected argument 'extra'"),
            (["run", MODEL, "--clients", "2"], "no flag '--clients'"),
            (["run", MODEL, "--threads"], "needs a value"),
            (["run", MODEL, "--signature", "--typed"], "--signature needs a value"),
            (["run", MODEL, "--batch-override", "max_batch_size=0"], "from 1 to"),
            (["run", MODEL, "--input", "a=rows.csv"], "path of a .npy file"),
            (["run", MODEL, "--signature=parse", "--input", "text=[CLS] a"], "double quotes"),
            (["run", MODEL, "--input=a=1", "--input=b=1", "--trace", "absent/t"], "absent/t"),
            (["bench", MODEL, "--input=a=1", "--input=b=1", "--metrics", "."], "is a folder"),
            (["show", MODEL, "--signature", "absent"], "no signature 'absent'"),
            (["run", MODEL, "--threads", "-1"], "from 0 to"),
            (["run", MODEL, "--timeout", "1,5"], "seconds"),
            (["run", MODEL, "--requests", "absent.jsonl"], "absent.jsonl"),
            (["run", MODEL, "--input", "a"], "NAME=VALUE"),
            (["run", MODEL, "--instruction-set", "mmx"], "mmx"),
            (["run", "absent_model"], "absent_model"),
            (["bench", MODEL], "holds no request"),
        ):
            status, out, err = call(*arguments)
            self.assertEqual((status, out), (2, ""), arguments)
            self.assertIn(message, err)


class Limits(unittest.TestCase):
    def test_each_flag_sets_its_limit(self):
        large = {"shape": [1000, 1000], "fill": 1}
        for flag, request, name in (
            ("--memory-limit=2000000", {"a": large, "b": 1}, "memory_limit"),
            ("--max-tensor-bytes=100", {"a": large, "b": 1}, "max_tensor_bytes"),
            ("--max-rank=2", {"a": [[[1]]], "b": 1}, "max_rank"),
        ):
            (got,) = answers(MODEL, [{"inputs": request}], "--threads=0", flag)
            self.assertIn(name, got["error"])
        self.assertIn("max_nesting", call("show", MODEL, "--max-nesting=1")[2])

    def test_a_minimum_of_zero_overrides_nothing(self):
        self.assertEqual(call("show", MODEL, "--batch-override=min_num_batch_threads=0")[0], 0)

    def test_calls_and_regular_expressions_can_be_bounded(self):
        for flag, request in (
            ("max_call_depth", {"signature_name": "recurse", "args": [5]}),
            ("max_regex_steps", {"signature_name": "match", "args": ["a" * 16 + "cb"]}),
        ):
            self.assertIn("results", answers("limits.mlir", [request])[0])
            (got,) = answers("limits.mlir", [request], "--" + flag.replace("_", "-"), "2")
            self.assertIn(flag, got["error"])


class Bench(unittest.TestCase):
    def test_figures_agree_with_each_other(self):
        flags = ["--clients", "9", "--clients", "2", "--seconds", "0.05", "--json"]
        figures = json.loads(call("bench", MODEL, *flags, given=REQUEST)[1])
        self.assertEqual(figures["clients"], 2)
        self.assertGreaterEqual(figures["seconds"], 0.05)
        rate = figures["requests"] / figures["seconds"]
        self.assertAlmostEqual(figures["requests_per_second"] / rate, 1, places=3)
        self.assertTrue(0 < figures["p50_us"] <= figures["p99_us"] <= figures["max_us"])
        # A client's requests follow one another, and half of them take at least the median.
        self.assertLess(rate * figures["p50_us"] * 1e-6 / 2, 2 * 1.01)

    def test_the_histogram_holds_every_request(self):
        out = call("bench", MODEL, "--seconds", "0.02", given=REQUEST)[1]
        self.assertAlmostEqual(sum(map(float, re.findall(r"([\d.]+)%", out))), 100, delta=0.1)

    def test_a_failing_request_gives_no_figures(self):
        status, out, err = call(
            "bench", MODEL, "--signature=parse", "--input=text=x", "--clients=2"
        )
        self.assertEqual((status, out), (1, ""))
        self.assertIn("not a number", err)


class Show(unittest.TestCase):
    def test_ports_and_ops_are_listed(self):
        out = call("show", MODEL)[1]
        self.assertRegex(out, r"input +a +float32 +\[\?, 2\]")
        self.assertRegex(out, r"StringToNumber +1 +native")

    def test_one_signature_can_be_chosen(self):
        out = call("show", MODEL, "--signature=parse")[1]
        self.assertEqual(re.findall(r"Signature (\w+)", out), ["parse"])

    def test_a_drawing_has_the_functions_that_are_called(self):
        out = call("show", "functions.mlir", "--dot", "--signature=count_down")[1]
        self.assertRegex(out, r"f1_\d+ -> f2_start \[style=dotted\]")

    def test_every_sample_runs(self):
        for model, count in (
            (MODEL, 3),
            ("functions.mlir", 2),
            ("../data/frozen.pb", 1),
            ("../data/mlp", 2),
        ):
            samples = re.findall(r"sample +(.*)", call("show", model)[1])
            got = answers(model, "\n".join(samples))
            self.assertEqual([answer.get("error") for answer in got], [None] * count)


class Observing(unittest.TestCase):
    def saved(self, flag, *flags, count=1):
        with tempfile.NamedTemporaryFile() as file:
            answers(MODEL, f"{REQUEST}\n" * count, flag, file.name, *flags)
            return file.read().decode()

    def test_a_long_trace_is_json_with_every_kernel(self):
        events = json.loads(self.saved("--trace", "--no-fusion", count=500))["traceEvents"]
        self.assertEqual(sum(event["name"] == "AddV2" for event in events), 500)

    def test_metrics_count_the_model_and_the_queue_before_it(self):
        text = self.saved("--metrics", "--batch-requests", count=3)
        self.assertIn(f'tfrt_requests_total{{model="{MODEL}"}} 3\n', text)
        self.assertRegex(text, r'tfrt_batch_requests_total\{model="serving_default",.*\} 3\n')

    def test_a_profile_shares_the_time_among_ops(self):
        flags = ["--seconds=0.01", "--json", "--profile", "--no-fusion"]
        shares = dict(
            re.findall(r"(\w+) +([\d.]+)%", call("bench", MODEL, *flags, given=REQUEST)[2])
        )
        self.assertEqual(set(shares), {"AddV2", "Mul"})
        self.assertAlmostEqual(sum(map(float, shares.values())), 100, delta=0.2)


class Ops(unittest.TestCase):
    def test_each_op_is_listed_once_with_its_dtypes(self):
        lines = [line.split() for line in call("ops")[1].splitlines()]
        names = [line[0] for line in lines]
        self.assertEqual(names, sorted(set(names)))
        self.assertIn(["StringJoin", "any"], lines)
        self.assertIn("StringToNumber float32 float64 int32 int64 uint32 uint64".split(), lines)
