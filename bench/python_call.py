"""Times a call from Python, against TensorFlow's own loaded signature in the same process.

usage: python_call.py MODEL
Needs both packages, and a SavedModel whose default signature has numeric inputs.
"""

import importlib
import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np
import tfrt_fallback

ROUNDS = 9


def median_microseconds(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The calls take turns, so that a busy moment weighs on all of them."""
    timers = {name: timeit.Timer(call) for name, call in calls.items()}
    counts = {name: max(timer.autorange()[0] // 4, 1) for name, timer in timers.items()}
    rounds = [
        {name: timer.timeit(counts[name]) / counts[name] for name, timer in timers.items()}
        for _ in range(ROUNDS)
    ]
    return {name: statistics.median(each[name] for each in rounds) * 1e6 for name in calls}


def main(path: str) -> None:
    tf = importlib.import_module("tensorflow")
    their_model = tf.saved_model.load(path)
    theirs = their_model.signatures["serving_default"]
    ours = tfrt_fallback.load(path).signature()

    random = np.random.default_rng(0)
    arrays = {
        name: np.asarray(random.random([size or 1 for size in port.shape or ()]), port.dtype)
        for name, port in ours.inputs.items()
    }
    tensors = {name: tf.constant(array) for name, array in arrays.items()}
    expected = theirs(**tensors)
    for name, array in ours(**arrays).items():
        np.testing.assert_allclose(array, expected[name].numpy(), rtol=1e-3, atol=1e-4)

    times = median_microseconds(
        {
            "tfrt_fallback, arrays": lambda: ours(**arrays),
            "TensorFlow, arrays": lambda: {k: v.numpy() for k, v in theirs(**arrays).items()},
            "TensorFlow, its own tensors": lambda: theirs(**tensors),
        }
    )
    for name, time in times.items():
        print(f"{name:28} {time:9.2f} us  {time / times['tfrt_fallback, arrays']:6.1f} x")


if __name__ == "__main__":
    main(*sys.argv[1:])
