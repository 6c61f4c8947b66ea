!Q = tensor<2x3x!quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25:3}>>
func.func @layout(%x: tensor<2x3xf32>) -> tensor<3x1x2xf32> {
  %0 = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.concatenate %x, %x, dim = 1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  %2 = stablehlo.slice %1 [0:2, 1:6:2] : (tensor<2x6xf32>) -> tensor<2x3xf32>
  %3 = stablehlo.pad %2, %0, low = [0, -1], high = [1, 0], interior = [0, 0] : (tensor<2x3xf32>, tensor<f32>) -> tensor<3x2xf32>
  %4 = stablehlo.transpose %3, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %5 = stablehlo.broadcast_in_dim %4, dims = [2, 0] : (tensor<2x3xf32>) -> tensor<3x1x2xf32>
  return %5 : tensor<3x1x2xf32>
}
func.func @math(%x: tensor<2x3xf32>, %i: tensor<2xi32>) -> tensor<2xf32> {
  %0 = stablehlo.constant dense<0.0> : tensor<f32>
  %1 = stablehlo.compare GT, %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
  %2 = stablehlo.select %1, %x, %x : tensor<2x3xi1>, tensor<2x3xf32>
  %3 = "stablehlo.gather"(%2, %i) {slice_sizes = array<i64: 1, 3>, dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  %4 = stablehlo.reduce(%3 init: %0) applies stablehlo.add across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
  return %4 : tensor<2xf32>
}
func.func @quantized(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = stablehlo.uniform_quantize %x : (tensor<2x3xf32>) -> !Q
  %1 = stablehlo.uniform_dequantize %0 : (!Q) -> tensor<2x3xf32>
  %2 = stablehlo.dot_general %1, %x, contracting_dims = [1] x [1] : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}
