/* The table of custom forms. */
#include "import/mlir/forms.h"

#include "import/mlir/spelling.h"

#define TERMINATOR "&{ *}~o"
#define CALL " $callee:@(*)& : ~f"
#define COND " % $a_true_fn:@ $b_false_fn:@(*)& : ~p"
#define CASE " % $branches:a(*)& : ~p"
#define KERNEL " key($op_key:i) cost($_tfrt_cost:i) device($device:s) $op_name:s(*)~D~n"
#define UNARY " %& : ~t"
#define BINARY " %, %& : ~t"
#define CAST " %&~o to ~r"

static const tfrt_form forms[] = {
    {"func.return", TERMINATOR, ""},
    {"func.call", CALL, ""},
    {"arith.constant", "& $value:a~v", ""},
    {"tensor.cast", CAST, ""},
    {"builtin.unrealized_conversion_cast", "{ *}~o to ~r&", ""},
    {"quant.qcast", CAST, ""},
    {"quant.dcast", CAST, ""},
    {"quant.scast", CAST, ""},
    {"tf_device.return", TERMINATOR, ""},

    {"tf_executor.fetch", "{ *}~o&", ""},
    {"tf_executor.yield", "{ *}~o&", ""},
    {"tf_executor.Switch", " * : ~t&", "TTk"},
    {"tf_executor.Merge", " * : ~t&", "TIk"},
    {"tf_executor.Enter",
     " * frame $frame_name:s{ parallel_iterations $parallel_iterations:i}{ constant$is_constant:u}"
     " : ~t&",
     "Tk"},
    {"tf_executor.Exit", " * : ~t&", "Tk"},
    {"tf_executor.LoopCond", " * : ~t&", "Tk"},
    {"tf_executor.NextIteration.Source", " : ~t&", "TKk"},
    {"tf_executor.NextIteration.Sink", "[%] * : ~t&", ""},
    {"tf_executor.ControlTrigger", "{ *}&", "k"},

    {"tfrt.return", TERMINATOR, ""},
    {"tfrt.new.chain", "&", "c"},
    {"tfrt.merge.chains", " *&~o", "c"},
    {"tfrt.constant.", " $value:n&", "S"},
    {"tfrt.add.", " %, %&", "S"},
    {"tfrt.mul.", " %, %&", "S"},
    {"tfrt.and.i1", " %, %&", "b"},
    {"tfrt.equal.", " %, %&", "b"},
    {"tfrt.div.i32", " %, %&", "SS"},
    {"tfrt.div.i64", " %, %&", "SS"},
    {"tfrt.print.", " %, %&", "c"},
    {"tfrt.call", CALL, ""},
    {"tfrt.cond", COND, ""},
    {"tfrt.case", CASE, ""},
    {"tfrt.while", " % $body_fn:@(*)& parallel_iterations($parallel_iterations:i) : ~p", ""},
    {"tfrt.once", " $function:@(*)& : ~p", ""},
    {"tfrt.if", " %+~a : ~p ~s{ else ~s}", ""},
    {"tfrt.repeat.i32", " %+~a~O ~s", ""},
    {"tfrt.parallel_call.i32", " % to % fixed % $callee:@(*)&~o", "c"},
    {"tfrt_test.do.async", "{ *}~a : ~p ~s", ""},
    {"tfrt_test.test_cost", " *&~o", "i"},
    {"tfrt_test.count3.i32", " %&", "iii"},

    {"corert.const_dense_tensor", " $value:a&", "h"},
    {"corert.const_string_tensor", "&", "h"},
    {"corert.create_dense_tensor.", "&", "h"},
    {"corert.tensorhandle_to_int32", " %&", "i"},
    {"corert.get_op_handler", " % $op_handler_name:s&", "H"},
    {"corert.register_op_handler", " % $chain_name:s&", "c"},
    {"corert.executeop", "(%) $op_name:s(*)~D~n", "*h"},
    {"corert.executeop.seq", "(%, %) $op_name:s(*)~D~n", "c*h"},
    {"corert.while", " $cond_fn:@ $body_fn:@ (%+)& : ~p", "c"},

    {"tfrt_fallback_async.executeop", KERNEL, "*t"},
    {"tfrt_fallback_async.executeop.seq", "(%)" KERNEL, "c*t"},
    {"tfrt_fallback_async.executeop.allocator", "(%)" KERNEL, "*t"},
    {"tfrt_fallback_async.executeop.seq.allocator", "(%, %)" KERNEL, "c*t"},
    {"tfrt_fallback_async.createop",
     "(%) key($op_key:i) device($device:s) $op_name:s()~D num_args($num_args:i)", "c"},
    {"tfrt_fallback_async.batch_function", " device($device:s) $f:@ (*)~d~n", "*t"},
    {"tfrt_fallback_async.const_dense_tensor", " $value:a&", "t"},
    {"tfrt_fallback_async.const_string_tensor", "&", "t"},
    {"tfrt_fallback_async.const_tensor_proto", " $tensor_proto:s&", "t"},
    {"tfrt_fallback_async.set_resource", " %, %&", "c"},
    {"tfrt_fallback_async.get_resource", " %& : ~p", ""},
    {"tfrt_fallback_async.predicate", " %&", "b"},
    {"tfrt_fallback_async.copy_if_small", " %& : ~p", ""},
    {"tfrt_fallback_async.corert_tensorhandle_to_fallback_tensor", " *& : ~p", ""},
    {"tfrt_fallback_async.fallback_tensor_to_corert_tensorhandle", " *& : ~p", ""},

    {"tf_mlrt.executeop", "(*)& : ~f", ""},
    {"tf_mlrt.async_executeop", "(*)& : ~f", ""},
    {"tf_mlrt.batch_function", "(*)& : ~f", ""},
    {"tf_mlrt.createop", "&", ""},
    {"tf_mlrt.constop", "&", "m"},
    {"tf_mlrt.set_resource", " %&", ""},
    {"tf_mlrt.get_resource", "& : ~r", ""},
    {"tf_mlrt.predicate", " %&", "b"},
    {"tf_mlrt.tensor_to_int32", " %&", "i"},
    {"tf_mlrt.bool_to_tensor", " %&", "m"},
    {"tf_mlrt.await", " %&", "m"},
    {"tf_mlrt.await_all", " *& : ~r", ""},
    {"tf_mlrt.promise", " %, %&", ""},
    {"tf_mlrt.promise_future", " %, %&", ""},
    {"tf_mlrt.promise_return", " %, %&", ""},
    {"tf_mlrt.map_fn", "(*~,)& : ~f", ""},
    {"tf_mlrt.tf_map_fn", "(*~,)& : ~f", ""},
    {"tf_mlrt.async_while", " $body_fn:@(*)& : ~p", ""},
    {"tf_mlrt.tf_async_while", " $body_fn:@(*)& : ~p", ""},
    {"mlrt.promise_control", " %&", ""},
    {"mlrt.await_control", " %&", ""},
    {"mlrt.await_all_control", " *&~o", ""},
    {"mlrt.async", "(*)& : ~f", ""},
    {"mlrt.await_handle", " %&", ""},
    {"mlrt.await_all_handle", " *&~o", ""},
    {"mlrt.cond", COND, ""},
    {"mlrt.case", CASE, ""},
    {"mlrt.while", " % $body_fn:@(*)& : ~p", ""},

    {"stablehlo.constant", "& $value:a~v", ""},
    {"stablehlo.return", "{ *}&~o", ""},
    {"stablehlo.add", BINARY, "T"},
    {"stablehlo.subtract", BINARY, "T"},
    {"stablehlo.multiply", BINARY, "T"},
    {"stablehlo.divide", BINARY, "T"},
    {"stablehlo.maximum", BINARY, "T"},
    {"stablehlo.minimum", BINARY, "T"},
    {"stablehlo.power", BINARY, "T"},
    {"stablehlo.and", BINARY, "T"},
    {"stablehlo.or", BINARY, "T"},
    {"stablehlo.negate", UNARY, "T"},
    {"stablehlo.abs", UNARY, "T"},
    {"stablehlo.exponential", UNARY, "T"},
    {"stablehlo.log", UNARY, "T"},
    {"stablehlo.tanh", UNARY, "T"},
    {"stablehlo.logistic", UNARY, "T"},
    {"stablehlo.sqrt", UNARY, "T"},
    {"stablehlo.rsqrt", UNARY, "T"},
    {"stablehlo.not", UNARY, "T"},
    {"stablehlo.convert", UNARY, "T"},
    {"stablehlo.uniform_quantize", UNARY, "T"},
    {"stablehlo.uniform_dequantize", UNARY, "T"},
    {"stablehlo.select", " %, %, %& : ~t", "T"},
    {"stablehlo.clamp", " %, %, %& : ~t", "T"},
    {"stablehlo.reshape", " %& : ~f", ""},
    {"stablehlo.transpose", " %, dims = $permutation:d& : ~f", ""},
    {"stablehlo.broadcast_in_dim", " %, dims = $broadcast_dimensions:d& : ~f", ""},
    {"stablehlo.concatenate", " *, dim = $dimension:i& : ~f", ""},
    {"stablehlo.pad",
     " %, %, low = $edge_padding_low:d, high = $edge_padding_high:d,"
     " interior = $interior_padding:d& : ~f",
     ""},
};

tfrt_dtype tfrt_form_suffix(const char *op_name) {
  const char *dot = strrchr(op_name, '.');
  return dot ? tfrt_mlir_dtype_spelled(tfrt_bytes_of(dot + 1), false) : TFRT_NO_DTYPE;
}

const tfrt_form *tfrt_form_find(const char *op_name) {
  if (tfrt_starts_with(op_name, "tf.")) return NULL;
  bool has_suffix =
      tfrt_dtype_in(tfrt_form_suffix(op_name), TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL));
  tfrt_bytes stem = {op_name, has_suffix ? (size_t)(strrchr(op_name, '.') + 1 - op_name) : 0};
  for (size_t i = 0; i < TFRT_COUNT_OF(forms); i++) {
    const char *name = forms[i].name;
    if (has_suffix && tfrt_bytes_is(stem, name)) return &forms[i];
    if (strcmp(name, op_name) == 0 && name[strlen(name) - 1] != '.') return &forms[i];
  }
  return NULL;
}

tfrt_type tfrt_form_result(char letter, const char *op_name, tfrt_type written) {
  switch (letter) {
    case 'c': return tfrt_mlir_type(TFRT_CHAIN_TYPE);
    case 't': return tfrt_mlir_type(TFRT_FALLBACK_TENSOR_TYPE);
    case 'm': return tfrt_mlir_type(TFRT_MLRT_TENSOR_TYPE);
    case 'h': return tfrt_mlir_type(TFRT_TENSOR_HANDLE_TYPE);
    case 'H': return tfrt_mlir_type(TFRT_OP_HANDLER_TYPE);
    case 'k': return tfrt_mlir_type(TFRT_CONTROL_TYPE);
    case 'K': return tfrt_mlir_type(TFRT_TOKEN_TYPE);
    case 'b': return tfrt_dtype_attr(TFRT_BOOL).type;
    case 'i': return tfrt_dtype_attr(TFRT_INT32).type;
    case 'I': return tfrt_tensor_type(TFRT_INT32, 0, NULL);
    case 'S': return tfrt_dtype_attr(tfrt_form_suffix(op_name)).type;
    default: return written;
  }
}

tfrt_bytes tfrt_form_token(const char *format) {
  tfrt_bytes token = {format, 1};
  while (tfrt_mlir_starts_word(*format) && tfrt_mlir_starts_word(format[token.size])) token.size++;
  return token;
}

tfrt_bytes tfrt_form_attr_name(const char *format) {
  return (tfrt_bytes){format + 1, strcspn(format + 1, ":")};
}
