"""Writes the models in this folder. Run it with a Python that has TensorFlow 2.19 and Keras 3.

Name the models to write, or none for all. Each function's docstring says what its model computes.
"""

import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

tf = importlib.import_module("tensorflow")
v1 = tf.compat.v1

HERE = Path(__file__).resolve().parent
MODELS: dict[str, Callable[[Path], None]] = {}


def model(write: Callable[[Path], None]) -> Callable[[Path], None]:
    MODELS[write.__name__] = write
    return write


def signature(function: Callable[..., Any], **inputs: Any) -> Any:
    specs = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()]
    return tf.function(function, input_signature=specs, autograph=False)


def save(root: Any, path: Path, **signatures: Any) -> None:
    tf.saved_model.save(root, str(path), signatures)
    (path / "fingerprint.pb").unlink()


@model
def half_plus_two(path: Path) -> None:
    """y = x / 2 + 2, for a float32 vector x. Both numbers are variables."""
    root = tf.Module()
    root.a, root.b = tf.Variable(0.5, name="a"), tf.Variable(2.0, name="b")
    serve = signature(lambda x: {"y": root.a * x + root.b}, x=([None], tf.float32))
    save(root, path, serving_default=serve)


@model
def mlp(path: Path) -> None:
    """y = relu(x @ w1 + b1) @ w2 + b2, from [n, 4] to [n, 2]; [1, 2, 3, 4] gives [7.5, -1.5].

    The signature add_to_bias adds the vector `delta` to b2, and returns the sum as `bias`. No
    signature uses the variable `unused`.
    """
    root = tf.Module()
    root.w1 = tf.Variable([[1.0, 0, -1], [0, 1, 0], [1, 0, 0], [0, -1, 1]], name="w1")
    root.b1 = tf.Variable([0.0, 1, 0], name="b1")
    root.w2 = tf.Variable([[1.0, -1], [2, 2], [1, 1]], name="w2")
    root.b2 = tf.Variable([0.5, -0.5], name="b2")
    root.unused = tf.Variable(tf.ones([64]), name="unused")

    def serve(x: Any) -> Any:
        hidden = tf.nn.relu(tf.nn.bias_add(x @ root.w1, root.b1))
        return {"y": tf.nn.bias_add(hidden @ root.w2, root.b2)}

    def add_to_bias(delta: Any) -> Any:
        return {"bias": root.b2.assign_add(delta)}

    save(
        root,
        path,
        serving_default=signature(serve, x=([None, 4], tf.float32)),
        add_to_bias=signature(add_to_bias, delta=([2], tf.float32)),
    )


@model
def loop(path: Path) -> None:
    """total = 0 + 1 + ... + (n - 1), for an int64 scalar n, in n iterations."""

    def serve(n: Any) -> Any:
        zero = tf.constant(0, tf.int64)
        _, total = tf.while_loop(
            lambda i, _: i < n, lambda i, sum_: (i + 1, sum_ + i), (zero, zero)
        )
        return {"total": total}

    save(tf.Module(), path, serving_default=signature(serve, n=([], tf.int64)))


@model
def vocabulary(path: Path) -> None:
    """ids = the line of each of `words` in the asset (red, green, blue), from 0; else -1."""
    Path("words.txt").write_text("red\ngreen\nblue\n")
    lines = tf.lookup.TextFileInitializer(
        "words.txt",
        tf.string,
        tf.lookup.TextFileIndex.WHOLE_LINE,
        tf.int64,
        tf.lookup.TextFileIndex.LINE_NUMBER,
    )
    root = tf.Module()
    root.table = tf.lookup.StaticHashTable(lines, -1)
    serve = signature(lambda words: {"ids": root.table.lookup(words)}, words=([None], tf.string))
    save(root, path, serving_default=serve)


@model
def batched(path: Path) -> None:
    """y = 2 x for x of [n, 2], in batches of up to 4 rows that wait at most 1 ms.

    `size` has, for each row, the size of its batch after padding to 2 or 4.
    """
    root = tf.Module()
    root.scale = tf.Variable(2.0, name="scale")

    def double(x: Any) -> Any:
        return x * root.scale, tf.fill(tf.shape(x)[:1], tf.shape(x)[0])

    run = tf.nondifferentiable_batch_function(
        num_batch_threads=1,
        max_batch_size=4,
        batch_timeout_micros=1000,
        allowed_batch_sizes=[2, 4],
        max_enqueued_batches=100,
        autograph=False,
    )(double)
    serve = signature(
        lambda x: dict(zip(["y", "size"], run(x), strict=True)), x=([None, 2], tf.float32)
    )
    save(root, path, serving_default=serve)


@model
def keras_captured(path: Path) -> None:
    """y = x @ [[2], [3]] + 1, from Keras 3, whose restore op misses the signature's variables."""
    keras = importlib.import_module("keras")
    network = keras.Sequential([keras.Input([2], name="x"), keras.layers.Dense(1)])
    network.set_weights([tf.constant([[2.0], [3.0]]).numpy(), tf.ones([1]).numpy()])
    tf.saved_model.save(network, str(path))
    (path / "fingerprint.pb").unlink()


@model
def tf1(path: Path) -> None:
    """A TF1 model with reference variables, under the tags "serve" and "serve,other".

    serving_default: y = x * scale + offset, where scale is 3, and the input `offset` has the
        default 1.
    count: adds 1 to a counter, which the init op sets to 10, and returns it as `count`.
    rows: `rows` = those rows at `ids` of [[0, 1], [2, 3], ... [8, 9]], which is in two partitions.
    sparse: the sparse tensor `y` is the sparse tensor `x` with its values doubled.
    """
    with tf.Graph().as_default(), v1.Session() as session:
        x, offset = (
            v1.placeholder(tf.float32, [None], "x"),
            v1.placeholder(tf.float32, [], "offset"),
        )
        scale = v1.Variable(3.0, name="scale", use_resource=False)
        counter = v1.Variable(0, name="counter", use_resource=False)
        table = v1.get_variable(
            "table",
            initializer=tf.reshape(tf.range(10.0), [5, 2]),
            partitioner=v1.fixed_size_partitioner(2),
            use_resource=False,
        )
        ids = v1.placeholder(tf.int32, [None], "ids")
        sparse = v1.sparse_placeholder(tf.float32, name="sparse")
        predict = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": predict({"x": x, "offset": offset}, {"y": x * scale + offset}),
            "count": v1.saved_model.build_signature_def(
                outputs={"count": v1.saved_model.build_tensor_info(v1.assign_add(counter, 1))}
            ),
            "rows": predict({"ids": ids}, {"rows": tf.gather(tf.convert_to_tensor(table), ids)}),
            "sparse": predict({"x": sparse}, {"y": sparse.with_values(sparse.values * 2)}),
        }
        signatures["serving_default"].defaults["offset"].CopyFrom(tf.make_tensor_proto(1.0))
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session, ["serve"], signatures, main_op=v1.assign(counter, 10).op
        )
        builder.add_meta_graph(["serve", "other"], {"only": signatures["serving_default"]})
        builder.save()


@model
def frozen(path: Path) -> None:
    """A GraphDef: product = x @ [[1, 2], [3, 4]], and y = relu(product - [0, 10])."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2], "x")
        product = tf.matmul(x, [[1.0, 2], [3, 4]], name="product")
        tf.nn.relu(product - [0.0, 10], name="y")
    path.with_suffix(".pb").write_bytes(graph.as_graph_def().SerializeToString())


@model
def frames(path: Path) -> None:
    """A GraphDef with TF1's control flow, for an int32 scalar n.

    collatz: the steps from n to 1, by a conditional in a loop.
    triangle: the sum of j for 0 <= j < i < n, by a loop in a loop.
    guarded: 2 to the power of n, by a loop in a conditional; -1 if n is negative.
    last_square: the first square above n, which only the loop's condition computes.
    """
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        n = v1.placeholder(tf.int32, [], "n")

        def step(value: Any, steps: Any) -> Any:
            is_even = tf.equal(value % 2, 0)
            return tf.cond(is_even, lambda: value // 2, lambda: 3 * value + 1), steps + 1

        tf.identity(tf.while_loop(lambda value, _: value > 1, step, (n, 0))[1], "collatz")

        def row(i: Any, total: Any) -> Any:
            inner = tf.while_loop(lambda j, _: j < i, lambda j, sum_: (j + 1, sum_ + j), (0, total))
            return i + 1, inner[1]

        tf.identity(tf.while_loop(lambda i, _: i < n, row, (0, 0))[1], "triangle")

        def power() -> Any:
            return tf.while_loop(lambda i, _: i < n, lambda i, p: (i + 1, p * 2), (0, 1))[1]

        tf.identity(tf.cond(n >= 0, power, lambda: tf.constant(-1)), "guarded")

        squares = []

        def is_small(i: Any, _: Any) -> Any:
            squares.append((i + 1) * (i + 1))
            return i * i <= n

        found = tf.while_loop(is_small, lambda i, _: (i + 1, squares[0] + 0), (0, 0))
        tf.identity(found[1], "last_square")
    v1.enable_control_flow_v2()
    path.with_suffix(".pb").write_bytes(graph.as_graph_def().SerializeToString())


@model
def checkpoint(path: Path) -> None:
    """A bare checkpoint in two shards. `grid` is 0 to 599 as [200, 3], saved in three slices."""
    grid = tf.reshape(tf.range(600), [200, 3])
    shards = {
        "first": [
            ("floats", "", tf.constant([1.5, -2.0])),
            ("flags", "", tf.constant([True, False])),
            ("words", "", tf.constant(["one", "", "x" * 200])),
            ("empty", "", tf.zeros([0, 3], tf.int64)),
            ("grid", "200 3 0,70:-", grid[:70]),
        ],
        "second": [
            ("grid", "200 3 70,130:0,1", grid[70:, :1]),
            ("grid", "200 3 70,130:1,2", grid[70:, 1:]),
            ("gap", "4 0,2", tf.constant([1, 2])),
        ],
    }
    for prefix, entries in shards.items():
        names, slices, tensors = map(list, zip(*entries, strict=True))
        tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=names, shape_and_slices=slices, tensors=tensors
        )
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=list(shards),
        destination_prefix=str(path / "weights"),
        delete_old_dirs=False,
    )


def main() -> None:
    # Files that a model records are named relative to a scratch folder, so no path gets into it.
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or MODELS:
            shutil.rmtree(HERE / name, ignore_errors=True)
            MODELS[name](HERE / name)


if __name__ == "__main__":
    main()
