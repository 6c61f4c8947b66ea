// tf.map_fn over square matrices: `steps` times, each becomes the tanh of its square.
// `plain` also returns the loop's counter, which keeps it an ordinary loop.
!F = tensor<*xf32>
!I = tensor<*xi32>
!L = tensor<*x!tf_type.variant>

func.func @mapped(%x: !F, %steps: !I) -> !F {
  %0:2 = call @map(%x, %steps) : (!F, !I) -> (!F, !I)
  return %0#0 : !F
}

func.func @plain(%x: !F, %steps: !I) -> (!F, !I) {
  %0:2 = call @map(%x, %steps) : (!F, !I) -> (!F, !I)
  return %0#0, %0#1 : !F, !I
}

func.func private @map(%x: !F, %steps: !I) -> (!F, !I) {
  %zero = arith.constant dense<0> : tensor<i32>
  %any = arith.constant dense<-1> : tensor<i32>
  %shape = "tf.Shape"(%x) : (!F) -> !I
  %n = "tf.GatherV2"(%shape, %zero, %zero) : (!I, tensor<i32>, tensor<i32>) -> !I
  %rows = "tf.TensorListFromTensor"(%x, %any) : (!F, tensor<i32>) -> !L
  %empty = "tf.TensorListReserve"(%any, %n) {element_dtype = f32} : (tensor<i32>, !I) -> !L
  %0:5 = "tf.While"(%zero, %n, %rows, %empty, %steps) {cond = @cond, body = @body}
      : (tensor<i32>, !I, !L, !L, !I) -> (!I, !I, !L, !L, !I)
  %y = "tf.TensorListStack"(%0#3, %any) : (!L, tensor<i32>) -> !F
  return %y, %0#0 : !F, !I
}

func.func private @cond(%i: !I, %n: !I, %rows: !L, %list: !L, %steps: !I) -> tensor<*xi1> {
  %0 = "tf.Less"(%i, %n) : (!I, !I) -> tensor<*xi1>
  return %0 : tensor<*xi1>
}

func.func private @body(%i: !I, %n: !I, %rows: !L, %list: !L, %steps: !I) -> (!I, !I, !L, !L, !I) {
  %one = arith.constant dense<1> : tensor<i32>
  %any = arith.constant dense<-1> : tensor<i32>
  %0 = "tf.TensorListGetItem"(%rows, %i, %any) : (!L, !I, tensor<i32>) -> !F
  %1:2 = "tf.While"(%steps, %0) {cond = @has_steps, body = @step} : (!I, !F) -> (!I, !F)
  %longer = "tf.TensorListSetItem"(%list, %i, %1#1) : (!L, !I, !F) -> !L
  %next = "tf.AddV2"(%i, %one) : (!I, tensor<i32>) -> !I
  return %next, %n, %rows, %longer, %steps : !I, !I, !L, !L, !I
}

func.func private @has_steps(%left: !I, %x: !F) -> !I {
  return %left : !I
}

func.func private @step(%left: !I, %x: !F) -> (!I, !F) {
  %one = arith.constant dense<1> : tensor<i32>
  %fewer = "tf.Sub"(%left, %one) : (!I, tensor<i32>) -> !I
  %0 = "tf.MatMul"(%x, %x) : (!F, !F) -> !F
  %1 = "tf.Tanh"(%0) : (!F) -> !F
  return %fewer, %1 : !I, !F
}
