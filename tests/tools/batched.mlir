// Answers only when three requests are in flight together, each with the sum of all three.
func.func @main(%x: tensor<?xi32>) -> tensor<*xi32> {
  %0 = "tf.BatchFunction"(%x) {f = @total, max_batch_size = 3, batch_timeout_micros = 600000000,
      num_batch_threads = 1, operandSegmentSizes = array<i32: 1, 0>}
      : (tensor<?xi32>) -> tensor<*xi32>
  return %0 : tensor<*xi32>
}
func.func private @total(%x: tensor<?xi32>) -> tensor<?xi32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Shape"(%x) : (tensor<?xi32>) -> tensor<1xi32>
  %sum = "tf.Sum"(%x, %axis) : (tensor<?xi32>, tensor<i32>) -> tensor<i32>
  %0 = "tf.Fill"(%shape, %sum) : (tensor<1xi32>, tensor<i32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
