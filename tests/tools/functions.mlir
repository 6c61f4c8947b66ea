// Functions with unnamed arguments.
func.func @subtract(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %0 = "tf.Sub"(%a, %b) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// Never ends for an odd number.
func.func @count_down(%n: tensor<i64>) -> tensor<i64> {
  %0 = "tf.While"(%n) {cond = @is_not_zero, body = @minus_two, is_stateless = true}
      : (tensor<i64>) -> tensor<i64>
  return %0 : tensor<i64>
}
func.func private @is_not_zero(%n: tensor<i64>) -> tensor<i1> {
  %0 = "tf.Cast"(%n) : (tensor<i64>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @minus_two(%n: tensor<i64>) -> tensor<i64> {
  %two = "tf.Const"() {value = dense<2> : tensor<i64>} : () -> tensor<i64>
  %0 = "tf.Sub"(%n, %two) : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %0 : tensor<i64>
}
