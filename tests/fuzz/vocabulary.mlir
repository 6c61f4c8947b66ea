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
func.func @weights(%path: !S) {
  %table = "tf.AnonymousHashTable"() {key_dtype = !tf_type.string, value_dtype = f32} : () -> !T
  "tf.InitializeTableFromTextFileV2"(%table, %path) {key_index = 1, value_index = 0} : (!T, !S) -> ()
  return
}
func.func @first_rows(%path: !S) {
  %table = "tf.AnonymousHashTable"() {key_dtype = i32, value_dtype = f64} : () -> !T
  "tf.InitializeTableFromTextFileV2"(%table, %path) {key_index = 0, value_index = 2, delimiter = ",",
      vocab_size = 3, offset = 5} : (!T, !S) -> ()
  return
}
