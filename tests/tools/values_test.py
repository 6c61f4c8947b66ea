"""Values of every dtype, from JSON and from .npy files, and back to JSON."""

import json
import math
import random
import struct
import tempfile
import unittest

from harness import answers, call


def echo(dtype, text, *flags):
    request = f'{{"inputs": {{"{dtype}:0": {text}}}, "fetch": ["{dtype}:0"]}}'
    (answer,) = answers("echo.pbtxt", request, *flags)
    return answer.get("error") or answer["outputs"][f"{dtype}:0"]


class Json(unittest.TestCase):
    def test_integers_are_exact_up_to_their_limits(self):
        for bits in (8, 16, 32, 64):
            half = 2 ** (bits - 1)
            for dtype, low, high in (
                (f"int{bits}", -half, half - 1),
                (f"uint{bits}", 0, 2 * half - 1),
            ):
                self.assertEqual(echo(dtype, [low, high]), [low, high])
                self.assertIn(f"cannot hold {low - 1}", echo(dtype, low - 1))
                self.assertIn(f"cannot hold {high + 1}", echo(dtype, high + 1))
        self.assertEqual(echo("qint8", "[3.0, -1e2]"), [3, -100])
        self.assertIn("cannot hold 1.5", echo("int32", 1.5))
        self.assertIn("cannot hold", echo("int64", "9007199254740993.0"))

    def test_floats_read_back_equal(self):
        generator = random.Random(1)
        for dtype, code in (("float16", "e"), ("float32", "f"), ("float64", "d")):
            data = generator.randbytes(1000 * struct.calcsize(code))
            values = [v for (v,) in struct.iter_unpack(code, data) if math.isfinite(v)]
            form = f"{len(values)}{code}"
            self.assertEqual(struct.pack(form, *echo(dtype, values)), struct.pack(form, *values))

    def test_decimals_are_rounded_correctly(self):
        generator = random.Random(2)
        texts = [f"{generator.uniform(-999, 999):.{i % 18}f}" for i in range(1000)] + [
            "1" + "0" * 30
        ]
        self.assertEqual(echo("float64", f"[{','.join(texts)}]"), [float(text) for text in texts])
        self.assertEqual(
            echo("float16", [2049, 2051, 65519, 65520]), [2048, 2052, 65504, "Infinity"]
        )
        self.assertEqual(echo("bfloat16", [257, 259, -1.5]), [256, 260, -1.5])

    def test_floats_are_short_and_may_be_special(self):
        got = echo("float32", '[0.1, -0, NaN, "NaN", -Infinity, "Infinity", 4]')
        self.assertEqual(json.dumps(got), '[0.1, -0.0, "NaN", "NaN", "-Infinity", "Infinity", 4.0]')

    def test_strings_stay_text_and_bytes_become_base64(self):
        values = ['a"\\\n\0[1]', "é😀", {"b64": "/wA="}, ""]
        self.assertEqual(echo("string", json.dumps(values)), values)
        self.assertEqual(echo("string", '{"b64": "YQ"}'), "a")
        self.assertIn("not base64", echo("string", '{"b64": "a!"}'))

    def test_bools_and_complex_numbers(self):
        self.assertEqual(echo("bool", "[[true], [false]]"), [[True], [False]])
        self.assertIn("true or false", echo("bool", "[1]"))
        typed = {"dtype": "complex64", "shape": [1], "values": [[1.5, "NaN"]]}
        self.assertEqual(echo("complex64", '[[1.5, "NaN"]]', "--typed"), typed)
        self.assertEqual(echo("complex64", json.dumps(typed), "--typed"), typed)
        self.assertIn("[real, imaginary]", echo("complex128", "[1, 2, 3]"))

    def test_shapes(self):
        self.assertEqual(echo("int32", "[[], []]", "--typed")["shape"], [2, 0])
        self.assertEqual(echo("int32", '{"shape": [2, 1], "fill": 7}'), [[7], [7]])
        self.assertEqual(echo("int32", '{"shape": [2, 1], "values": [7, 8]}'), [[7], [8]])
        self.assertEqual(echo("string", '{"shape": [2], "fill": "ab"}'), ["ab", "ab"])
        self.assertEqual(echo("int32", '{"shape": [9000000000, 0], "fill": 0}')["values"], [])
        for text, message in (
            ("[[1, 2], [3]]", "item 1: expected a list of 2, but found one of 1"),
            ("[[1], 2]", "but found a number"),
            ("[1, null]", "but found null"),
            ('{"dtype": "int32", "shape": [3], "values": [1]}', "expected a list of 3"),
            ('{"dtype": "int", "shape": [], "values": [1]}', "unknown dtype 'int'"),
            ('{"dtype": "int32", "dims": [1, 1], "values": [1]}', 'but no "dims"'),
            ('{"shape": [1, 1], "values": [[1]]}', "which is flat"),
            ('{"shape": [-1], "fill": 0}', "must hold sizes"),
            ('{"shape": [100000, 100000], "fill": 0}', "over 4 GiB"),
            ("[" * 100000 + "]" * 100000, "nested too deeply"),
        ):
            self.assertIn(message, echo("int32", text))


def echo_npy(dtype, descr, shape, data, fortran=False):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        file.write(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data)
        file.flush()
        _, out, err = call("run", "echo.pbtxt", "--input", f"{dtype}={file.name}", "--fetch", dtype)
    return err or json.loads(out)["outputs"][dtype]


class Npy(unittest.TestCase):
    def test_numbers_are_converted_from_any_order(self):
        self.assertEqual(echo_npy("float32", "<f8", (2,), struct.pack("<2d", 0.5, 2)), [0.5, 2])
        self.assertEqual(echo_npy("int64", ">i2", (), struct.pack(">h", -300)), -300)
        self.assertEqual(echo_npy("complex128", "<c8", (1,), struct.pack("<2f", 1, 2)), [[1, 2]])
        self.assertEqual(echo_npy("bool", "|b1", (2,), b"\1\0"), [True, False])
        self.assertEqual(
            echo_npy("uint8", "|u1", (2, 3), bytes(range(6)), True), [[0, 2, 4], [1, 3, 5]]
        )

    def test_strings(self):
        self.assertEqual(echo_npy("string", "<U2", (2,), "é\0ab".encode("utf-32-le")), ["é", "ab"])
        self.assertEqual(echo_npy("string", "|S2", (1,), b"a\0"), ["a"])

    def test_faults_are_named(self):
        self.assertIn("needs 8 bytes", echo_npy("float32", "<f4", (2,), b"1234"))
        self.assertIn("cannot hold its element 1", echo_npy("int8", "|u1", (2,), b"\1\xff"))
        self.assertIn("(|O) are no plain", echo_npy("string", "|O", (1,), b"pickle"))
        self.assertIn("([('a', '<f4')]) are no", echo_npy("float32", [("a", "<f4")], (), b"1234"))
        self.assertIn(
            "holds uint8, but the input takes string", echo_npy("string", "|u1", (), b"1")
        )
