func.func @main(%x: tensor<?xi32>) -> tensor<?xi32>
    attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %y = "tf.ZeroOut"(%x) {preserve_index = 1} : (tensor<?xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}
