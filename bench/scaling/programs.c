#include "programs.h"

#include <string.h>

/* Whoever closes the file learns of errors. */
#define WRITE(...) (void)fprintf(file, __VA_ARGS__)
#define HEADER "!I = tensor<i32>\n"
#define ONE "%%one = \"tf.Const\"() {value = dense<1> : !I} : () -> !I\n"
#define MAIN \
  "func.func @main(%%n: !I) -> !I {\n" ONE "%%0 = \"tf.Sub\"(%%n, %%n) : (!I, !I) -> !I\n"

void write_chain(FILE *file, size_t size) {
  WRITE(HEADER MAIN);
  for (size_t i = 0; i < size; i++)
    WRITE("%%%zu = \"tf.AddV2\"(%%%zu, %%one) : (!I, !I) -> !I\n", i + 1, i);
  WRITE("return %%%zu : !I\n}\n", size);
}

/* A NodeDef of under 128 bytes, with int32 as its one attribute. */
static void write_node(FILE *file, const char *name, const char *op, const char *left,
                       const char *right) {
  const char *fields[] = {name, op, left, right}, *attr = left ? "T" : "dtype";
  size_t count = left ? 4 : 2, size = strlen(attr) + 8;
  for (size_t i = 0; i < count; i++) size += 2 + strlen(fields[i]);
  WRITE("\x0A%c", (int)size);
  for (size_t i = 0; i < count; i++)
    WRITE("%c%c%s", "\x0A\x12\x1A\x1A"[i], (int)strlen(fields[i]), fields[i]);
  WRITE("\x2A%c\x0A%c%s\x12\x02\x30\x03", (int)strlen(attr) + 6, (int)strlen(attr), attr);
}

void write_graph_chain(FILE *file, size_t size) {
  char names[2][32] = {"n"};
  write_node(file, "n", "Placeholder", NULL, NULL);
  for (size_t i = 0; i < size / 2 * 2; i++) {
    (void)snprintf(names[(i + 1) % 2], sizeof *names, "node_%zu", i);
    write_node(file, names[(i + 1) % 2], i % 2 ? "Sub" : "AddV2", names[i % 2], "n");
  }
}

#define CONSTANT "%%c%zu = \"tf.Const\"() {value = dense<%zu> : !I} : () -> !I\n"

void write_constants(FILE *file, size_t size) {
  WRITE(HEADER MAIN "%%m0 = \"tf.ZerosLike\"(%%one) : (!I) -> !I\n");
  for (size_t i = 1; i <= size; i++) {
    WRITE(CONSTANT "%%m%zu = \"tf.Maximum\"(%%m%zu, %%c%zu) : (!I, !I) -> !I\n", i, i, i, i - 1, i);
  }
  WRITE("return %%m%zu : !I\n}\n", size);
}

/* Adds %t0 and those after it. */
static void write_sum(FILE *file, size_t size, const char *type) {
  WRITE("%%sum = \"tf.AddN\"(");
  for (size_t i = 0; i < size; i++) WRITE("%s%%t%zu", i ? ", " : "", i);
  WRITE(") : (");
  for (size_t i = 0; i < size; i++) WRITE("%s%s", i ? ", " : "", type);
  WRITE(") -> %s\n", type);
}

void write_fan(FILE *file, size_t size) {
  WRITE(HEADER MAIN);
  for (size_t i = 0; i < size; i++) {
    WRITE(CONSTANT "%%t%zu = \"tf.FloorDiv\"(%%c%zu, %%n) : (!I, !I) -> !I\n", i, size + i, i, i);
  }
  write_sum(file, size, "!I");
  WRITE("return %%sum : !I\n}\n");
}

void write_streams(FILE *file, size_t size) {
  WRITE(HEADER "!M = tensor<1x1xi32>\n" MAIN
               "%%shape = \"tf.Const\"() {value = dense<1> : tensor<2xi32>} : () -> tensor<2xi32>\n"
               "%%m = \"tf.Fill\"(%%shape, %%n) : (tensor<2xi32>, !I) -> !M\n");
  for (size_t i = 0; i < size; i++) {
    WRITE(CONSTANT
          "%%q%zu = \"tf.FloorDiv\"(%%c%zu, %%m) : (!I, !M) -> !M\n"
          "%%t%zu = \"tf.MatMul\"(%%q%zu, %%q%zu) : (!M, !M) -> !M\n",
          i, size + i, i, i, i, i, i);
  }
  write_sum(file, size, "!M");
  WRITE("%%r = \"tf.Squeeze\"(%%sum) : (!M) -> !I\nreturn %%r : !I\n}\n");
}

#define INITIALIZER                                                                          \
  "\"tf_saved_model.session_initializer\"() {initializers = [@init]} : () -> ()\nfunc.func " \
  "@init() {\n"
#define VARIABLE "%%v%zu = \"tf.VarHandleOp\"() {shared_name = \"v%zu\"} : () -> !V\n"
#define ASSIGN "\"tf.AssignVariableOp\"(%%v%zu, %%one) : (!V, !I) -> ()\n"

void write_variables(FILE *file, size_t size) {
  WRITE(HEADER "!V = tensor<!tf_type.resource<!I>>\n" INITIALIZER ONE);
  for (size_t i = 0; i < size; i++) WRITE(VARIABLE ASSIGN, i, i, i);
  WRITE("return\n}\n" MAIN);
  for (size_t i = 0; i < size; i++) {
    WRITE(VARIABLE "%%t%zu = \"tf.ReadVariableOp\"(%%v%zu) : (!V) -> !I\n", i, i, i, i);
    if (i % 2) WRITE(ASSIGN, i);
  }
  write_sum(file, size, "!I");
  WRITE("return %%sum : !I\n}\n");
}

void write_signatures(FILE *file, size_t size) {
  write_echo(file, size);
  for (size_t i = 1; i < size; i++) {
    WRITE(
        "func.func @other%zu(%%n: !I) -> !I {\n"
        "%%r = func.call @main(%%n) : (!I) -> !I\nreturn %%r : !I\n}\n",
        i);
  }
}

#define NESTED "func.func private @f%zu(%%n: !I, %%x: !I, %%one: !I) -> !I {\n"
#define DESCEND                                                                                  \
  "%%r = \"tf.If\"(%%n, %%n, %%0, %%one) {then_branch = @f%zu, else_branch = @f%zu} : (!I, !I, " \
  "!I, "                                                                                         \
  "!I) -> !I\nreturn %%r : !I\n}\n"

void write_nesting(FILE *file, size_t size) {
  WRITE(HEADER MAIN DESCEND, (size_t)0, size);
  for (size_t i = 0; i < size; i++) {
    WRITE(NESTED "%%0 = \"tf.AddV2\"(%%x, %%one) : (!I, !I) -> !I\n" DESCEND, i, i + 1, size);
  }
  WRITE(NESTED "return %%x : !I\n}\n", size);
}

void write_branches(FILE *file, size_t size) {
  WRITE(HEADER MAIN);
  for (size_t i = 0; i < size; i++) {
    WRITE(
        "%%%zu = \"tf.If\"(%%n, %%%zu, %%one) {then_branch = @then%zu, else_branch = @else%zu} : "
        "(!I, !I, !I) -> !I\n",
        i + 1, i, i, i);
  }
  WRITE("return %%%zu : !I\n}\n", size);
  for (size_t i = 0; i < 2 * size; i++) {
    WRITE(
        "func.func private @%s%zu(%%x: !I, %%step: !I) -> !I {\n"
        "%%y = \"tf.%s\"(%%x, %%step) : (!I, !I) -> !I\nreturn %%y : !I\n}\n",
        i % 2 ? "else" : "then", i / 2, i % 2 ? "Sub" : "AddV2");
  }
}

void write_functions(FILE *file, size_t size) {
  WRITE(HEADER MAIN "%%r = func.call @f0(%%0, %%one) : (!I, !I) -> !I\nreturn %%r : !I\n}\n");
  for (size_t i = 0; i < size; i++) {
    WRITE(
        "func.func private @f%zu(%%x: !I, %%step: !I) -> !I {\n"
        "%%y = \"tf.AddV2\"(%%x, %%step) : (!I, !I) -> !I\n"
        "%%r = func.call @f%zu(%%y, %%step) : (!I, !I) -> !I\nreturn %%r : !I\n}\n",
        i, i + 1);
  }
  WRITE("func.func private @f%zu(%%x: !I, %%step: !I) -> !I {\nreturn %%x : !I\n}\n", size);
}

#define TABLE                                                                              \
  "%%table = \"tf.HashTableV2\"() {shared_name = \"words\", key_dtype = !tf_type.string, " \
  "value_dtype = i64} : () -> !T\n"

void write_vocabulary(FILE *file, size_t size) {
  FILE *words = fopen(VOCABULARY_FILE, "w");
  for (size_t i = 0; words && i <= size; i++) (void)fprintf(words, "%zu\n", i);
  if (words) (void)fclose(words); /* If any of that failed, the load or the answer will. */
  WRITE(
      HEADER
      "!T = tensor<!tf_type.resource>\n!S = tensor<!tf_type.string>\n!L = tensor<i64>\n" INITIALIZER
          TABLE "%%path = \"tf.Const\"() {value = dense<\"" VOCABULARY_FILE
      "\"> : !S} : () -> !S\n"
      "\"tf.InitializeTableFromTextFileV2\"(%%table, %%path) {key_index = -2, value_index = -1} "
      ": (!T, !S) -> ()\n"
      "return\n}\n" MAIN TABLE
      "%%word = \"tf.AsString\"(%%n) : (!I) -> !S\n"
      "%%none = \"tf.Const\"() {value = dense<-1> : !L} : () -> !L\n"
      "%%line = \"tf.LookupTableFindV2\"(%%table, %%word, %%none) : (!T, !S, !L) -> !L\n"
      "%%r = \"tf.Cast\"(%%line) : (!L) -> !I\nreturn %%r : !I\n}\n");
}

#define LOOP_FUNCTIONS                                                                 \
  "func.func private @goes_on(%%i: !I, %%n: !I) -> tensor<i1> {\n"                     \
  "%%r = \"tf.Less\"(%%i, %%n) : (!I, !I) -> tensor<i1>\nreturn %%r : tensor<i1>\n}\n" \
  "func.func private @turn(%%i: !I, %%n: !I) -> (!I, !I) {\n" ONE                      \
  "%%r = \"tf.AddV2\"(%%i, %%one) : (!I, !I) -> !I\nreturn %%r, %%n : !I, !I\n}\n"

void write_loop(FILE *file, size_t size) {
  (void)size;
  WRITE(HEADER MAIN
        "%%r:2 = \"tf.While\"(%%0, %%n) {cond = @goes_on, body = @turn} : (!I, !I) -> (!I, !I)\n"
        "return %%r#0 : !I\n}\n" LOOP_FUNCTIONS);
}

void write_loops(FILE *file, size_t size) {
  WRITE(HEADER MAIN);
  for (size_t i = 1; i <= size; i++) {
    WRITE(CONSTANT
          "%%%zu:2 = \"tf.While\"(%%%zu, %%c%zu) {cond = @goes_on, body = @turn} : (!I, !I) -> "
          "(!I, !I)\n",
          i, i, i, i - 1, i);
  }
  WRITE("return %%%zu : !I\n}\n" LOOP_FUNCTIONS, size);
}

void write_echo(FILE *file, size_t size) {
  (void)size;
  WRITE(HEADER MAIN "%%r = \"tf.AddV2\"(%%0, %%n) : (!I, !I) -> !I\nreturn %%r : !I\n}\n");
}
