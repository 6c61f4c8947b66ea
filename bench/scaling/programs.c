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
  WRITE(HEADER
        "!T = tensor<!tf_type.resource>\n!S = tensor<!tf_type.string>\n!L = tensor<i64>\n"
        "\"tf_saved_model.session_initializer\"() {initializers = [@init]} : () -> ()\n"
        "func.func @init() {\n" TABLE "%%path = \"tf.Const\"() {value = dense<\"" VOCABULARY_FILE
        "\"> : !S} : () -> !S\n"
        "\"tf.InitializeTableFromTextFileV2\"(%%table, %%path) {key_index = -2, value_index = -1} "
        ": (!T, !S) -> ()\n"
        "return\n}\n" MAIN TABLE
        "%%word = \"tf.AsString\"(%%n) : (!I) -> !S\n"
        "%%none = \"tf.Const\"() {value = dense<-1> : !L} : () -> !L\n"
        "%%line = \"tf.LookupTableFindV2\"(%%table, %%word, %%none) : (!T, !S, !L) -> !L\n"
        "%%r = \"tf.Cast\"(%%line) : (!L) -> !I\nreturn %%r : !I\n}\n");
}

void write_loop(FILE *file, size_t size) {
  (void)size;
  WRITE(HEADER MAIN
        "%%r:2 = \"tf.While\"(%%0, %%n) {cond = @goes_on, body = @turn} : (!I, !I) -> (!I, !I)\n"
        "return %%r#0 : !I\n}\n"
        "func.func private @goes_on(%%i: !I, %%n: !I) -> tensor<i1> {\n"
        "%%r = \"tf.Less\"(%%i, %%n) : (!I, !I) -> tensor<i1>\nreturn %%r : tensor<i1>\n}\n"
        "func.func private @turn(%%i: !I, %%n: !I) -> (!I, !I) {\n" ONE
        "%%r = \"tf.AddV2\"(%%i, %%one) : (!I, !I) -> !I\nreturn %%r, %%n : !I, !I\n}\n");
}

void write_echo(FILE *file, size_t size) {
  (void)size;
  WRITE(HEADER MAIN "%%r = \"tf.AddV2\"(%%0, %%n) : (!I, !I) -> !I\nreturn %%r : !I\n}\n");
}
