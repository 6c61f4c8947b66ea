/* Reading and printing MLIR text. */
#include "base/file.h"
#include "import/import.h"
#include "import/mlir/parser.h"
#include "import/mlir/printer.h"
#include "support/op_test.h"

static void destroy_module(void *module) { tfrt_module_destroy(module); }

static tfrt_module *new_module(void) {
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  test_defer(destroy_module, module);
  module->source = "a.mlir";
  return module;
}

static tfrt_status try_parse(const char *text) {
  return tfrt_mlir_parse(new_module(), tfrt_bytes_of(text));
}

static tfrt_module *parse(const char *text) {
  tfrt_module *module = new_module();
  ASSERT_OK(tfrt_mlir_parse(module, tfrt_bytes_of(text)));
  return module;
}

static const char *finish(tfrt_text *text) {
  ASSERT_OK(tfrt_text_status(text));
  test_defer(tfrt_free, text->data);
  return tfrt_text_string(text);
}

static const char *print(const tfrt_module *module) {
  tfrt_text text = tfrt_text_make(test_memory());
  ASSERT_OK(tfrt_mlir_print(module, &text));
  return finish(&text);
}

static const char *with_attr(const char *attr) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_format(&text, "module attributes {a = %s} {\n}\n", attr);
  return finish(&text);
}

static const tfrt_tensor *constant(const char *text) {
  tfrt_module *module = parse(with_attr(text));
  tfrt_attr attr = module->attrs.items->value;
  if (tfrt_mlir_is_deferred(&attr))
    ASSERT_OK(tfrt_mlir_expand(module, &module->attrs.items->value, &attr));
  ck_assert_int_eq(attr.kind, TFRT_ATTR_TENSOR);
  return attr.tensor.value;
}

static const char *read_data(const char *path) {
  tfrt_bytes contents;
  ASSERT_OK(tfrt_file_read_all(&new_module()->arena, path, &contents));
  return contents.data;
}

START_TEST(custom_forms_print_as_they_were_written) {
  const char *text = read_data(TEST_DATA "/dialects/forms.mlir");
  ck_assert_str_eq(print(parse(text)), text);
}
END_TEST

/* An op on %i and %t, and a piece of its generic form. */
static const char *const rare_forms[][2] = {
    {"%0:3 = tf_executor._SwitchN %t, %t of 2 : tensor<f32>",
     "{num_outs = 2 : i64} : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>, "
     "!tf_executor.control)"},
    {"%0:2 = tf_device.replicate([%i, %i] as %r: i32) {n = 2 : i32} { tf_device.return %r : i32 }",
     "{n = 2 : i32} : (i32, i32) -> (i32, i32)"},
    {"%0 = tfrt.parallel_for.i32 %i to %i fixed %i, %t : tensor<f32> { tfrt.return }",
     "^bb0(%arg2: i32, %arg3: i32, %arg4: tensor<f32>):"},
    {"tfrt_test.benchmark \"b\"(%i : i32) max_count = 3, duration_secs = 1 { tfrt.return %i : i32 "
     "}",
     "{duration_secs = 1 : i64, max_count = 3 : i64, name = \"b\"} : (i32) -> !tfrt.chain"},
    {"%0 = stablehlo.custom_call @f(%t) : (tensor<f32>) -> tensor<f32>",
     "call_target_name = \"f\""},
    {"%0 = stablehlo.reduce(%t init: %t) across dimensions = [] : (tensor<f32>, tensor<f32>) -> "
     "tensor<f32> reducer(%a: tensor<f32>, %b: tensor<f32>) { stablehlo.return %b : tensor<f32> }",
     "stablehlo.return %arg3 : tensor<f32>"},
    {"%0 = stablehlo.constant() {value = dense<1> : tensor<i8>} : () -> tensor<i8>",
     "stablehlo.constant dense<1> : tensor<i8>"},
};

START_TEST(rare_forms_are_read) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_format(&text, "func.func @f(%%i: i32, %%t: tensor<f32>) { %s return }",
                   rare_forms[_i][0]);
  const char *printed = print(parse(finish(&text)));
  ck_assert_msg(strstr(printed, rare_forms[_i][1]), "%s", printed);
  ck_assert_str_eq(print(parse(printed)), printed);
}
END_TEST

START_TEST(forms_that_print_generically_keep_their_meaning) {
  const char *printed = print(parse(
      "func.func @f(%x: tensor<4x6xf32>, %z: tensor<f32>) {\n"
      "  %0 = stablehlo.slice %x [1:3, 0:6:2] : (tensor<4x6xf32>) -> tensor<2x3xf32>\n"
      "  %1 = stablehlo.compare LT, %z, %z, FLOAT : (tensor<f32>, tensor<f32>) -> tensor<i1>\n"
      "  %2 = stablehlo.dot_general %x, %x, batching_dims = [] x [], contracting_dims = [1] x [1], "
      "precision = [DEFAULT] : (tensor<4x6xf32>, tensor<4x6xf32>) -> tensor<4x4xf32>\n"
      "  %3 = stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [0] : "
      "(tensor<4x6xf32>, tensor<f32>) -> tensor<6xf32>\n"
      "  %4 = \"tfrt.add.i32\"(%z) : (tensor<f32>) -> i32\n"
      "  return\n}"));
  static const char *const expected[] = {
      "limit_indices = array<i64: 3, 6>, start_indices = array<i64: 1, 0>",
      "strides = array<i64: 1, 2>",
      "comparison_direction = #stablehlo<comparison_direction LT>",
      "#stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>",
      "%5 = stablehlo.add %arg2, %arg3 : tensor<f32>",
      "%4 = \"tfrt.add.i32\"(%arg1) : (tensor<f32>) -> i32"};
  for (size_t i = 0; i < TFRT_COUNT_OF(expected); i++)
    ck_assert_msg(strstr(printed, expected[i]), "%s", expected[i]);
  ck_assert_str_eq(print(parse(printed)), printed);
}
END_TEST

static const char *const spellings[][2] = {
    {"7", "7 : i64"},
    {"0x10 : i32", "16 : i32"},
    {"255 : i8", "-1 : i8"},
    {"18446744073709551615 : ui64", "18446744073709551615 : ui64"},
    {"1.E-3", "1.000000e-03 : f64"},
    {"0.12345678 : f32", "0.123456784 : f32"},
    {"1.0e99 : f32", "0x7F800000 : f32"},
    {"16777217.0", "0x4170000010000000 : f64"},
    {"[1, 2.0, 3 : i32, 0x7FF0000000000000 : f64]",
     "[1, 2.000000e+00, 3 : i32, 0x7FF0000000000000 : f64]"},
    {"\"a\\\"\\n\\FF\\00\"", "\"a\\22\\0A\\FF\\00\""},
    {"{z, \"b c\" = unit, a = @\"x y\"}", "{a = @\"x y\", \"b c\", z}"},
    {"array<i1: true, 0>", "array<i1: true, false>"},
    {"#tf_type.shape<2 x ?>", "#tf_type.shape<2x?>"},
    {"#tf_type.func<@f, {}>", "#tf_type.func<@f, {}>"},
    {"tensor<0x3 x!tf_type.variant<tensor<*xf32>>>", "tensor<0x3x!tf_type.variant<tensor<*xf32>>>"},
    {"(i1) -> ((i1) -> ())", "(i1) -> ((i1) -> ())"},
    {"#my.own<\"a > b\", // why\n  (i1) -> i1> : i4", "#my.own<\"a > b\", (i1) -> i1> : i4"},
    {"dense<[3, 3]> : tensor<2xi32>", "dense<3> : tensor<2xi32>"},
    {"dense<1.5> : tensor<1000000x1000000xf32>",
     "dense<1.500000e+00> : tensor<1000000x1000000xf32>"},
    {"dense_resource<__elided__> : tensor<9xf32>", "dense_resource<__elided__> : tensor<9xf32>"},
    {"3 : index", "3 : index"},
    {"3 : i4", "3 : i4"},
    {"@a::@b", "@a::@b"},
    {"affine_map<(d0) -> (d0)>", "affine_map<(d0) -> (d0)>"},
    {"dense<[1, 2]> : vector<2xi32>", "dense<[1, 2]> : vector<2xi32>"},
    {"tensor<2xf32, #my.encoding>", "tensor<2xf32, #my.encoding>"},
    {"memref<2xf32>", "memref<2xf32>"},
};

START_TEST(attributes_print_as_mlir_does) {
  const char *expected = with_attr(spellings[_i][1]);
  ck_assert_str_eq(print(parse(with_attr(spellings[_i][0]))), expected);
  ck_assert_str_eq(print(parse(expected)), expected);
}
END_TEST

START_TEST(constants_have_their_elements) {
  ASSERT_TENSOR(constant("dense<[[1, -2], [0x10, 4]]> : tensor<2x2xi32>"),
                I32(DIMS(2, 2), 1, -2, 16, 4));
  ASSERT_TENSOR(constant("dense<\"0x0000C03F\"> : tensor<2xf32>"), F32(DIMS(2), 1.5, 1.5));
  ASSERT_TENSOR(constant("dense<\"0x0501\"> : tensor<9xi1>"),
                BOOLS(DIMS(9), 1, 0, 1, 0, 0, 0, 0, 0, 1));
  ASSERT_TENSOR(constant("dense<\"0xFF\"> : tensor<9xi1>"),
                BOOLS(DIMS(9), 1, 1, 1, 1, 1, 1, 1, 1, 1));
  ASSERT_TENSOR(constant("dense<\"0x41\"> : tensor<2x!tf_type.string>"),
                STRINGS(DIMS(2), "0x41", "0x41"));
  ASSERT_TENSOR(constant("dense<[]> : tensor<0x3xf32>"), ZEROS(TFRT_FLOAT32, DIMS(0, 3)));
  ASSERT_TENSOR(constant("dense<0> : tensor<5000xi64>"), ZEROS(TFRT_INT64, DIMS(5000)));
  ASSERT_TENSOR(constant("sparse<[[0, 1], [1, 0]], [5, 6]> : tensor<2x2xi32>"),
                I32(DIMS(2, 2), 0, 5, 6, 0));
  tfrt_module *module = parse(
      "module attributes {a = dense_resource<w> : tensor<2xi32>} {}\n"
      "{-# external_resources: {x: {y: true}}, dialect_resources: {builtin: {w: "
      "\"0x040000000100000002000000\"}} #-}");
  ASSERT_TENSOR(module->attrs.items->value.tensor.value, I32(DIMS(2), 1, 2));
}
END_TEST

START_TEST(a_deferred_constant_fails_when_it_is_needed) {
  static const char *const constants[][2] = {
      {"sparse<[[2]], [5]> : tensor<2xi32>", "outside the shape [2]"},
      {"sparse<[0], [5]> : tensor<2x2xi32>", "do not match the rank"},
      {"#tf_type<tensor_proto : \"0x41\"> : tensor<i32>", "must begin with 'tftensor$'"},
      /* tftensor$dtype:1 */
      {"#tf_type<tensor_proto : \"0x746674656E736F722464747970653A31\"> : tensor<i32>",
       "holds float32"},
      {"dense<1> : tensor<i4>", "cannot have this element type"},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(constants); i++) {
    tfrt_module *module = parse(with_attr(constants[i][0]));
    ASSERT_FAILS(tfrt_mlir_expand(module, &module->attrs.items->value, &(tfrt_attr){0}),
                 TFRT_INVALID_ARGUMENT, constants[i][1]);
  }
}
END_TEST

START_TEST(any_bits_survive_printing) {
  static const int64_t shapes[][2] = {{1, 1}, {3, 7}, {11, 13}, {0, 2}};
  for (int dtype = 1; dtype < TFRT_DTYPE_COUNT; dtype++) {
    for (size_t i = 0; tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES) && i < TFRT_COUNT_OF(shapes); i++) {
      tfrt_tensor *tensor = ZEROS(dtype, ((test_dims){2, shapes[i]}));
      for (size_t j = 0; j < tfrt_tensor_size(tensor); j++) {
        ((uint8_t *)tensor->data)[j] =
            (uint8_t)(test_random() >> 20) & (dtype == TFRT_BOOL ? 1 : 255);
      }
      tfrt_module *module = new_module();
      module->attrs = (tfrt_dict){&(tfrt_named_attr){"a", tfrt_tensor_attr(tensor)}, 1};
      tfrt_module *again = parse(print(module));
      tfrt_attr attr = again->attrs.items->value;
      if (tfrt_mlir_is_deferred(&attr))
        ASSERT_OK(tfrt_mlir_expand(again, &again->attrs.items->value, &attr));
      ck_assert_msg(tfrt_tensor_equal(attr.tensor.value, tensor), "%s", print(module));
    }
  }
}
END_TEST

START_TEST(aliases_and_locations_are_resolved) {
  tfrt_module *module = parse(
      "!t = tensor<2xf32>\r\n#one = dense<1.0> : !t\r\n"
      "func.func @f() -> !t {\r\n  %0 = arith.constant #one loc(#node)\r\n  return %0 : !t "
      "loc(\"f.py\":1:2)\r\n}\r\n"
      "#type = loc(\"Const:\")\r\n#node = loc(fused[#type, \"layer/w@f\"])\r\n");
  const tfrt_op *op = tfrt_function_body(tfrt_module_function(module, "f"))->first;
  ASSERT_TENSOR(tfrt_op_attr(op, "value", TFRT_ATTR_TENSOR)->tensor.value, F32(DIMS(2), 1, 1));
  ck_assert_str_eq(op->location.node, "layer/w");
  ck_assert_int_eq(op->location.line, 4);
  ck_assert_ptr_null(op->next->location.node);
}
END_TEST

#define BLOB(digits) "{-# dialect_resources: {builtin: {b: \"0x01000000" digits "\"}} #-}"

static const char *const mistakes[][2] = {
    {"func.func @f() {\r\n  \"a.b\"(%x) : (i1) -> ()\r\n}",
     "a.mlir:2:9: the value '%x' is not defined\n  \"a.b\"(%x) : (i1) -> ()\n        ^"},
    {"func.func @f(%a: i1, %a: i1)", "1:22: the value '%a' is defined twice"},
    {"%a = \"a.b\"() : () -> i1 func.func @f() -> i1 { return %a : i1 }", "'%a' is not defined"},
    {"%a = \"a.b\"() : () -> i1 \"a.c\"(%a#1) : (i1) -> ()", "there is no #1"},
    {"%a = \"a.b\"() : () -> i1 \"a.c\"(%a) : (i8) -> ()", "%a has the type i1, but is used as i8"},
    {"%a:2 = \"a.b\"() : () -> i1", "has 1 results, but 2 are named"},
    {"func.func @f() func.func @f()", "1:16: the symbol '@f' is defined twice"},
    {"func.func @f() -> i1 { return }", "has 0 operands, but enclosing function returns 1"},
    {"func.func @f() { \"a.b\"() : () -> () }", "must end in a return"},
    {"func.func @f() { return ^next: return }", "only one block"},
    {"my.op %a", "'my.op' has no known custom form"},
    {"#a = {b, b}", "'b' is given twice"},
    {"#a = #b", "the alias '#b' is not defined"},
    {"#a = \"b\nc\"", "1:6: this string does not end"},
    {"#a = \"\\q\"", "escapes"},
    {"#a = 1e3", "needs a dot"},
    {"#a = 1 : f32", "expected a float"},
    {"#a = 1.0 : i32", "expected an integer"},
    {"#a = -1 : ui8", "out of the range of ui8"},
    {"#a = 256 : i8", "out of the range of i8"},
    {"#a = dense<[1, 2]> : tensor<3xi32>", "do not have the shape [3]"},
    {"#a = dense<[1]> : tensor<99999999999xi32>", "do not have the shape"},
    {"#a = dense<1> : tensor<?xi32>", "static shape"},
    {"#a = dense<\"0x0000\"> : tensor<3xi32>", "2 bytes are neither"},
    {"#a = 0x10000 : f16", "not the bits of an f16"},
    {"#a = 99999999999999999999", "does not fit in 64 bits"},
    {"!a = tensor<9223372036854775808xi1>", "does not fit in 63 bits"},
    {"#a = 1 #a = 2", "the alias '#a' is defined twice"},
    {"#a = dense<\"0x0\"> : tensor<i8>", "an even number of hex digits"},
    {"#a = dense<\"0x0G\"> : tensor<i8>", "1:16: expected a hex digit"},
    {"#a = dense<[[1]]> : tensor<1xi8>", "do not have the shape [1]"},
    {"#a = dense_resource<b> : tensor<2xi8> " BLOB("01"), "does not have the size of its type"},
    {"#a = dense_resource<b> : tensor<1xi1> " BLOB("02"), "more than 0 and 1"},
    {"{-# a: 1 #-}", "expected a value"},
    {"%a:0 = \"a.b\"() : () -> ()", "cannot stand for 0 results"},
    {"\"func.func\"() : () -> ()", "needs just a 'sym_name'"},
    {"func.func @f(%a: i1) attributes {arg_attrs = []} { return }", "one dict of attributes"},
    {"\"func.func\"() <{sym_name = \"f\", function_type = () -> ()}> ({^a(%a: i1): return}) : () "
     "-> ()",
     "the arguments of 'f' do not match its type"},
    {"tf_device.replicate {n = 0} {}", "needs an 'n' from 1 to 1024"},
    {"%a = \"a.b\"() : () -> i1 tf_executor._SwitchN %a, %a of 99999 : i1",
     "16384 results at most"},
    {"%a = arith.constant \"x\"", "has no type"},
};

START_TEST(mistakes_are_named_and_placed) {
  ASSERT_FAILS(try_parse(mistakes[_i][0]), TFRT_INVALID_ARGUMENT, mistakes[_i][1]);
}
END_TEST

START_TEST(nesting_and_aliases_have_limits) {
  static const char *const openers[][2] = {
      {"#a = ", "["},       {"#a = ", "{a = "},
      {"!a = ", "("},       {"!a = ", "tensor<!tf_type.variant<"},
      {"", "\"a.b\"() ({"}, {"", "tf_executor.island wraps "}};
  for (size_t i = 0; i < TFRT_COUNT_OF(openers); i++) {
    tfrt_text text = tfrt_text_make(test_memory());
    tfrt_text_add(&text, openers[i][0]);
    for (int depth = 0; depth < 20000; depth++) tfrt_text_add(&text, openers[i][1]);
    ASSERT_FAILS(try_parse(finish(&text)), TFRT_INVALID_ARGUMENT, "256 (max_nesting)");
  }
  for (int doubles = 0; doubles < 2; doubles++) {
    tfrt_text text = tfrt_text_make(test_memory());
    tfrt_text_add(&text, "#a0 = 1\n");
    for (int i = 0; i < 300; i++)
      tfrt_text_format(&text, "#a%d = [#a%d, #a%d]\n", i + 1, i, doubles ? i : 0);
    ASSERT_FAILS(try_parse(finish(&text)), TFRT_INVALID_ARGUMENT,
                 doubles ? "aliases stand for" : "max_nesting");
  }
}
END_TEST

/* Returns the printed text's size, or 0 after an error with the code `allowed`. */
static size_t round_trip(tfrt_memory *memory, tfrt_bytes source, tfrt_code allowed) {
  tfrt_text texts[2] = {tfrt_text_make(memory), tfrt_text_make(memory)};
  tfrt_status status = NULL;
  for (int i = 0; i < 2 && !status; i++) {
    tfrt_module *module;
    status = tfrt_module_create(memory, &module);
    if (!status)
      status = tfrt_mlir_parse(module, i ? (tfrt_bytes){texts->data, texts->size} : source);
    if (!status) status = tfrt_mlir_print(module, &texts[i]);
    if (i && allowed == TFRT_INVALID_ARGUMENT) ASSERT_OK(status);
    tfrt_module_destroy(module);
  }
  size_t size = status ? 0 : texts->size;
  if (status) {
    ASSERT_FAILS(status, allowed, "");
  } else {
    ck_assert_int_eq(strcmp(texts[0].data, texts[1].data), 0);
  }
  tfrt_text_deinit(&texts[0]);
  tfrt_text_deinit(&texts[1]);
  return size;
}

START_TEST(damaged_text_is_refused_or_prints_stably) {
  tfrt_bytes whole = tfrt_bytes_of(read_data(TEST_DATA "/dialects/forms.mlir"));
  size_t accepted = 0;
  for (int round = 0; round < 600; round++) {
    size_t at = test_random() % whole.size, size = round % 3 ? whole.size : at + 1;
    char *copy = tfrt_allocate(test_memory(), size, 1);
    memcpy(copy, whole.data, size);
    copy[at] = whole.data[test_random() % whole.size];
    accepted += round_trip(test_memory(), (tfrt_bytes){copy, size}, TFRT_INVALID_ARGUMENT) > 0;
    tfrt_free(copy);
  }
  ck_assert(accepted > 0 && accepted < 600);
}
END_TEST

START_TEST(running_out_of_memory_leaks_nothing) {
  tfrt_bytes text = tfrt_bytes_of(read_data(TEST_DATA "/dialects/forms.mlir"));
  size_t size = 0;
  for (size_t limit = 1000; !size; limit += 1500) {
    tfrt_memory *memory;
    ASSERT_OK(tfrt_memory_create(&(tfrt_memory_options){.limit = limit}, &memory));
    size = round_trip(memory, text, TFRT_RESOURCE_EXHAUSTED);
    ck_assert_uint_eq(tfrt_memory_in_use(memory), 0);
    tfrt_memory_release(memory);
  }
  ck_assert_uint_eq(size, text.size);
}
END_TEST

START_TEST(an_imported_model_prints_stably) {
  static const char *const paths[] = {TEST_DATA "/mlp", TEST_DATA "/loop", TEST_DATA "/tf1",
                                      TEST_DATA "/vocabulary", TEST_DATA "/batched"};
  for (size_t i = 0; i < TFRT_COUNT_OF(paths); i++) {
    tfrt_imported imported;
    ASSERT_OK(tfrt_import_path(&(tfrt_import_options){test_memory()}, paths[i], &imported));
    const char *printed = print(imported.module);
    tfrt_imported_deinit(&imported);
    ck_assert_ptr_nonnull(strstr(printed, "tf_saved_model.exported_names"));
    ck_assert_int_eq(strcmp(print(parse(printed)), printed), 0);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, custom_forms_print_as_they_were_written);
  tcase_add_loop_test(tests, rare_forms_are_read, 0, TFRT_COUNT_OF(rare_forms));
  tcase_add_test(tests, forms_that_print_generically_keep_their_meaning);
  tcase_add_loop_test(tests, attributes_print_as_mlir_does, 0, TFRT_COUNT_OF(spellings));
  tcase_add_test(tests, constants_have_their_elements);
  tcase_add_test(tests, a_deferred_constant_fails_when_it_is_needed);
  tcase_add_test(tests, any_bits_survive_printing);
  tcase_add_test(tests, aliases_and_locations_are_resolved);
  tcase_add_loop_test(tests, mistakes_are_named_and_placed, 0, TFRT_COUNT_OF(mistakes));
  tcase_add_test(tests, nesting_and_aliases_have_limits);
  tcase_add_test(tests, damaged_text_is_refused_or_prints_stably);
  tcase_add_test(tests, running_out_of_memory_leaks_nothing);
  tcase_add_test(tests, an_imported_model_prints_stably);
}
