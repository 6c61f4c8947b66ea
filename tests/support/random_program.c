#include "support/random_program.h"

#include <math.h>
#include <stdio.h>

#include "support/program.h"

enum { WIDTH = TEST_PROGRAM_WIDTH, MAX_VALUES = 512, MAX_LIST = 8, MAX_DEPTH = 3, VARIABLES = 3 };
enum { PASSED_BOUND = 4 }; /* Of floats that pass between functions, or are kept in variables. */

/* Among the first four, broadcasting is the union of the bits. An INDEX is from 0 to 3. */
typedef enum { NUMBER, VECTOR, COLUMN, MATRIX, WEIGHTS, INDEX, AXES, TRUTH, HANDLE, ITEMS } kind;

typedef struct {
  int id;
  kind kind;
  double bound; /* Of its magnitude. */
} value;

typedef struct {
  value items[MAX_LIST];
  int count;
} list;

#define LIST(...) ((list){{__VA_ARGS__}, sizeof((value[]){__VA_ARGS__}) / sizeof(value)})

typedef struct {
  tfrt_text *text;
  int next_id;
} program;

typedef struct {
  program *program;
  tfrt_text body;
  list arguments;
  value values[MAX_VALUES];
  int count, depth;
  bool is_batched; /* Then it may neither mix rows nor write. */
} function;

typedef struct {
  char text[256];
} attributes;

static int below(int bound) { return (int)test_random_between(0, bound - 1); }

static const char *type_of(kind of) {
  static const char *const others[] = {[INDEX] = "!I",
                                       [AXES] = "!I",
                                       [TRUTH] = "!B",
                                       [HANDLE] = "!R",
                                       [ITEMS] = "tensor<!tf_type.variant>"};
  return of <= WEIGHTS ? "!F" : others[of];
}

static void write_list(tfrt_text *text, const list *values, bool names, bool types) {
  for (int i = 0; i < values->count; i++) {
    if (i) tfrt_text_add(text, ", ");
    if (names) tfrt_text_format(text, "%%%d%s", values->items[i].id, types ? ": " : "");
    if (types) tfrt_text_add(text, type_of(values->items[i].kind));
  }
}

static value define(function *f, value like) {
  like.id = f->program->next_id++;
  if (f->count < MAX_VALUES) f->values[f->count++] = like;
  return like;
}

static list add_op(function *f, const char *name, list operands, const char *attrs, list results) {
  for (int i = 0; i < results.count; i++) results.items[i] = define(f, results.items[i]);
  write_list(&f->body, &results, true, false);
  tfrt_text_format(&f->body, "%s\"tf.%s\"(", results.count ? " = " : "", name);
  write_list(&f->body, &operands, true, false);
  tfrt_text_format(&f->body, ") {%s} : (", attrs);
  write_list(&f->body, &operands, false, true);
  tfrt_text_add(&f->body, ") -> (");
  write_list(&f->body, &results, false, true);
  tfrt_text_add(&f->body, ")\n");
  return results;
}

static value op(function *f, const char *name, list operands, const char *attrs, kind of,
                double bound) {
  return add_op(f, name, operands, attrs, LIST({0, of, bound})).items[0];
}

static value integer(function *f, kind of, int number) {
  attributes attrs;
  (void)snprintf(attrs.text, sizeof attrs.text, "value = dense<%d> : tensor<i32>", number);
  return op(f, "Const", (list){0}, attrs.text, of, 0);
}

static value scalar(function *f, const char *attrs) {
  return op(f, "Const", (list){0}, attrs, NUMBER, 1);
}
#define SCALAR_OF(f, number) scalar(f, "value = dense<" #number "> : tensor<f32>")

static value constant(function *f, kind of) {
  int rank = of == WEIGHTS ? 2 : of == VECTOR, count = rank == 2 ? WIDTH * WIDTH : rank ? WIDTH : 1;
  tfrt_text attrs = tfrt_text_make(test_memory());
  tfrt_text_add(&attrs, "value = dense<\"0x");
  for (int i = 0; i < count; i++) {
    float number = test_random_float() / (rank == 2 ? 8.0F : 1.0F);
    if (!rank && below(2)) number = (float)below(2); /* These tempt a pass to drop an op. */
    for (size_t byte = 0; byte < sizeof number; byte++) {
      uint8_t bits = ((const uint8_t *)&number)[byte];
      tfrt_text_append(&attrs,
                       (char[]){"0123456789ABCDEF"[bits / 16], "0123456789ABCDEF"[bits % 16]}, 2);
    }
  }
  tfrt_text_add(&attrs, "\"> : tensor<");
  for (int i = 0; i < rank; i++) tfrt_text_format(&attrs, "%dx", WIDTH);
  tfrt_text_add(&attrs, "f32>");
  value made = op(f, "Const", (list){0}, tfrt_text_string(&attrs), of, 1);
  tfrt_text_deinit(&attrs);
  return made;
}

static value handle(function *f, int variable) {
  attributes attrs;
  (void)snprintf(attrs.text, sizeof attrs.text, "shared_name = \"v%d\"", variable);
  return op(f, "VarHandleOp", (list){0}, attrs.text, HANDLE, 0);
}

static value reduce(function *f, const char *name, value matrix, int axis) {
  return op(f, name, LIST(matrix, integer(f, AXES, axis)), axis ? "keep_dims = true" : "",
            axis ? COLUMN : VECTOR, matrix.bound);
}

/* Mostly a recent value, so that chains form. Every function has a MATRIX. */
static value pick(function *f, kind of) {
  const value *found = NULL;
  for (int i = f->count - 1; i >= 0; i--) {
    if (f->values[i].kind != of) continue;
    found = &f->values[i];
    if (below(2)) break;
  }
  if (found && (of == MATRIX || below(5))) return *found;
  switch (of) {
    case INDEX: return integer(f, INDEX, below(4));
    case HANDLE: return handle(f, below(VARIABLES));
    case COLUMN: {
      value matrix = f->values[0];
      for (int i = 0; i < f->count; i++)
        matrix = f->values[i].kind == MATRIX ? f->values[i] : matrix;
      return reduce(f, below(2) ? "Mean" : "Max", matrix, 1);
    }
    default: return constant(f, of);
  }
}

static value tame(function *f, value x) {
  return x.bound > PASSED_BOUND ? op(f, "Tanh", LIST(x), "", x.kind, 1) : x;
}

static value small(function *f, kind of) { return tame(f, pick(f, of)); }
static value any_float(function *f) { return small(f, below(2) ? MATRIX : (kind)below(MATRIX)); }

static void add_unary(function *f) {
  static const char *const names[] = {"Neg", "Abs", "Relu", "Relu6",    "Tanh",      "Sigmoid",
                                      "Sin", "Erf", "Elu",  "Identity", "LeakyRelu", "ZerosLike"};
  value x = any_float(f);
  op(f, names[below(TFRT_COUNT_OF(names))], LIST(x), "", x.kind, fmax(x.bound, 1));
}

static void add_binary(function *f) {
  static const char *const names[] = {"Mul", "AddV2", "Sub", "Maximum", "Minimum"};
  value a = any_float(f), b = any_float(f);
  int which = below(TFRT_COUNT_OF(names));
  op(f, names[which], LIST(a, b), "", a.kind | b.kind,
     which ? a.bound + b.bound : a.bound * b.bound);
}

static void add_select(function *f) {
  value a = any_float(f), b = any_float(f);
  value is_less = op(f, "Less", LIST(a, b), "", TRUTH, 0);
  op(f, "SelectV2", LIST(is_less, a, b), "", a.kind | b.kind, fmax(a.bound, b.bound));
}

static void add_sum(function *f) {
  list terms = {.count = 2 + below(2)};
  for (int i = 0; i < terms.count; i++) terms.items[i] = small(f, MATRIX);
  if (below(2)) {
    op(f, "AddN", terms, "", MATRIX, INFINITY);
    return;
  }
  value stack = op(f, "Pack", terms, "", WEIGHTS, 0);
  f->count--; /* No other op takes that shape. */
  op(f, "Sum", LIST(stack, integer(f, AXES, 0)), "", MATRIX, INFINITY);
}

static void add_product(function *f) {
  value x = small(f, MATRIX);
  value y = op(f, "MatMul", LIST(x, pick(f, WEIGHTS)), below(3) ? "" : "transpose_b = true", MATRIX,
               2 * x.bound);
  if (below(2)) y = op(f, "BiasAdd", LIST(y, small(f, VECTOR)), "", MATRIX, y.bound + PASSED_BOUND);
  static const char *const tails[] = {"Mul", "AddV2", "Sub", "Maximum", "Minimum"};
  for (int i = below(3); i > 0; i--) {
    value other = below(3) ? constant(f, (kind)below(2)) : small(f, MATRIX);
    y = op(f, tails[below(TFRT_COUNT_OF(tails))], below(2) ? LIST(y, other) : LIST(other, y), "",
           MATRIX, (y.bound + 1) * PASSED_BOUND);
  }
  if (below(2)) op(f, below(4) ? "Relu" : "Softmax", LIST(y), "", MATRIX, fmax(y.bound, 1));
}

/* Other ops may use the parts of a formula, which a pass must then keep. */
static void add_layer_norm(function *f) {
  value x = small(f, MATRIX), mean = reduce(f, "Mean", x, 1);
  value variance =
      reduce(f, "Mean", op(f, "SquaredDifference", LIST(x, mean), "", MATRIX, INFINITY), 1);
  variance = op(f, "AddV2", LIST(variance, SCALAR_OF(f, 0.5)), "", COLUMN, INFINITY);
  value scale = op(f, "Rsqrt", LIST(variance), "", COLUMN, 2);
  value y = op(f, "Mul", LIST(op(f, "Sub", LIST(x, mean), "", MATRIX, INFINITY), scale), "", MATRIX,
               INFINITY);
  if (below(2)) y = op(f, "Mul", LIST(y, small(f, VECTOR)), "", MATRIX, INFINITY);
  if (below(2)) op(f, "AddV2", LIST(y, small(f, VECTOR)), "", MATRIX, INFINITY);
}

static void add_gelu(function *f) {
  value x = any_float(f), y = op(f, "Mul", LIST(x, SCALAR_OF(f, 0.70710678)), "", x.kind, x.bound);
  y = op(f, "Erf", LIST(y), "", x.kind, 1);
  y = op(f, "AddV2", LIST(y, SCALAR_OF(f, 1.0)), "", x.kind, 2);
  y = op(f, "Mul", LIST(y, x), "", x.kind, 2 * x.bound);
  op(f, "Mul", LIST(y, SCALAR_OF(f, 0.5)), "", x.kind, x.bound);
}

/* Views share memory, which no op may then overwrite. */
static void add_view(function *f) {
  value a = small(f, MATRIX), b = small(f, MATRIX), axis = integer(f, AXES, below(2));
  if (below(2)) {
    op(f, "Reshape", LIST(a, op(f, "Shape", LIST(b), "", AXES, 0)), "", MATRIX, a.bound);
    return;
  }
  value joined = op(f, "ConcatV2", LIST(a, b, axis), "", WEIGHTS, 0);
  f->count--;
  add_op(f, "Split", LIST(axis, joined), "", LIST(a, b));
}

static void add_index(function *f) {
  value a = pick(f, INDEX), sum = op(f, "AddV2", LIST(a, pick(f, INDEX)), "", AXES, 0);
  value index = op(f, "FloorMod", LIST(sum, integer(f, AXES, 4)), "", INDEX, 0);
  if (below(2)) op(f, "Cast", LIST(index), "", NUMBER, 3);
  list rows = {.count = below(3)};
  for (int i = 0; i < rows.count; i++) {
    value table = pick(f, WEIGHTS);
    rows.items[i] =
        op(f, "GatherV2", LIST(table, i ? a : index, integer(f, AXES, 0)), "", VECTOR, 1);
  }
  if (rows.count > 1) op(f, "AddN", rows, "", VECTOR, 2);
}

static void add_read(function *f) {
  value variable = pick(f, HANDLE);
  if (below(4)) {
    op(f, "ReadVariableOp", LIST(variable), "", VECTOR, PASSED_BOUND);
  } else {
    op(f, "ResourceGather", LIST(variable, pick(f, INDEX)), "", NUMBER, PASSED_BOUND);
  }
}

static void add_write(function *f) {
  if (f->is_batched) return;
  value variable = pick(f, HANDLE);
  value x = below(2) ? small(f, VECTOR) : reduce(f, "Mean", small(f, MATRIX), 0);
  if (below(2)) {
    add_op(f, "AssignAddVariableOp", LIST(variable, x), "", (list){0});
    x = tame(f, op(f, "ReadVariableOp", LIST(variable), "", VECTOR, INFINITY));
  }
  add_op(f, "AssignVariableOp", LIST(variable, x), "", (list){0});
}

static void add_ops(function *f, int count);

static function *begin(program *owner, const function *caller, list arguments) {
  function *f = tfrt_allocate_zeroed(test_memory(), 1, sizeof *f);
  f->program = owner;
  f->body = tfrt_text_make(test_memory());
  f->depth = caller ? caller->depth + 1 : 0;
  f->is_batched = caller && caller->is_batched;
  for (int i = 0; i < arguments.count; i++) arguments.items[i] = define(f, arguments.items[i]);
  f->arguments = arguments;
  return f;
}

/* Without a name it is private, and called "f" and the number that this returns. */
static int end(function *f, const char *name, list results) {
  tfrt_text *text = f->program->text;
  int id = f->program->next_id++;
  if (name) tfrt_text_format(text, "func.func @%s(", name);
  if (!name) tfrt_text_format(text, "func.func private @f%d(", id);
  write_list(text, &f->arguments, true, true);
  tfrt_text_add(text, ") -> (");
  write_list(text, &results, false, true);
  tfrt_text_format(text, ") {\n%s\"func.return\"(", tfrt_text_string(&f->body));
  write_list(text, &results, true, false);
  tfrt_text_add(text, ") : (");
  write_list(text, &results, false, true);
  tfrt_text_add(text, ") -> ()\n}\n");
  tfrt_text_deinit(&f->body);
  tfrt_free(f);
  return id;
}

/* A MATRIX first, and then anything. */
static list random_kinds(void) {
  static const kind kinds[] = {NUMBER, VECTOR, COLUMN, MATRIX, MATRIX, WEIGHTS, INDEX, HANDLE};
  list wanted = {.count = 1 + below(4)};
  for (int i = 0; i < wanted.count; i++) {
    wanted.items[i] = (value){0, i ? kinds[below(TFRT_COUNT_OF(kinds))] : MATRIX, PASSED_BOUND};
  }
  return wanted;
}

static list pick_all(function *f, list wanted) {
  for (int i = 0; i < wanted.count; i++) wanted.items[i] = small(f, wanted.items[i].kind);
  return wanted;
}

static list joined(list first, list second) {
  for (int i = 0; i < second.count; i++) first.items[first.count++] = second.items[i];
  return first;
}

static int add_callee(const function *caller, list arguments, list results) {
  function *f = begin(caller->program, caller, arguments);
  add_ops(f, below(7));
  return end(f, NULL, pick_all(f, results));
}

/* Sometimes two ops share the functions. */
static void add_users(function *f, const char *name, list first, list arguments, const char *attrs,
                      list results) {
  for (int users = 1 + !below(3); users > 0; users--)
    add_op(f, name, joined(first, pick_all(f, arguments)), attrs, results);
}

static void add_call(function *f) {
  list arguments = random_kinds(), results = random_kinds();
  attributes attrs;
  (void)snprintf(attrs.text, sizeof attrs.text, "f = @f%d", add_callee(f, arguments, results));
  add_users(f, "StatefulPartitionedCall", (list){0}, arguments, attrs.text, results);
}

static void add_branch(function *f) {
  list arguments = random_kinds(), results = random_kinds();
  int first = add_callee(f, arguments, results),
      second = below(8) ? add_callee(f, arguments, results) : first;
  bool is_case = below(2);
  attributes attrs;
  (void)snprintf(attrs.text, sizeof attrs.text,
                 is_case ? "branches = [@f%d, @f%d]" : "then_branch = @f%d, else_branch = @f%d",
                 first, second);
  value choice = pick(f, INDEX);
  if (!is_case) choice = op(f, "Less", LIST(choice, pick(f, INDEX)), "", TRUTH, 0);
  add_users(f, is_case ? "Case" : "If", LIST(choice), arguments, attrs.text, results);
}

/* Ends a loop's functions. Its first value counts up to its second. */
static attributes end_loop(function *test, function *body, list next) {
  value goes_on =
      op(test, "Less", LIST(test->arguments.items[0], test->arguments.items[1]), "", TRUTH, 0);
  next.items[0] = op(body, "AddV2", LIST(next.items[0], integer(body, AXES, 1)), "", AXES, 0);
  int test_id = end(test, NULL, LIST(goes_on));
  attributes attrs;
  (void)snprintf(attrs.text, sizeof attrs.text, "cond = @f%d, body = @f%d", test_id,
                 end(body, NULL, next));
  return attrs;
}

/* It counts from 0 to an INDEX. Each other value stays, or is replaced by any of its kind. */
static void add_loop(function *f) {
  list carried = random_kinds(), all = joined(LIST({0, INDEX}, {0, INDEX}), carried);
  function *test = begin(f->program, f, all), *body = begin(f->program, f, all);
  if (!below(4)) add_ops(test, 2);
  add_ops(body, below(7));
  list next = body->arguments;
  for (int i = 2; i < next.count; i++) {
    if (below(3)) next.items[i] = small(body, next.items[i].kind);
  }
  attributes attrs = end_loop(test, body, next);
  value turns = pick(f, INDEX);
  add_users(f, "While", LIST(integer(f, INDEX, 0), turns), carried, attrs.text, all);
}

/* Takes the rows of a matrix one by one, as tf.map_fn does; or, if its body writes, in order. */
static void add_row_loop(function *f) {
  list others = LIST({0, VECTOR, PASSED_BOUND}, {0, WEIGHTS, 1}, {0, HANDLE});
  list all = joined(LIST({0, AXES}, {0, AXES}, {0, ITEMS}, {0, ITEMS}), others);
  function *test = begin(f->program, f, all), *body = begin(f->program, f, all);
  body->depth = MAX_DEPTH;
  list next = body->arguments;
  op(body, "TensorListGetItem", LIST(next.items[2], next.items[0], integer(body, AXES, -1)), "",
     MATRIX, PASSED_BOUND);
  add_product(body);
  add_ops(body, below(5));
  next.items[3] = op(body, "TensorListSetItem",
                     LIST(next.items[3], next.items[0], small(body, MATRIX)), "", ITEMS, 0);
  attributes attrs = end_loop(test, body, next);

  value matrix = small(f, MATRIX), any_shape = integer(f, AXES, -1), zero = integer(f, AXES, 0);
  value shape = op(f, "Shape", LIST(matrix), "", AXES, 0);
  value count = op(f, "GatherV2", LIST(shape, zero, zero), "", AXES, 0);
  value rows = op(f, "ExpandDims", LIST(matrix, integer(f, AXES, 1)), "", WEIGHTS, 0);
  f->count--;
  value from = op(f, "TensorListFromTensor", LIST(rows, any_shape), "", ITEMS, 0);
  value to = op(f, "TensorListReserve", LIST(any_shape, count), "element_dtype = f32", ITEMS, 0);
  to = add_op(f, "While", joined(LIST(zero, count, from, to), pick_all(f, others)), attrs.text, all)
           .items[3];
  rows = op(f, "TensorListStack", LIST(to, any_shape), "", WEIGHTS, 0);
  f->count--;
  op(f, "Reshape", LIST(rows, shape), "", MATRIX, PASSED_BOUND);
}

/* A batch has the captures of one of its callers, so this captures only a constant. */
static void add_batch(function *f) {
  list arguments = LIST({0, MATRIX, PASSED_BOUND}, {0, below(2) ? VECTOR : WEIGHTS, 1});
  bool was_batched = f->is_batched;
  f->is_batched = true;
  int callee = add_callee(f, arguments, LIST(arguments.items[0]));
  f->is_batched = was_batched;
  attributes attrs;
  (void)snprintf(
      attrs.text, sizeof attrs.text,
      "f = @f%d, shared_name = \"q%d\", num_batch_threads = 2, max_batch_size = 512, "
      "batch_timeout_micros = 0, operandSegmentSizes = array<i32: 1, 1>%s",
      callee, callee,
      below(2) ? "" : ", allowed_batch_sizes = [4, 128], enable_large_batch_splitting = true");
  value rows = small(f, MATRIX);
  add_op(f, "BatchFunction", LIST(rows, constant(f, arguments.items[1].kind)), attrs.text,
         LIST(arguments.items[0]));
}

static void add_ops(function *f, int count) {
  enum { CONTROL_KINDS = 4 };
  static void (*const adders[])(function *) = {
      add_unary,  add_unary,  add_unary,      add_binary,  add_binary,  add_binary,
      add_binary, add_select, add_sum,        add_product, add_product, add_product,
      add_view,   add_index,  add_layer_norm, add_gelu,    add_read,    add_read,
      add_write,  add_call,   add_branch,     add_loop,    add_batch};
  int choices = (int)TFRT_COUNT_OF(adders) - (f->depth < MAX_DEPTH ? 0 : CONTROL_KINDS);
  for (int i = 0; i < count; i++) adders[below(choices)](f);
}

void test_write_random_program(tfrt_text *text) {
  program owner = {text};
  tfrt_text_add(
      text, TYPES "\"tf_saved_model.session_initializer\"() {initializers = [@init]} : () -> ()\n");
  function *f = begin(&owner, NULL, (list){0});
  for (int i = 0; i < VARIABLES; i++) {
    value variable = handle(f, i);
    add_op(f, "AssignVariableOp", LIST(variable, constant(f, VECTOR)), "", (list){0});
  }
  end(f, "init", (list){0});

  f = begin(&owner, NULL, LIST({0, INDEX}, {0, MATRIX, 1}, {0, VECTOR, 1}));
  add_ops(f, 4 + below(12));
  if (!below(3)) add_row_loop(f);
  add_ops(f, below(12));
  /* Half of the values count, and the rest are left for passes to fuse or remove. */
  list results = pick_all(f, LIST({0, MATRIX}, {0, MATRIX}, {0, VECTOR}, {0, INDEX}));
  value total = results.items[0];
  for (int i = 0, count = f->count; i < count; i++) {
    if (f->values[i].kind > MATRIX || below(2)) continue;
    total = op(f, "AddV2", LIST(total, f->values[i]), "", MATRIX, 0);
  }
  end(f, "main", joined(results, LIST(total)));
}
