"""Writes src/ir/op_def_table.inc from the op registry of the installed TensorFlow.

Run it with a Python that has TensorFlow. src/ir/op_def_table.c describes the format.
"""

import importlib
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

tf = importlib.import_module("tensorflow")
op_def_pb2 = importlib.import_module("tensorflow.core.framework.op_def_pb2")
session = importlib.import_module("tensorflow.python.client.pywrap_tf_session")
test_ops = importlib.import_module("tensorflow.python.framework.test_ops")

TABLE = Path(__file__).resolve().parent.parent / "src/ir/op_def_table.inc"

# Ops that only TensorFlow's own rewrites or experiments make, and that no model file holds.
PRIVATE = re.compile(r"_+Mkl|Risc|DTensor|_Nccl|_ScopedAllocator|Namespace>")

KINDS = {
    "bool": "b",
    "int": "i",
    "float": "f",
    "string": "s",
    "type": "t",
    "shape": "h",
    "tensor": "x",
    "func": "n",
}
FIELDS = {"bool": "b", "int": "i", "float": "f", "string": "s"}
DTYPE_COUNT = 24

# TensorFlow registers these only in its TFRT build.
TFRT_OPS = [
    "_TfrtGetResource!||results:@results|results:T indices:I shared_name:S container:S",
    "_TfrtSetResource!|arg:$T||T:t index:i",
]

# Reading a checkpoint changes nothing, so a restore whose result is unused may be dropped.
PURE = {"RestoreV2"}


def argument_text(argument: Any) -> str:
    if argument.type_list_attr:
        dtype = "@" + argument.type_list_attr
    else:
        dtype = "$" + argument.type_attr if argument.type_attr else str(argument.type)
    number = "*" + argument.number_attr if argument.number_attr else ""
    return f"{argument.name}:{'&' * argument.is_ref}{dtype}{number}"


def value_text(kind: str, value: Any) -> str:
    if kind == "string":
        return quote(value, safe="")
    if kind == "float":
        return f"{value:.9g}"
    if kind == "shape":
        return "*" if value.unknown_rank else "x".join(str(dim.size) for dim in value.dim)
    if kind == "func":
        return quote(value.name, safe="")
    if kind == "tensor":
        array = tf.make_ndarray(value)
        if array.dtype != "uint8" or array.ndim != 1:
            raise ValueError("the table holds only vectors of uint8")
        return quote(array.tobytes(), safe="")
    return str(int(value))


def attribute_text(attribute: Any, counts_arguments: bool) -> str:
    is_list = attribute.type.startswith("list(")
    kind = attribute.type[5:-1] if is_list else attribute.type
    text = f"{attribute.name}:{KINDS[kind].upper() if is_list else KINDS[kind]}"
    allowed = {dtype for dtype in attribute.allowed_values.list.type if dtype < DTYPE_COUNT}
    if allowed:
        text += f"#{sum(1 << dtype for dtype in allowed):x}"
    if attribute.has_minimum and (attribute.minimum or not is_list):
        # A join of one tensor is harmless, and MLIR allows it.
        text += f">{min(attribute.minimum, 1) if counts_arguments else attribute.minimum}"
    if attribute.HasField("default_value"):
        holder = attribute.default_value.list if is_list else attribute.default_value
        value = getattr(holder, FIELDS.get(kind, kind))
        text += "=" + ",".join(value_text(kind, item) for item in (value if is_list else [value]))
    return text


def op_text(op: Any) -> str:
    counters = {argument.number_attr for argument in [*op.input_arg, *op.output_arg]}
    parts = [
        op.name + "!" * (op.is_stateful and op.name not in PURE),
        " ".join(map(argument_text, op.input_arg)),
        " ".join(map(argument_text, op.output_arg)),
        " ".join(attribute_text(attribute, attribute.name in counters) for attribute in op.attr),
    ]
    return "|".join(parts)


def main() -> None:
    registry = op_def_pb2.OpList.FromString(session.TF_GetBuffer(session.TF_GetAllOpList()))
    only_for_tests = (set(dir(test_ops)) | {"None"}) - set(dir(tf.raw_ops))
    lines = TFRT_OPS + [
        op_text(op)
        for op in registry.op
        if op.name not in only_for_tests and not PRIVATE.match(op.name)
    ]
    lines.sort(key=lambda line: re.split(r"[!|]", line)[0])
    header = f"/* Written by scripts/generate_op_defs.py from TensorFlow {tf.__version__}. */\n"
    TABLE.write_text(header + "".join(f'"{line}\\n"\n' for line in lines))


if __name__ == "__main__":
    main()
