module @forms attributes {my.note = "} in a string", tf.versions = {producer = 1 : i32}} {
  func.func private @declared(i32 {my.flag}) -> (f32, index)
  func.func @tf(%arg0: tensor<?x2xf32> {tf_saved_model.index_path = ["x"]}, %arg1: tensor<i1>) -> (tensor<*xf32> {my.size = 2 : i64}) attributes {my.flag} {
    %cst = "tf.Const"() <{value = dense<[[1.000000e+00, 0x7FC00000]]> : tensor<1x2xf32>}> {device = ""} : () -> tensor<1x2xf32>
    %cst_0 = arith.constant 7 : i32
    %0:2 = call @declared(%cst_0) : (i32) -> (f32, index)
    %1 = "tf.IfRegion"(%arg1) ({
      %3 = tensor.cast %cst : tensor<1x2xf32> to tensor<*xf32>
      "tf.Yield"(%3) : (tensor<*xf32>) -> ()
    }, {
      %3:2 = "my.op"(%0#1) <{inherent = #my.own<1>}> ({
      ^bb0(%arg2: !my.type<"a">):
        tf_device.return %arg2 : !my.type<"a">
      }) : (index) -> (tensor<*xf32>, tensor<!tf_type.f32ref>)
      "tf.Yield"(%3#0) : (tensor<*xf32>) -> ()
    }) : (tensor<i1>) -> tensor<*xf32>
    %2 = tf_executor.graph {
      %3:3 = tf_executor.NextIteration.Source : tensor<*xf32>
      %4:2 = tf_executor.Enter %1 frame "f" parallel_iterations 4 constant : tensor<*xf32>
      %5:3 = tf_executor.Merge %4#0, %3#0, %4#1 : tensor<*xf32> {N = 2 : i64}
      %6:3 = tf_executor.Switch %5#0, %arg1 : tensor<*xf32>
      %7:2 = tf_executor.island(%6#2) wraps "tf.Neg"(%6#1) : (tensor<*xf32>) -> tensor<*xf32>
      tf_executor.NextIteration.Sink[%3#1] %7#0 : tensor<*xf32>
      %8 = tf_executor.island {
        tf_executor.yield
      }
      %9 = tf_executor.ControlTrigger %8
      %10:2 = tf_executor.Exit %6#0 : tensor<*xf32>
      tf_executor.fetch %10#0, %9 : tensor<*xf32>, !tf_executor.control
    }
    return %2 : tensor<*xf32>
  }
  func.func @tfrt(%arg0: !tfrt.chain, %arg1: !tfrt_fallback.tf_tensor) -> !tfrt.chain {
    %0 = tfrt.constant.i32 -3
    %1:2 = tfrt.div.i32 %0, %0
    %2 = tfrt_fallback_async.predicate %arg1
    %3 = tfrt.if %2, %1#1, %0 attributes {my.flag} : (i32, i32) -> (i32) {
      %12 = tfrt.repeat.i32 %0, %1#1 : i32 {
        %13 = tfrt.add.i32 %1#1, %1#1
        tfrt.return %13 : i32
      }
      tfrt.return %12 : i32
    } else {
      tfrt.return %0 : i32
    }
    %4 = tfrt.case %3 [@a, @b](%arg0) : (!tfrt.chain) -> (!tfrt.chain)
    %5 = tfrt.while %2 @"a/b"(%4) parallel_iterations(2) : (!tfrt.chain) -> (!tfrt.chain)
    %6 = tfrt_fallback_async.createop(%5) key(0) device("cpu") "tf.Neg"() {T = f32} num_args(1)
    %7:2 = tfrt_fallback_async.executeop.seq(%6) key(1) cost(9) device("cpu") "tf.X"(%arg1) {shape = #corert.shape<*>, T = !corert.string} {f = "a"} : 1
    %8 = tfrt_fallback_async.batch_function device("cpu") @a (%7#1) {Tout = [f32]} : 1
    %9 = tfrt_fallback_async.const_dense_tensor dense<["a", "b"]> : tensor<2x!tf_type.string>
    %10 = tfrt_fallback_async.set_resource %7#0, %9 {device = "cpu", index = 0 : i64}
    %11 = tfrt.merge.chains %10, %8 : !tfrt.chain, !tfrt_fallback.tf_tensor
    tfrt.return %11 : !tfrt.chain
  }
  func.func @mlrt(%arg0: !mlrt.future, %arg1: !mlrt.promise) {
    %0 = tf_mlrt.await %arg0
    %1 = tf_mlrt.executeop(%0) {node_def = "op: \22Neg\22\0A", op_key = 0 : i32} : (!tf_mlrt.tensor) -> !tf_mlrt.tensor
    %2 = mlrt.async(%1) {callee = @a} : (!tf_mlrt.tensor) -> !mlrt.async_handle
    mlrt.await_all_handle %2 : !mlrt.async_handle
    %3:2 = tf_mlrt.async_while @a(%0, %1) {invariant_size = 0 : i32} : (!tf_mlrt.tensor, !tf_mlrt.tensor) -> (!mlrt.future, !mlrt.future)
    %4 = tf_mlrt.await_all %3#1 : !tf_mlrt.tensor
    tf_mlrt.promise_return %arg1, %4
  }
  func.func @stablehlo(%arg0: tensor<2x3xf32>) {
    %0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.tanh %arg0 : tensor<2x3xf32>
    %2 = stablehlo.uniform_quantize %1 : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5,0.25:3}>>
    %3 = stablehlo.transpose %1, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %4 = stablehlo.concatenate %1, %1, dim = 1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
    %5 = stablehlo.pad %1, %0, low = [0, -1], high = [1, 0], interior = [0, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<3x2xf32>
    return
  }
}
