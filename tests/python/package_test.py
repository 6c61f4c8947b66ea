"""Tests the installed package. tests/package/run installs it and runs this file."""

import asyncio
import gc
import os
import pickle
import sys
import threading
import tracemalloc
import unittest
from importlib import metadata, resources
from pathlib import Path

import numpy as np
import tfrt_fallback
from numpy.testing import assert_array_equal
from tfrt_fallback import Code, Error, Port, Runtime, load

HERE = Path(__file__).resolve().parent
DATA = HERE.parent / "data"
ENDLESS = 2**62


class Case(unittest.IsolatedAsyncioTestCase):
    def assert_fails(self, code, text, call, *arguments, **named):
        with self.assertRaisesRegex(Error, text) as caught:
            call(*arguments, **named)
        self.assertEqual(caught.exception.code, code)
        return caught.exception


class Calls(Case):
    def test_the_package_is_typed_and_knows_its_version(self):
        self.assertEqual(tfrt_fallback.__version__, metadata.version("tfrt-fallback"))
        self.assertTrue((resources.files(tfrt_fallback) / "py.typed").is_file())

    def test_every_way_to_give_numbers_has_the_same_answer(self):
        class OnlyDLPack:
            def __dlpack__(self, **options):
                return x.__dlpack__(**options)

            def __dlpack_device__(self):
                return x.__dlpack_device__()

        model = load(DATA / "half_plus_two")
        x = np.float32([1, 2, 5])
        misaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1)
        strided = np.repeat(x, 2)[::2]
        for given in (
            x,
            [1, 2, 5],
            np.float64(x),
            x.astype(">f4"),
            misaligned,
            strided,
            OnlyDLPack(),
        ):
            for answer in model(x=given), model(given), model.signature().run({"x": given}):
                assert_array_equal(answer["y"], np.float32([2.5, 3, 4.5]), strict=True)
        self.assertEqual(model(x=[])["y"].shape, (0,))

    def test_python_copies_neither_inputs_nor_outputs(self):
        model = load(DATA / "half_plus_two")
        x = np.ones(1 << 20, np.float32)
        x.flags.writeable = False
        references = sys.getrefcount(x)
        tracemalloc.start()
        y = model(x=x)["y"]
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        self.assertLess(peak, x.nbytes // 10)
        self.assertEqual(sys.getrefcount(x), references)
        self.assertFalse(y.flags.writeable)

    def test_the_runtime_holds_no_copy_of_an_input(self):
        x = np.ones(1 << 20, np.float32)
        model = load(DATA / "half_plus_two", runtime=Runtime(memory_limit=x.nbytes * 3 // 2))
        self.assertEqual(model(x=x)["y"][-1], 2.5)
        self.assert_fails(Code.RESOURCE_EXHAUSTED, "memory", model, x=np.tile(x, 2))

    def test_signatures_and_outputs_outlive_their_model(self):
        serve = load(DATA / "mlp", runtime=Runtime(threads=1)).signature()
        gc.collect()
        y = serve(x=[[1, 2, 3, 4]])["y"]
        del serve
        gc.collect()
        assert_array_equal(y, [[7.5, -1.5]])

    def test_signatures_describe_themselves_and_share_state(self):
        model = load(DATA / "mlp")
        self.assertEqual(model.signature().inputs, {"x": Port("float32", (None, 4))})
        model.signatures["add_to_bias"](delta=[1, 1])
        assert_array_equal(model(x=[[1, 2, 3, 4]])["y"], [[8.5, -0.5]])

    def test_strings(self):
        model = load(DATA / "vocabulary")
        words = ["blue", "grün", "red"]
        for given in words, np.array(words), np.char.encode(words, "utf-8"):
            assert_array_equal(model(words=given)["ids"], [2, -1, 0])
        echo = load(HERE / "echo.mlir").signature("strings")
        self.assertEqual(
            echo([["é", b"\xff\0"], ["", "a"]])["0"].tolist(),
            [["é".encode(), b"\xff\0"], [b"", b"a"]],
        )
        self.assertEqual(echo("one")["0"].item(), b"one")
        self.assert_fails(Code.INVALID_ARGUMENT, "input '0'.*int", echo, ["a", 1])

    def test_no_conversion_changes_a_value(self):
        model = load(HERE / "echo.mlir")
        echo, bools = model.signature("bytes"), model.signature("bools")
        assert_array_equal(echo([0, 255])["0"], np.uint8([0, 255]), strict=True)
        assert_array_equal(bools(True)["0"], np.array(True), strict=True)
        for given, text in ([256], "256"), ([-1], "-1"), ([1.5], "float64"), (["1"], "U1"):
            self.assert_fails(Code.INVALID_ARGUMENT, text, echo, given)
        self.assert_fails(Code.INVALID_ARGUMENT, "expected bool", bools, [2])

    def test_tags_defaults_and_subgraphs(self):
        model = load(DATA / "tf1", tags=["other", "serve"])
        assert_array_equal(model(x=[2])["y"], [7])
        part = load(HERE.parent / "tools" / "echo.pbtxt").compile(feeds="qint8", fetches="qint8")
        assert_array_equal(part([3])["qint8"], np.int8([3]), strict=True)

    def test_errors_name_their_cause(self):
        self.assert_fails(Code.NOT_FOUND, "nowhere", load, DATA / "nowhere")
        model = load(DATA / "mlp")
        self.assert_fails(Code.INVALID_ARGUMENT, "add_to_bias", model.signature, "other")
        self.assert_fails(Code.INVALID_ARGUMENT, "'x' is missing", model)
        self.assert_fails(Code.INVALID_ARGUMENT, "no input 'z'.*'x'", model, z=1)
        self.assert_fails(Code.INVALID_ARGUMENT, "twice", model, 1, x=1)
        self.assert_fails(Code.INVALID_ARGUMENT, "too many", model, 1, 2)
        self.assert_fails(Code.INVALID_ARGUMENT, "threads", Runtime, threads=-1)
        self.assert_fails(Code.INVALID_ARGUMENT, "max_nesting", Runtime, max_nesting=2**32)
        self.assert_fails(
            Code.INVALID_ARGUMENT, "max_rank", load, DATA / "mlp", runtime=Runtime(max_rank=1)
        )
        self.assert_fails(
            Code.RESOURCE_EXHAUSTED,
            "max_tensor_bytes",
            load,
            DATA / "mlp",
            runtime=Runtime(max_tensor_bytes=8),
        )
        error = self.assert_fails(Code.INVALID_ARGUMENT, "matmul", model, x=[[1, 2]])
        self.assertEqual(str(pickle.loads(pickle.dumps(error))), str(error))

    def test_a_request_times_out(self):
        run = load(DATA / "loop").signature().run
        for timeout in 0, 0.01:
            self.assert_fails(Code.DEADLINE_EXCEEDED, "", run, {"n": ENDLESS}, timeout=timeout)
        self.assertEqual(run({"n": 4}, timeout=float("inf"))["total"], 6)

    def test_a_request_releases_the_gil(self):
        # With so long an interval, a thread keeps the GIL until it gives it up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        serve, seen = load(DATA / "loop").signature(), threading.Event()
        calls = []

        def call_until_seen():
            while not seen.is_set() and len(calls) < 1000:
                calls.append(serve(n=100_000))

        thread = threading.Thread(target=call_until_seen)
        thread.start()
        seen.set()
        thread.join()
        self.assertLess(len(calls), 1000)

    def test_a_runtime_without_threads_survives_a_fork(self):
        model = load(DATA / "half_plus_two", runtime=Runtime(threads=0))
        child = os.fork()
        if child == 0:
            fresh = load(DATA / "half_plus_two")
            os._exit(int(model(x=[2])["y"][0] + fresh(x=[4])["y"][0]))
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 7)

    def test_a_runtime_with_threads_says_that_they_did_not(self):
        model = load(DATA / "batched")
        child = os.fork()
        if child == 0:
            try:
                model([[1, 2]])
            except Error as error:
                os._exit(error.code if "fork" in error.message else 1)
            os._exit(0)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        self.assertEqual(exit_code, Code.FAILED_PRECONDITION)


class Awaiting(Case):
    async def asyncSetUp(self):
        asyncio.get_running_loop().set_debug(False)

    async def test_many_requests_in_flight_get_their_own_answers(self):
        serve = load(DATA / "half_plus_two").signature()
        answers = await asyncio.gather(*(serve.run_async({"x": [2 * i]}) for i in range(3000)))
        self.assertEqual([answer["y"][0] for answer in answers], list(range(2, 3002)))

    async def test_the_loop_runs_meanwhile_and_cancels_a_request(self):
        serve = load(DATA / "loop", runtime=Runtime(threads=1)).signature()
        n = np.array(ENDLESS)
        references = sys.getrefcount(n)
        task = asyncio.create_task(serve.run_async({"n": n}))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        self.assertTrue(task.cancelled())
        del task
        gc.collect()
        self.assertEqual(sys.getrefcount(n), references)
        self.assertEqual((await serve.run_async({"n": 4}))["total"], 6)

    async def test_errors_are_raised(self):
        with self.assertRaisesRegex(Error, "DEADLINE_EXCEEDED"):
            await load(DATA / "loop").signature().run_async({"n": ENDLESS}, timeout=0.01)
        serve = load(DATA / "loop", runtime=Runtime(threads=0)).signature()
        with self.assertRaisesRegex(Error, "threads"):
            await serve.run_async({"n": 1})

    def test_a_closed_loop_leaves_no_descriptor(self):
        serve = load(DATA / "half_plus_two").signature()
        gc.collect()
        before = len(os.listdir("/proc/self/fd"))
        thread = threading.Thread(target=asyncio.run, args=[serve.run_async({"x": [1]})])
        thread.start()
        thread.join()
        gc.collect()
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)


if __name__ == "__main__":
    unittest.main()
