!I = tensor<i32>

// Calls itself n times.
func.func @recurse(%n: !I) -> !I {
  %result = "tf.If"(%n, %n) {then_branch = @deeper, else_branch = @done} : (!I, !I) -> !I
  return %result : !I
}

func.func private @deeper(%n: !I) -> !I {
  %one = arith.constant dense<1> : !I
  %less = "tf.Sub"(%n, %one) : (!I, !I) -> !I
  %result = func.call @recurse(%less) : (!I) -> !I
  return %result : !I
}

func.func private @done(%n: !I) -> !I { return %n : !I }

// Backtracks on a row of a's.
func.func @match(%text: tensor<!tf_type.string>) -> tensor<i1> {
  %found = "tf.StaticRegexFullMatch"(%text) {pattern = "(a+)+b"}
      : (tensor<!tf_type.string>) -> tensor<i1>
  return %found : tensor<i1>
}
