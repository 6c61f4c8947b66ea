/* A target for each parser. */
#include "fuzz/targets.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "npy.h"
#include "request.h"

enum { TIMEOUT_NS = 20000000, MOST_PORTS = 16, MOST_DIMS = 8 };

static void insist(bool holds, const char *what) {
  if (holds) return;
  (void)fprintf(stderr, "fuzz: %s\n", what);
  abort();
}

typedef struct {
  char text[PATH_MAX];
} path;

static path in_folder(const fuzz_case *given, const char *name) {
  path joined;
  (void)snprintf(joined.text, sizeof joined.text, "%s/%s", given->folder, name);
  return joined;
}

static path write_file(const fuzz_case *given, const char *name, tfrt_bytes bytes) {
  path written = in_folder(given, name);
  FILE *file = fopen(written.text, "wb");
  insist(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
         "cannot write a file");
  return written;
}

static tfrt_status run_with(const tfrt_signature *signature, tfrt_tensor **inputs, size_t count) {
  tfrt_tensor *outputs[MOST_PORTS];
  size_t output_count = tfrt_signature_output_count(signature);
  TFRT_REQUIRE(output_count <= MOST_PORTS, "too many outputs to try");
  tfrt_run_options options = {sizeof options, .timeout_ns = TIMEOUT_NS};
  TFRT_TRY(tfrt_signature_run(signature, &options, inputs, count, outputs, output_count));
  for (size_t i = 0; i < output_count; i++) tfrt_tensor_release(outputs[i]);
  return NULL;
}

static tfrt_status make_zeros(tfrt_runtime *runtime, const tfrt_port *port,
                              tfrt_tensor **out_tensor) {
  static const char zeros[4096];
  int64_t dims[MOST_DIMS];
  size_t rank = (size_t)TFRT_MIN(TFRT_MAX(port->rank, 0), MOST_DIMS), count = 1;
  for (size_t i = 0; i < rank; i++) {
    dims[i] = port->dims[i] < 0 ? 1 : TFRT_MIN(port->dims[i], 16);
    count *= (size_t)dims[i];
  }
  if (port->dtype == TFRT_STRING) {
    return tfrt_tensor_create_strings(runtime, dims, rank, &(const char *){"red"}, NULL, 1,
                                      out_tensor);
  }
  size_t size = TFRT_MIN(count * tfrt_dtype_size(port->dtype), sizeof zeros);
  return tfrt_tensor_create(runtime, port->dtype, dims, rank, zeros, size, out_tensor);
}

/* Zeros may not suit it, so how it fails says nothing. */
static void try_signature(tfrt_runtime *runtime, const tfrt_signature *signature) {
  tfrt_tensor *inputs[MOST_PORTS] = {0};
  size_t count = TFRT_MIN(tfrt_signature_input_count(signature), MOST_PORTS);
  for (size_t i = 0; i < count; i++) {
    tfrt_status_release(make_zeros(runtime, tfrt_signature_input(signature, i), &inputs[i]));
  }
  tfrt_status_release(run_with(signature, inputs, count));
  for (size_t i = 0; i < count; i++) tfrt_tensor_release(inputs[i]);
}

static tfrt_status try_and_release(tfrt_runtime *runtime, tfrt_model *model) {
  const tfrt_signature *signature;
  for (size_t i = 0; (signature = tfrt_model_signature(model, i)); i++)
    try_signature(runtime, signature);
  const char *feeds[MOST_PORTS], *fetch;
  size_t feed_count = 0;
  while (feed_count < MOST_PORTS && (feeds[feed_count] = tfrt_model_placeholder(model, feed_count)))
    feed_count++;
  for (size_t i = 0; i < MOST_PORTS && (fetch = tfrt_model_last_node(model, i)); i++) {
    tfrt_subgraph part = {sizeof part, feeds, feed_count, &fetch, 1};
    tfrt_status status = tfrt_model_compile(model, &part, &signature);
    if (!status) try_signature(runtime, signature);
    tfrt_status_release(status);
  }
  tfrt_model_release(model);
  return NULL;
}

/* The format is told from the contents, so the targets that use this differ in their seeds. */
static tfrt_status fuzz_model(const fuzz_case *given) {
  tfrt_model *model;
  TFRT_TRY(tfrt_model_load_from_memory(given->runtime, given->input.data, given->input.size, NULL,
                                       &model));
  return try_and_release(given->runtime, model);
}

/* Loads a copy of a small SavedModel, with the input as one of its files. */
static tfrt_status fuzz_file_of_model(const fuzz_case *given, size_t replaced) {
  static const char *const files[] = {"saved_model.pb", "variables/variables.index",
                                      "variables/variables.data-00000-of-00001"};
  (void)mkdir(in_folder(given, "variables").text, S_IRWXU);
  tfrt_memory *memory;
  TFRT_TRY(tfrt_memory_create(NULL, &memory));
  tfrt_arena arena = tfrt_arena_make(memory);
  for (size_t i = 0; i < TFRT_COUNT_OF(files); i++) {
    tfrt_bytes bytes;
    insist(!tfrt_file_read_all(&arena, tfrt_arena_format(&arena, TEST_DATA "/mlp/%s", files[i]),
                               &bytes),
           "cannot read tests/data/mlp");
    write_file(given, files[i], i == replaced ? given->input : bytes);
  }
  tfrt_arena_deinit(&arena);
  tfrt_memory_release(memory);
  tfrt_model *model;
  TFRT_TRY(tfrt_model_load(given->runtime, given->folder, NULL, &model));
  return try_and_release(given->runtime, model);
}

static tfrt_status fuzz_saved_model(const fuzz_case *given) { return fuzz_file_of_model(given, 0); }
static tfrt_status fuzz_checkpoint(const fuzz_case *given) { return fuzz_file_of_model(given, 1); }

/* Runs each signature of a program in this folder on one string. Succeeds if any does. */
static tfrt_status run_on_string(const fuzz_case *given, const char *program, tfrt_bytes string) {
  tfrt_model *model;
  tfrt_model_options options = {sizeof options, .allow_any_file = true};
  tfrt_status status = tfrt_model_load(given->runtime, program, &options, &model);
  insist(!status, tfrt_status_message(status));
  tfrt_tensor *input;
  status =
      tfrt_tensor_create_strings(given->runtime, NULL, 0, &string.data, &string.size, 1, &input);
  const tfrt_signature *signature;
  for (size_t i = 0; input && (signature = tfrt_model_signature(model, i)); i++) {
    tfrt_status own = run_with(signature, &input, 1);
    if (i == 0 || !own) {
      tfrt_status_release(status);
      status = own;
    } else {
      tfrt_status_release(own);
    }
  }
  tfrt_tensor_release(input);
  tfrt_model_release(model);
  return status;
}

static tfrt_status fuzz_example(const fuzz_case *given) {
  return run_on_string(given, TEST_DATA "/../fuzz/example.mlir", given->input);
}

static tfrt_status fuzz_vocabulary(const fuzz_case *given) {
  path file = write_file(given, "words.txt", given->input);
  return run_on_string(given, TEST_DATA "/../fuzz/vocabulary.mlir", tfrt_bytes_of(file.text));
}

static tfrt_status fuzz_request(const fuzz_case *given) {
  host owner = {.given = &(settings){0}, .runtime = given->runtime};
  TFRT_TRY(tfrt_model_load(given->runtime, TEST_DATA "/everything.mlir", NULL, &owner.model));
  owner.batching = batching_create(owner.given);
  request parsed;
  tfrt_status status = request_from_json(&owner, given->input.data, given->input.size, &parsed);
  request_deinit(&parsed);
  batching_destroy(owner.batching, NULL);
  tfrt_model_release(owner.model);
  return status;
}

static tfrt_status fuzz_npy(const fuzz_case *given) {
  path file = write_file(given, "array.npy", given->input);
  static const tfrt_dtype dtypes[] = {TFRT_NO_DTYPE, TFRT_FLOAT32, TFRT_INT64};
  for (size_t i = 0; i < TFRT_COUNT_OF(dtypes); i++) {
    tfrt_tensor *tensor;
    TFRT_TRY(npy_read(given->runtime, file.text, dtypes[i], &tensor));
    tfrt_tensor_release(tensor);
  }
  return NULL;
}

static const struct {
  const char *name;
  tfrt_status (*run)(const fuzz_case *given);
} targets[] = {
    {"saved_model", fuzz_saved_model}, {"graph_def", fuzz_model}, {"text_proto", fuzz_model},
    {"checkpoint", fuzz_checkpoint},   {"mlir", fuzz_model},      {"example", fuzz_example},
    {"vocabulary", fuzz_vocabulary},   {"request", fuzz_request}, {"npy", fuzz_npy},
    {"kernel", fuzz_kernel},
};

/* The runtime has no workers, so a plain count will do. */
static void *allocate_counted(void *held, size_t size) {
  void *block = malloc(size);
  if (block) *(size_t *)held += size;
  return block;
}

static void free_counted(void *held, void *block, size_t size) {
  *(size_t *)held -= size;
  free(block);
}

tfrt_status fuzz_run(const char *target, const char *folder, tfrt_bytes input) {
  size_t index = 0, held = 0;
  while (index < TFRT_COUNT_OF(targets) && strcmp(targets[index].name, target) != 0) index++;
  insist(index < TFRT_COUNT_OF(targets), "there is no such target");
  tfrt_runtime_options options = {sizeof options,
                                  .user_data = &held,
                                  .worker_count = TFRT_NO_WORKERS,
                                  .allocate = allocate_counted,
                                  .deallocate = free_counted,
                                  .memory_limit = 64 << 20,
                                  .max_tensor_bytes = 1 << 20,
                                  .fallback = "off"};
  fuzz_case given = {.folder = folder, .input = input};
  insist(!tfrt_runtime_create(&options, &given.runtime), "cannot create a runtime");
  tfrt_status status = targets[index].run(&given);
  tfrt_runtime_release(given.runtime);
  insist(held == 0, "memory leaked");
  return status;
}
