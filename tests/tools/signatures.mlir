// Small signatures of each kind that the tool treats differently.
module attributes {tf_saved_model.semantics} {
  func.func @add(%a: tensor<?x2xf32> {tf_saved_model.index_path = ["a"]},
                 %b: tensor<?x2xf32> {tf_saved_model.index_path = ["b"]})
      -> (tensor<?x2xf32> {tf_saved_model.index_path = ["sum"]},
          tensor<?x2xf32> {tf_saved_model.index_path = ["product"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %sum = "tf.AddV2"(%a, %b) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    %product = "tf.Mul"(%a, %b) : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
    return %sum, %product : tensor<?x2xf32>, tensor<?x2xf32>
  }
  func.func @negate(%x: tensor<?x100xi32> {tf_saved_model.index_path = ["x"]})
      -> (tensor<?x100xi32> {tf_saved_model.index_path = ["y"]})
      attributes {tf_saved_model.exported_names = ["negate"]} {
    %y = "tf.Neg"(%x) : (tensor<?x100xi32>) -> tensor<?x100xi32>
    return %y : tensor<?x100xi32>
  }
  func.func @parse(%text: tensor<?x!tf_type.string> {tf_saved_model.index_path = ["text"]})
      -> (tensor<?xf32> {tf_saved_model.index_path = ["number"]})
      attributes {tf_saved_model.exported_names = ["parse"]} {
    %number = "tf.StringToNumber"(%text) : (tensor<?x!tf_type.string>) -> tensor<?xf32>
    return %number : tensor<?xf32>
  }
}
