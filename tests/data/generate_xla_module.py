"""Writes the SavedModel xla_module, as JAX exports one: x * w + 1, with w = [2, 3, 4].

Run it with TensorFlow 2.19.
"""

import pathlib
import shutil
from typing import Any

import tensorflow as tf
from tensorflow.compiler.mlir.stablehlo import stablehlo
from tensorflow.compiler.tf2xla.python import xla

MODULE = """
module @scale {
  func.func public @main(%x: tensor<3xf32>, %w: tensor<3xf32>) -> tensor<3xf32> {
    %y = stablehlo.multiply %x, %w : tensor<3xf32>
    return %y : tensor<3xf32>
  }
}
"""


def main() -> None:
    bytecode = stablehlo.serialize_portable_artifact_str(MODULE, stablehlo.get_minimum_version())
    root = tf.Module()
    root.w = tf.Variable([2.0, 3.0, 4.0])

    def serve(x: Any) -> dict[str, Any]:
        (y,) = xla.call_module(
            [x, root.w],
            version=9,
            module=bytecode,
            Tout=[tf.float32],
            Sout=[[3]],
            platforms=["CPU"],
        )
        return {"y": y + 1.0}

    root.serve = tf.function(serve, input_signature=[tf.TensorSpec([3], tf.float32)])
    folder = pathlib.Path(__file__).parent / "xla_module"
    tf.saved_model.save(root, str(folder), signatures=root.serve)
    (folder / "fingerprint.pb").unlink()
    shutil.rmtree(folder / "assets")


if __name__ == "__main__":
    main()
