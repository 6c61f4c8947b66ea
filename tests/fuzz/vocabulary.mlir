// Reads a vocabulary file as whole lines, and as columns of numbers and words.
!S = tensor<*x!tf_type.string>
!T = tensor<!tf_type.resource>
func.func @lines(%path: !S) {
  %table = "tf.AnonymousHashTable"() {key_dtype = !tf_type.string, value_dtype = i64} : () -> !T
  "tf.InitializeTableFromTextFileV2"(%table, %path) {key_index = -2, value_index = -1} : (!T, !S) -> ()
  return
}
func.func @columns(%path: !S) {
  %table = "tf.AnonymousHashTable"() {key_dtype = i64, value_dtype = !tf_type.string} : () -> !T
  "tf.InitializeTableFromTextFileV2"(%table, %path) {key_index = 0, value_index = 1} : (!T, !S) -> ()
  return
}
