/* The targets whose input is a model: they load it, run all of it, and print it. */
#include "fuzz/support.h"

enum { MOST_DIMS = 8, LARGEST_DIM = 16, MOST_BYTES = 4096 };

/* Ones make loops turn, and floats of unknown shape are square so that products work. */
static tfrt_status make_input(tfrt_runtime *runtime, const tfrt_port *port,
                              tfrt_tensor **out_tensor) {
  int64_t dims[MOST_DIMS] = {2, 2};
  size_t rank = port->rank >= 0               ? (size_t)TFRT_MIN(port->rank, MOST_DIMS)
                : port->dtype == TFRT_FLOAT32 ? 2
                                              : 0;
  size_t count = 1;
  for (size_t i = 0; i < rank; i++) {
    if (port->rank >= 0) dims[i] = port->dims[i] < 0 ? 2 : TFRT_MIN(port->dims[i], LARGEST_DIM);
    count *= (size_t)dims[i];
  }
  if (port->dtype == TFRT_STRING) {
    static const char *const words[] = {"red", "a b", "12", ""};
    return tfrt_tensor_create_strings(runtime, dims, rank, words, NULL,
                                      TFRT_MIN(count, TFRT_COUNT_OF(words)), out_tensor);
  }
  char ones[MOST_BYTES] = {0};
  size_t step = tfrt_dtype_size(port->dtype), size = TFRT_MIN(count * step, sizeof ones);
  for (size_t i = 0; i < size; i += step) ones[i] = 1;
  tfrt_dtype dtype = port->dtype == TFRT_NO_DTYPE ? TFRT_INT32 : port->dtype;
  return tfrt_tensor_create(runtime, dtype, dims, rank, step ? ones : "\1\0\0",
                            step ? size : sizeof(int32_t), out_tensor);
}

/* The inputs may not suit it, so how it fails says nothing. */
static void try_signature(tfrt_runtime *runtime, const tfrt_signature *signature) {
  tfrt_tensor *inputs[FUZZ_MOST_PORTS] = {0};
  size_t count = TFRT_MIN(tfrt_signature_input_count(signature), FUZZ_MOST_PORTS);
  for (size_t i = 0; i < count; i++) {
    tfrt_status_release(make_input(runtime, tfrt_signature_input(signature, i), &inputs[i]));
  }
  tfrt_status_release(fuzz_call(signature, inputs, count));
  for (size_t i = 0; i < count; i++) tfrt_tensor_release(inputs[i]);
}

static void try_model(tfrt_runtime *runtime, tfrt_model *model) {
  enum { MOST_FETCHES = 4 };
  const tfrt_signature *signature;
  for (size_t i = 0; (signature = tfrt_model_signature(model, i)); i++)
    try_signature(runtime, signature);
  const char *feeds[FUZZ_MOST_PORTS], *fetch;
  size_t count = 0;
  while (count < FUZZ_MOST_PORTS && (feeds[count] = tfrt_model_placeholder(model, count))) count++;
  for (size_t i = 0; i < MOST_FETCHES && (fetch = tfrt_model_last_node(model, i)); i++) {
    tfrt_subgraph part = {sizeof part, feeds, count, &fetch, 1};
    tfrt_status status = tfrt_model_compile(model, &part, &signature);
    if (!status) try_signature(runtime, signature);
    tfrt_status_release(status);
  }
}

static void discard_text(void *user_data, const char *text, size_t size) {
  (void)user_data;
  fuzz_insist(text || !size, "the printed text is missing");
}

/* Printing costs as much as loading, so the input's size chooses a quarter to print, and how. */
static tfrt_status load_and_try(const fuzz_session *session, const char *path, size_t size) {
  static const char *const dialects[] = {NULL, "tf", "tfrt", "mlrt"};
  tfrt_model *model;
  TFRT_TRY(tfrt_model_load(session->runtime, path, NULL, &model));
  try_model(session->runtime, model);
  tfrt_model_release(model);
  size_t choice = size % (4 * TFRT_COUNT_OF(dialects));
  if (choice >= TFRT_COUNT_OF(dialects)) return NULL;
  tfrt_print_options options = {sizeof options, .emit = dialects[choice]};
  tfrt_status_release(tfrt_print_model(session->runtime, path, &options, discard_text, NULL));
  return NULL;
}

/* The format is told from the contents, so the targets that use this differ in their seeds. */
static tfrt_status run_file(const fuzz_session *session, tfrt_bytes input) {
  return load_and_try(session, fuzz_write(session, "model", input).text, input.size);
}

/* An input gets the variables of the first fixture whose word it has. */
static const struct {
  const char *folder, *word;
} fixtures[] = {{"mlp", "add_to_bias"},      {"batched", "BatchFunction"}, {"tf1", "table/part"},
                {"keras_captured", "dense"}, {"vocabulary", "words.txt"},  {"loop", "while"},
                {"half_plus_two", ""}};

static void copy_variables(const fuzz_session *session) {
  static const char *const files[] = {"variables/variables.index",
                                      "variables/variables.data-00000-of-00001"};
  for (size_t i = 0; i < TFRT_COUNT_OF(fixtures); i++) {
    for (size_t k = 0; k < TFRT_COUNT_OF(files); k++) {
      fuzz_path file = fuzz_join(fixtures[i].folder, files[k]);
      fuzz_copy(session, file.text, file.text);
    }
  }
  fuzz_copy(session, "vocabulary/assets/words.txt", "vocabulary/assets/words.txt");
}

static tfrt_status run_saved_model(const fuzz_session *session, tfrt_bytes input) {
  size_t i = 0;
  while (!memmem(input.data, input.size, fixtures[i].word, strlen(fixtures[i].word))) i++;
  fuzz_write(session, fuzz_join(fixtures[i].folder, "saved_model.pb").text, input);
  return load_and_try(session, fuzz_join(session->folder, fixtures[i].folder).text, input.size);
}

const fuzz_target fuzz_saved_model = {"saved_model", FUZZ_PROTO, run_saved_model, copy_variables};
const fuzz_target fuzz_graph_def = {"graph_def", FUZZ_PROTO, run_file};
const fuzz_target fuzz_text_proto = {"text_proto", FUZZ_TEXT, run_file};
const fuzz_target fuzz_mlir = {"mlir", FUZZ_TEXT, run_file};
