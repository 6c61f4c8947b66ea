"""Scores on a Ray cluster of two nodes, on loopback. tests/package/run runs this file."""

import os
import signal
import tempfile
import unittest
from pathlib import Path
from unittest import mock

# Ray reads these as it is imported. The first keeps every address on loopback.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import numpy as np
import psutil
import ray
from numpy.testing import assert_array_equal
from ray.cluster_utils import Cluster
from tfrt_fallback import Code, Error
from tfrt_fallback.ray import score

MODEL = Path(__file__).resolve().parent.parent / "data" / "half_plus_two"
ROWS = 100


def setUpModule():
    folder = unittest.enterModuleContext(
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)
    )
    os.environ["RAY_TMPDIR"] = folder
    cluster = Cluster()
    unittest.addModuleCleanup(cluster.shutdown)
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    node["include_log_monitor"] = False
    # Even with the dashboard and usage statistics off, Ray's API server would ask the clouds'
    # metadata addresses where it runs. Nothing here needs that server.
    with mock.patch("ray._private.node.Node.start_api_server"):
        cluster.add_node(**node, include_dashboard=False, no_monitor=True)
    cluster.add_node(**node)
    ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
    unittest.addModuleCleanup(ray.shutdown)


def batches(count, taken=None):
    for index in range(count):
        if taken is not None:
            taken.append(index)
        yield {"x": np.arange(index * ROWS, (index + 1) * ROWS, dtype=np.float32)}


def scorers():
    """The actors' processes, which descend from this one."""
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            if "".join(process.cmdline()).startswith("ray::_Scorer"):
                found.append(process)
        except psutil.NoSuchProcess:
            continue
    return found


class Scoring(unittest.TestCase):
    def test_every_row_is_answered_once_though_workers_are_killed(self):
        taken, answers, killed = [], [], set()
        for answer in score(MODEL, batches(60, taken), actors=2):
            self.assertLessEqual(len(taken) - len(answers), 4)
            answers.append(answer["y"])
            if len(answers) in (10, 30):
                workers = scorers()
                self.assertEqual(len({worker.ppid() for worker in workers}), 2, "one on each node")
                victim = max(workers, key=lambda worker: worker.pid)
                victim.send_signal(signal.SIGKILL)
                killed.add(victim.pid)
        self.assertEqual(len(killed), 2)
        assert_array_equal(np.concatenate(answers), np.arange(60 * ROWS) / 2 + 2)

    def test_errors_reach_the_caller(self):
        with self.assertRaisesRegex(Error, "batch 2: .*'z'") as caught:
            list(score(MODEL, [*batches(2), {"z": [1]}], actors=1))
        self.assertEqual(caught.exception.code, Code.INVALID_ARGUMENT)
        with self.assertRaisesRegex(Error, "nowhere"):
            list(score(MODEL / "nowhere", batches(1), actors=1))

    def test_actors_that_cannot_be_placed_are_refused(self):
        with self.assertRaisesRegex(Error, "CPUs for 2 actors"):
            list(score(MODEL, batches(1), actors=3))


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # Ray leaves files open.
