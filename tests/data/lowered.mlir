// The answer is how many of the words are among the first n, plus 100.
// It has a function that runs once, a parallel map, an anonymous mutable table and a stream.
!I = tensor<*xi32>
!S = tensor<*x!tf_type.string>
!T = tensor<!tf_type.resource>
func.func private @hundredfold(%x: !I) -> !I {
  %hundred = "tf.Const"() {value = dense<100> : tensor<i32>} : () -> !I
  %y = "tf.Mul"(%x, %hundred) : (!I, !I) -> !I
  return %y : !I
}
func.func private @insert(%before: !mlrt.future, %after: !mlrt.promise, %counter: !I, %i: !I,
                          %table: !T, %words: !S, %one: !I) {
  %word = "tf.Gather"(%words, %i) : (!S, !I) -> !S
  "tf.LookupTableInsertV2"(%table, %word, %one) : (!T, !S, !I) -> ()
  %flow = "tf_mlrt.tf_await"(%before) : (!mlrt.future) -> !I
  "tf_mlrt.tf_promise"(%after, %flow) : (!mlrt.promise, !I) -> ()
  return
}
func.func private @lower(%words: !S, %result: !mlrt.promise) {
  %lower = "tf.StringLower"(%words) {encoding = "utf-8"} : (!S) -> !S
  "tf_mlrt.tf_promise"(%result, %lower) : (!mlrt.promise, !S) -> ()
  return
}
func.func @main(%n: !I, %words: !S) -> !I {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
  %promise, %future = "tf_mlrt.allocate_futures"() {num_futures = 1 : i32}
      : () -> (!mlrt.promise, !mlrt.future)
  %handle = mlrt.async(%words, %promise) {callee = @lower} : (!S, !mlrt.promise) -> !mlrt.async_handle
  %start = tfrt.once @hundredfold(%one) : (!I) -> (!I)
  %lower = "tf_mlrt.tf_await"(%future) : (!mlrt.future) -> !S
  %table = "tf.AnonymousMutableHashTable"() {key_dtype = !tf_type.string, value_dtype = i32} : () -> !T
  %flow = tf_mlrt.tf_map_fn(%n, %start, %table, %lower, %one)
      {body_fn = @insert, num_tensor_list_or_flow_in = 1 : i32} : (!I, !I, !T, !S, !I) -> !I
  %found = "tf.LookupTableFindV2"(%table, %lower, %zero) : (!T, !S, !I) -> !I
  %count = "tf.Sum"(%found, %zero) : (!I, !I) -> !I
  %answer = "tf.AddV2"(%count, %flow) : (!I, !I) -> !I
  mlrt.await_handle %handle
  return %answer : !I
}
