"""Writes small graphs to graphs/, as binary and as text. Run it with TensorFlow 2.19."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

tf = importlib.import_module("tensorflow")
text_format = importlib.import_module("google.protobuf.text_format")
saved_model_pb2 = importlib.import_module("tensorflow.core.protobuf.saved_model_pb2")
v1, raw = tf.compat.v1, tf.raw_ops

GRAPHS = Path(__file__).resolve().parent / "graphs"


def floats(*shape: int) -> Any:
    return v1.placeholder(tf.float32, shape, "x")


def switch() -> None:
    n = v1.placeholder(tf.int32, [], "n")
    tf.cond(n > 0, lambda: tf.cond(n > 1, lambda: n * n, lambda: -n), lambda: n)


def frames() -> None:
    tf.map_fn(tf.square, floats(2))


def functions() -> None:
    n = v1.placeholder(tf.int32, [], "n")
    double = tf.function(lambda i: i + i, autograph=False)
    tf.while_loop(
        lambda i: i < 5, lambda i: [tf.cond(i > 1, lambda: double(i), lambda: i + n)], [n]
    )


def lists() -> None:
    tf.map_fn(tf.square, floats(2))


def state() -> None:
    reference = raw.VariableV2(shape=[2], dtype=tf.float32)
    reference = raw.AssignAdd(ref=raw.Assign(ref=reference, value=floats(2)), value=[1.0, 2.0])
    handle = raw.VarHandleOp(shape=[2], dtype=tf.float32, shared_name="v")
    table = raw.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name="t")
    values = tf.constant([0, 1], tf.int64)
    writes = [
        raw.AssignVariableOp(resource=handle, value=reference),
        raw.LookupTableImportV2(table_handle=table, keys=["red", "a"], values=values),
    ]
    words = tf.strings.lower(v1.placeholder(tf.string, [2], "words"))
    with tf.control_dependencies(writes):
        ids = raw.LookupTableFindV2(
            table_handle=table, keys=words, default_value=tf.constant(0, tf.int64)
        )
        raw.ResourceGather(resource=handle, indices=ids, dtype=tf.float32)


def batch() -> None:
    tf.nondifferentiable_batch_function(1, 4, 10, [2, 4], autograph=False)(tf.square)(floats(1, 2))


def constants() -> None:
    dtypes = [tf.half, tf.double, tf.int8, tf.uint32, tf.uint64, tf.int64, tf.complex64]
    values = [tf.constant(3, dtype, [2]) for dtype in dtypes]
    tf.identity_n([*values, tf.constant([[1.5, 2]]), tf.constant(True), tf.constant(["a\n", "é"])])


def convolutions() -> None:
    three = tf.constant(0.5, shape=[3])
    y = tf.nn.conv2d(floats(1, 6, 6, 2), tf.constant(0.5, shape=[3, 3, 2, 3]), 1, "SAME")
    y = tf.nn.relu6(tf.nn.bias_add(y, three))
    y = tf.nn.depthwise_conv2d(y, tf.constant(0.5, shape=[3, 3, 3, 1]), [1, 1, 1, 1], "SAME")
    y = v1.nn.fused_batch_norm(y, three, three, three, three, is_training=False)[0]
    y = tf.reduce_mean(tf.nn.max_pool2d(y, 2, 2, "VALID"), [1, 2])
    tf.nn.softmax(tf.tanh(y @ tf.constant(0.5, shape=[3, 2])))


def attention() -> None:
    x = floats(1, 2, 3, 4)
    y = tf.nn.softmax(tf.matmul(x, x, transpose_b=True) * 0.5) @ x
    mean, variance = tf.nn.moments(y, [3], keepdims=True)
    four = tf.constant(0.5, shape=[4])
    y = tf.nn.batch_normalization(y, mean, variance, four, four, 1e-3)
    tf.nn.gelu(tf.einsum("abcd,de->abce", y, tf.constant(0.5, shape=[4, 2])))


def signature() -> None:
    tf.identity(tf.tensordot(floats(1, 2, 2), tf.constant(0.5, shape=[2, 2]), 1)[:, 1], "y")


def build(describe: Callable[[], None]) -> Any:
    """The graph, without the attributes that change nothing."""
    uses_frames = describe in (switch, frames)
    (v1.disable_control_flow_v2 if uses_frames else v1.enable_control_flow_v2)()
    with tf.Graph().as_default():
        describe()
        graph = v1.train.export_meta_graph(strip_default_attrs=True).graph_def
    nodes = list(graph.node)
    for function in graph.library.function:
        function.ClearField("arg_attr")
        function.ClearField("attr")
        nodes += function.node_def
    for node in nodes:
        node.ClearField("experimental_type")
        for name in [name for name in node.attr if name.startswith("_")]:
            del node.attr[name]
    return graph


def as_saved_model(graph: Any) -> Any:
    model = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = model.meta_graphs.add(graph_def=graph)
    meta.meta_info_def.tags.append("serve")
    ports = meta.signature_def["serving_default"]
    shape = tf.TensorShape([1, 2, 2]).as_proto()
    ports.inputs["x"].CopyFrom(v1.TensorInfo(name="x:0", dtype="DT_FLOAT", tensor_shape=shape))
    ports.outputs["y"].CopyFrom(v1.TensorInfo(name="y:0", dtype="DT_FLOAT"))
    return model


def write(name: str, message: Any) -> None:
    (GRAPHS / f"{name}.pb").write_bytes(message.SerializeToString(deterministic=True))
    # A node on each line is what the fuzzer's mutations of lines need.
    text = text_format.MessageToString(message, as_one_line=True)
    for field in ("node", "node_def", "function", "library", "signature_def"):
        text = text.replace(f" {field} {{", f"\n{field} {{")
    (GRAPHS / f"{name}.pbtxt").write_text(text + "\n")


GRAPHS.mkdir(exist_ok=True)
for each in (switch, frames, functions, lists, state, batch, constants, convolutions, attention):
    write(each.__name__, build(each))
write("saved_model", as_saved_model(build(signature)))
