/* usage: program_runner [--workers N] [--codes] [--first FUNCTION] FILE
 *
 * Each function is loaded as a model of its own, so that one which cannot run spares the others. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/runtime.h"
#include "base/file.h"
#include "import/mlir/parser.h"
#include "import/mlir/printer.h"
#include "import/mlir/spelling.h"
#include "runner.h"

typedef struct {
  runner runner;
  const char *path, *first;
  tfrt_bytes text;
  bool prints_codes;
} job;

static tfrt_status parse(const job *self, tfrt_module **out_module) {
  TFRT_TRY(tfrt_module_create(self->runner.runtime->engine.memory, out_module));
  (*out_module)->source = self->path;
  return tfrt_mlir_parse(*out_module, self->text);
}

static tfrt_status load(const job *self, const char *entry, tfrt_model **out_model) {
  tfrt_runtime *runtime = self->runner.runtime;
  tfrt_module *module = NULL;
  tfrt_text text = tfrt_text_make(runtime->engine.memory);
  tfrt_status status = parse(self, &module);
  if (!status) status = adapt_module(module, entry);
  if (!status) status = tfrt_mlir_print(module, &text);
  if (!status) status = tfrt_model_load_from_memory(runtime, text.data, text.size, NULL, out_model);
  tfrt_text_deinit(&text);
  tfrt_module_destroy(module);
  return status;
}

static tfrt_status call(runner *self, const tfrt_signature *signature, tfrt_tensor **outputs) {
  pthread_mutex_lock(&self->lock);
  tfrt_status status = tfrt_signature_start(signature, NULL, NULL, 0, &self->request);
  pthread_mutex_unlock(&self->lock);
  if (status) return status;
  status = tfrt_future_outputs(self->request, outputs, tfrt_signature_output_count(signature));
  tfrt_future_release(self->request);
  return status;
}

/* Without the place and the op that come first. */
static void print_error(const job *self, tfrt_status error) {
  const char *message = tfrt_status_message(error);
  for (const char *colon; (colon = strstr(message, ": "));) message = colon + 2;
  printf("<<error: %s", tfrt_status_code(error) == TFRT_CANCELLED ? "Cancelled" : message);
  if (self->prints_codes) printf(", code: %s", tfrt_code_name(tfrt_status_code(error)));
  fputs(">>", stdout);
}

static void print_results(const job *self, const tfrt_op *function, tfrt_status error,
                          tfrt_tensor *const *outputs) {
  const tfrt_op *end = tfrt_function_body(function)->last;
  if (!end->operand_count && !error) return;
  printf("'%s' returned ", tfrt_function_name(function));
  if (!end->operand_count) print_error(self, error);
  for (size_t i = 0; i < end->operand_count; i++) {
    if (i) putchar(',');
    if (error) {
      print_error(self, error);
    } else if (tfrt_mlir_type_is(tfrt_op_operand(end, i)->type, TFRT_CHAIN_TYPE)) {
      fputs("!tfrt.chain value", stdout);
    } else {
      print_element(*outputs++, 0);
    }
  }
  putchar('\n');
}

static void run_function(job *self, const tfrt_op *function) {
  const char *name = tfrt_function_name(function);
  if (tfrt_function_body(function)->argument_count) {
    printf("--- Not running '%s' because it has arguments.\n", name);
    return;
  }
  printf("--- Running '%s':\n", name);
  tfrt_model *model = NULL;
  tfrt_status status = load(self, name, &model);
  if (status) {
    printf("'%s' was not loaded: %s\n", name, tfrt_status_message(status));
  } else {
    const tfrt_signature *signature = tfrt_model_signature(model, 0);
    size_t count = tfrt_signature_output_count(signature);
    tfrt_tensor **outputs = calloc(count + 1, sizeof(tfrt_tensor *));
    status = outputs ? call(&self->runner, signature, outputs) : tfrt_out_of_memory();
    print_results(self, function, status, outputs);
    for (size_t i = 0; !status && i < count; i++) tfrt_tensor_release(outputs[i]);
    free((void *)outputs);
  }
  tfrt_status_release(status);
  tfrt_model_release(model);
}

static tfrt_status run_file(job *self) {
  tfrt_arena arena = tfrt_arena_make(self->runner.runtime->engine.memory);
  tfrt_module *module = NULL;
  tfrt_status status = tfrt_file_read_all(&arena, self->path, &self->text);
  if (!status) status = parse(self, &module);
  if (!status) {
    const tfrt_op *first = self->first ? tfrt_module_function(module, self->first) : NULL;
    if (first) run_function(self, first);
    TFRT_FOR_EACH_FUNCTION (function, module) {
      if (function != first) run_function(self, function);
    }
  }
  tfrt_module_destroy(module);
  tfrt_arena_deinit(&arena);
  return status;
}

static void print_line(void *user_data, tfrt_log_level level, const char *message) {
  (void)user_data;
  (void)level;
  puts(message);
}

int main(int argc, char **argv) {
  static const struct option flags[] = {{"workers", required_argument, NULL, 'w'},
                                        {"first", required_argument, NULL, 'f'},
                                        {"codes", no_argument, NULL, 'c'},
                                        {0}};
  job self = {.runner.lock = PTHREAD_MUTEX_INITIALIZER};
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS,
                                  .log = print_line, .fallback = "off"};
  int flag;
  while ((flag = getopt_long(argc, argv, "", flags, NULL)) != -1 && flag != '?') {
    if (flag == 'w') options.worker_count = (int32_t)strtol(optarg, NULL, 10);
    if (flag == 'f') self.first = optarg;
    if (flag == 'c') self.prints_codes = true;
  }
  if (flag == '?' || optind != argc - 1) {
    fputs("usage: program_runner [--workers N] [--codes] [--first FUNCTION] FILE\n", stderr);
    return 2;
  }
  self.path = argv[optind];
  tfrt_status status = tfrt_runtime_create(&options, &self.runner.runtime);
  if (!status) status = register_test_kernels(&self.runner);
  if (!status) status = run_file(&self);
  tfrt_runtime_release(self.runner.runtime);
  if (!status) return 0;
  fprintf(stderr, "%s\n", tfrt_status_message(status));
  tfrt_status_release(status);
  return 1;
}
