// Each function returns its argument.
module {
  func.func @strings(%x: tensor<*x!tf_type.string>) -> tensor<*x!tf_type.string> {
    func.return %x : tensor<*x!tf_type.string>
  }
  func.func @bytes(%x: tensor<*xui8>) -> tensor<*xui8> {
    func.return %x : tensor<*xui8>
  }
  func.func @bools(%x: tensor<*xi1>) -> tensor<*xi1> {
    func.return %x : tensor<*xi1>
  }
}
