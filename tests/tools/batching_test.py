"""The flags that batch requests, and the report on batch queues."""

import json
import unittest

from harness import call


def lines(requests):
    return "".join(json.dumps(request) + "\n" for request in requests)


class Batching(unittest.TestCase):
    def test_requests_to_a_signature_are_batched_and_counted(self):
        flags = ["--signature=negate", "--concurrency=3", "--batch-rows=3", "--batch-wait=1000"]
        given = lines({"instances": [[value] * 100]} for value in range(1, 7))
        status, out, err = call("run", "signatures.mlir", *flags, "--batch-counters", given=given)
        self.assertEqual(status, 0, err)
        got = [json.loads(line) for line in out.splitlines()]
        self.assertEqual(got, [{"predictions": [[-value] * 100]} for value in range(1, 7)])
        self.assertRegex(err, r"signature 'negate': 6 requests, .* 2 batches, of 3\.0 rows")

    def test_the_models_own_queues_are_counted(self):
        given = lines([{"args": [[1]]}] * 3)
        _, _, err = call("run", "batched.mlir", "--concurrency=3", "--batch-counters", given=given)
        self.assertRegex(err, r"BatchFunction '.*': 3 requests, .* 1 batches")

    def test_a_signature_without_rows_is_refused(self):
        given = lines([{"signature_name": "subtract", "args": [5, 7]}])
        status, out, _ = call("run", "functions.mlir", "--batch-requests", given=given)
        self.assertEqual(status, 1)
        self.assertIn("no input with rows", out)
