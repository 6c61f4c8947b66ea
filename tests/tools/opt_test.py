"""The `opt` command, and that what it emits gives the same answers."""

import json
import re
import tempfile
import unittest
from pathlib import Path

from harness import answers, call

DATA = Path("../data")
MAP_FN = "../../bench/map_fn.mlir"
DIALECTS = ("tf", "tfrt", "mlrt")
PASSES = re.findall(
    r'^TFRT_PASS\(\w+, "(.*)"', Path("../../src/compiler/passes.def").read_text(), re.MULTILINE
)

UNKNOWN_OP = """func.func @f(%x: i32) -> i32 {
  %0 = "my.op"(%x) {b = #my.attr<1>, a} : (i32) -> i32
  return %0 : i32
}
"""
TWO_PRODUCTS = """!F = tensor<*xf32>
func.func @main(%x: !F, %y: !F) -> !F {
  %0 = "tf.MatMul"(%x, %x) : (!F, !F) -> !F
  %1 = "tf.MatMul"(%y, %y) : (!F, !F) -> !F
  %2 = "tf.Sub"(%0, %1) : (!F, !F) -> !F
  return %2 : !F
}
"""


class Case(unittest.TestCase):
    def write(self, text, name="model.mlir"):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, name)
        path.write_text(text)
        return str(path)

    def opt(self, model, *flags):
        status, out, err = call("opt", model, *flags)
        self.assertEqual(status, 0, err)
        return out


class Printing(Case):
    def test_it_needs_no_kernels_and_changes_nothing_the_second_time(self):
        printed = self.opt(self.write(UNKNOWN_OP))
        self.assertIn('"my.op"(%arg0) {a, b = #my.attr<1>}', printed)
        self.assertEqual(self.opt(self.write(printed)), printed)

    def test_it_prints_every_format(self):
        for model in ("half_plus_two", "tf1", "frozen.pb", "frames.pb"):
            printed = self.opt(DATA / model)
            self.assertIn("func.func", printed)
            self.assertEqual(self.opt(self.write(printed)), printed)

    def test_a_part_that_fails_spares_the_others_and_has_the_line_of_the_file(self):
        path = self.write("// -----\n".join([UNKNOWN_OP, "func.func @g( {\n", UNKNOWN_OP]))
        status, out, err = call("opt", path, "--split-input-file")
        self.assertEqual((status, out.count('"my.op"'), out.count("// -----")), (2, 2, 1))
        self.assertIn("model.mlir:6:", err)

    def test_a_wrong_name_is_answered_with_the_right_ones(self):
        for flags, hint in ((["--passes", "prune,lift"], "hoist"), (["--emit", "xla"], "mlrt")):
            status, out, err = call("opt", MAP_FN, *flags)
            self.assertEqual((status, out), (2, ""))
            self.assertIn(hint, err)


class Passes(Case):
    def test_the_manual_has_every_pass(self):
        manual = Path("../../docs/passes.md").read_text(encoding="utf-8")
        self.assertEqual(
            set(re.findall(r"^\| `([a-z][a-z-]+)` \|", manual, re.MULTILINE)), set(PASSES)
        )

    def test_each_runs_alone_and_keeps_the_answers(self):
        request = [
            {"signature_name": "mapped", "args": [[[[0, 1], [0, 0]], [[99, 0], [0, 99]]], 1]}
        ]
        expected = answers(MAP_FN, request)
        self.assertEqual(expected, [{"results": [[[[0, 0], [0, 0]], [[1, 0], [0, 1]]]]}])
        for name in dict.fromkeys(PASSES):
            with self.subTest(name):
                path = self.write(self.opt(MAP_FN, "--passes", name))
                self.assertEqual(answers(path, request), expected)

    def test_they_run_in_the_order_given(self):
        self.assertIn("@map(", self.opt(MAP_FN, "--passes", "inline,raise-tf"))
        self.assertNotIn("@map(", self.opt(MAP_FN, "--passes", "raise-tf,inline"))

    def test_independent_products_are_marked_with_different_streams(self):
        printed = self.opt(self.write(TWO_PRODUCTS), "--passes", "mark-streams")
        self.assertEqual(re.findall(r"MatMul.*tfrt.stream = (\d)", printed), ["0", "1"])

    def test_a_variable_that_a_signature_changes_is_marked(self):
        printed = self.opt(DATA / "mlp", "--passes", "mark-resources")
        marks = dict(re.findall(r'shared_name = "(.*?)".*is_potentially_written = (\w+)', printed))
        self.assertEqual(list(marks.values()).count("true"), 1)
        self.assertIn("false", marks.values())


class Emitting(Case):
    def assert_same_answers(self, model, requests, *flags):
        """Returns the text in each dialect."""
        expected = answers(model, requests, "--typed", "--no-fusion", *flags)
        self.assertFalse([line for line in expected if "error" in line])
        texts = {dialect: self.opt(model, "--emit", dialect) for dialect in DIALECTS}
        for dialect, text in texts.items():
            with self.subTest(model=model, dialect=dialect):
                path = self.write(text)
                self.assertEqual(
                    answers(path, requests, "--typed", "--no-fusion", *flags), expected
                )
                self.assertEqual(self.opt(path), text)
        return texts

    def test_saved_models_need_no_other_file(self):
        for name in ("half_plus_two", "mlp", "loop", "batched", "keras_captured", "tf1"):
            samples = re.findall(r"\{\".*\}", call("show", DATA / name)[1])
            self.assertTrue(samples)
            # Twice, so that what one request writes shows in another.
            texts = self.assert_same_answers(
                DATA / name, [json.loads(each) for each in samples] * 2
            )
            self.assertNotIn("RestoreV2", "".join(texts.values()))

    def test_each_dialect_has_its_own_ops(self):
        request = {"signature_name": "main", "args": [[[2]], [[3]]]}
        texts = self.assert_same_answers(self.write(TWO_PRODUCTS), [request])
        self.assertIn('"tf.MatMul"(%arg0, %arg0)', texts["tf"])
        for word in (
            "!tfrt.chain",
            "tfrt_fallback_async.createop",
            "tfrt_fallback_async.executeop",
        ):
            self.assertIn(word, texts["tfrt"])
        for word in ("tf_mlrt.executeop", "mlrt.async", "@main_stream_1", "tf_mlrt.promise"):
            self.assertIn(word, texts["mlrt"])

    def test_map_fn_survives(self):
        rows = [
            [[(i + j * k) % 7 / 9 - 0.3 for k in range(40)] for j in range(40)] for i in range(12)
        ]
        requests = [{"signature_name": "mapped", "args": [rows, 30]}] * 3
        texts = self.assert_same_answers(MAP_FN, requests, "--threads", "2")
        for text in texts.values():
            self.assertEqual(text.count("tf_mlrt.map_fn"), 1)
        self.assertIn("tf_mlrt.await %arg0", texts["mlrt"])

    def test_what_was_emitted_can_be_emitted_again(self):
        request = {"signature_name": "mapped", "args": [[[[0.5]], [[2]]], 2]}
        for dialect in DIALECTS:
            self.assert_same_answers(self.write(self.opt(MAP_FN, "--emit", dialect)), [request])

    def test_a_graph_becomes_one_function(self):
        """Its results are the nodes that no other uses, apart from those in loops and branches."""
        for dialect in DIALECTS:
            path = self.write(self.opt(DATA / "frames.pb", "--emit", dialect))
            outputs = answers(path, [{"inputs": {"n:0": 6}}])[0]["outputs"]
            names = ("collatz:0", "triangle:0", "guarded:0", "last_square:0")
            self.assertEqual([outputs[name] for name in names], [8, 20, 64, 9])
