"""The forms of requests and answers, and files as people save them."""

import json
import subprocess
import unittest

from harness import TOOL, answers, call

MODEL = "signatures.mlir"
REQUEST = {"inputs": {"a": [[1, 2]], "b": [[3, 4]]}}
ANSWER = {"outputs": {"product": [[3, 8]], "sum": [[4, 6]]}}
LINE = json.dumps(REQUEST)


class Forms(unittest.TestCase):
    def test_rows_are_answered_with_rows(self):
        rows = [{"a": [1, 2], "b": [3, 4]}, {"b": [1, 1], "a": [0, 0]}]
        expected = [{"product": [3, 8], "sum": [4, 6]}, {"product": [0, 0], "sum": [1, 1]}]
        self.assertEqual(answers(MODEL, [{"instances": rows}]), [{"predictions": expected}])

    def test_a_sole_input_needs_no_name(self):
        got = answers(MODEL, [{"instances": ["1", "2"]}, {"inputs": ["5"]}], "--signature=parse")
        self.assertEqual(got, [{"predictions": [1, 2]}, {"outputs": {"number": [5]}}])

    def test_args_are_answered_with_results(self):
        got = answers("functions.mlir", [{"signature_name": "subtract", "args": [5, 7]}])
        self.assertEqual(got, [{"results": [-2]}])

    def test_inputs_may_be_flags(self):
        status, out, _ = call("run", MODEL, "--input", "a=[[1, 2]]", "--input=b=[[3,4]]")
        self.assertEqual((status, json.loads(out)), (0, ANSWER))
        _, out, _ = call("run", MODEL, "--signature", "parse", "--input", "text=2.5")
        self.assertEqual(json.loads(out), {"outputs": {"number": [2.5]}})

    def test_the_last_value_for_an_input_wins(self):
        flags = ["--input=int32=1", "--input=int32=2", "--fetch=int32"]
        self.assertEqual(answers("echo.pbtxt", "", *flags), [{"outputs": {"int32": 2}}])

    def test_a_tensor_cannot_be_fed_under_two_names(self):
        (got,) = answers("echo.pbtxt", [{"inputs": {"int32": 1, "int32:0": 2}, "fetch": "int32"}])
        self.assertIn("fed more than once", got["error"])

    def test_other_keys_are_ignored(self):
        self.assertEqual(answers(MODEL, [REQUEST | {"id": 7, "target": 1}]), [ANSWER])

    def test_a_bad_request_is_explained_and_the_run_goes_on(self):
        for line, message in (
            ('{"signature_name": "nope", "inputs": {}}', "serving_default"),
            ('{"inputs": {"c": 1}}', "'c'"),
            ('{"inputs": {"a": 1}}', "missing input: b"),
            ('{"inputs": [1]}', "name each: a, b"),
            ('{"input": {}}', 'no "inputs" or "instances"'),
            ('{"inputs": {"a": 1, "a": 2}}', "same key twice"),
            ('{"inputs": {}, "instances": []}', "only one of"),
            ('{"instances": []}', "at least one"),
            ('{"instances": [{"a": 1, "b": 1}, {"a": 1}]}', "instance 1 lacks 'b'"),
            ('{"inputs": {"a": "x", "b": 1}}', "input 'a': expected a number"),
            ('{"inputs": {"a": [1, 2 3], "b": 1}}', "column 24"),
            ('{"inputs": {"a": [1, 2,], "b": 1}}', "comma stands before the bracket at column 24"),
            ('{"inputs": {"a": 1, "b": 1},}', "comma stands before the bracket"),
            ('{"signature": "negate", "inputs": [1]}', 'write "signature_name"'),
            ('{"fetches": ["y"], "inputs": {"a": 1, "b": 1}}', 'write "fetch"'),
            (f"[{LINE}, {LINE}]", "no list around them"),
            ("{'inputs': {}}", "double quotes"),
            ('{"inputs": {"a', "no closing quote"),
            ('{"inputs": {"a": [[1, 2],', "ends too soon"),
            ("[1]", "a request is an object"),
            ("hello [", "not valid JSON"),
        ):
            with self.subTest(line):
                first, bad, last = answers(MODEL, f"{LINE}\n{line}\n{LINE}\n")
                self.assertEqual((first, bad["code"], last), (ANSWER, "INVALID_ARGUMENT", ANSWER))
                self.assertIn("line 2", bad["error"])
                self.assertIn(message, bad["error"])


class Files(unittest.TestCase):
    def test_layout_does_not_matter(self):
        pretty = json.dumps(REQUEST, indent=2)
        for text in (
            f"\ufeff{LINE}\r\n\r\n \t\r\n{LINE}",
            f"{pretty}\n{pretty}\n".replace("\n", "\r\n"),
            f"{pretty}{LINE}\n\n",
            json.dumps(REQUEST, indent=0) * 2,
            LINE.replace(" ", " " * 30000) + "\n" + LINE,
        ):
            self.assertEqual(answers(MODEL, text), [ANSWER, ANSWER])

    def test_other_encodings_are_named(self):
        status, _, err = call("run", MODEL, given=LINE.encode("utf-16"))
        self.assertEqual(status, 2)
        self.assertIn("UTF-16", err)
        self.assertIn(
            "not UTF-8", answers(MODEL, '{"inputs": "café"}'.encode("cp1252"))[0]["error"]
        )


class InFlight(unittest.TestCase):
    def test_each_answer_comes_before_the_next_request(self):
        for flags in ([], ["--concurrency", "4"], ["--concurrency", "4", "--threads", "0"]):
            command = [TOOL, "run", MODEL, *flags]
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            ) as tool:
                for _ in range(3):
                    print(LINE, file=tool.stdin, flush=True)
                    self.assertEqual(json.loads(tool.stdout.readline()), ANSWER)

    def test_requests_are_in_flight_together_however_few_the_threads(self):
        requests = [{"args": [[value]]} for value in (1, 2, 3, 10, 20, 30)]
        for threads in ("0", "1"):
            got = answers("batched.mlir", requests, "--concurrency", "3", "--threads", threads)
            self.assertEqual(got, [{"results": [[6]]}] * 3 + [{"results": [[60]]}] * 3)

    def test_answers_keep_their_order_behind_a_slow_request(self):
        requests = [{"signature_name": "count_down", "args": [200000]}]
        requests += [{"signature_name": "subtract", "args": [i, 0]} for i in range(1, 50)]
        got = answers("functions.mlir", requests, "--concurrency", "4")
        self.assertEqual(got, [{"results": [i]} for i in range(50)])

    def test_a_timeout_ends_an_endless_request(self):
        (got,) = answers(
            "functions.mlir", [{"args": [-1]}], "--signature=count_down", "--timeout=0.02"
        )
        self.assertEqual(got["code"], "DEADLINE_EXCEEDED")
