/* Ops that show tensors to people: in an error, or through the host's log. */
#include <inttypes.h>

#include "base/text.h"
#include "ops/array/elements.h"
#include "ops/prepare.h"

/* Elements stop being added to a message of this size. */
enum { MESSAGE_BYTES = 4096 };

static void add_element(tfrt_text *text, const tfrt_tensor *tensor, int64_t index) {
  tfrt_dtype dtype = tensor->dtype;
  if (dtype == TFRT_STRING) {
    tfrt_bytes string = ((const tfrt_bytes *)tensor->data)[index];
    tfrt_text_format(text, "%.*s", (int)TFRT_MIN(string.size, MESSAGE_BYTES),
                     string.size ? string.data : "");
  } else if (dtype == TFRT_UINT64) {
    tfrt_text_format(text, "%" PRIu64, ((const uint64_t *)tensor->data)[index]);
  } else if (tfrt_dtype_in(dtype, TFRT_INTEGER_TYPES | TFRT_ONLY(TFRT_BOOL))) {
    tfrt_text_format(text, "%" PRId64, tfrt_tensor_int_at(tensor, index));
  } else if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) {
    tfrt_text_format(text, "%.9g", tfrt_tensor_real_at(tensor, index));
  } else {
    tfrt_text_format(text, "<%s>", tfrt_dtype_name(dtype));
  }
}

/* `prefix`, and then up to `limit` elements of each input but the first. A negative limit is none.
 */
static tfrt_text summarize(const tfrt_context *context, const char *prefix, int64_t limit) {
  tfrt_text text = tfrt_text_make(tfrt_context_engine(context)->memory);
  tfrt_text_add(&text, prefix);
  for (size_t input = 1; input < tfrt_input_count(context); input++) {
    const tfrt_tensor *tensor = tfrt_input(context, input);
    tfrt_text_add(&text, input > 1 ? " [" : "[");
    int64_t i = 0;
    for (; i < tensor->count && i != limit && text.size < MESSAGE_BYTES && !text.failed; i++) {
      if (i) tfrt_text_add(&text, " ");
      add_element(&text, tensor, i);
    }
    tfrt_text_add(&text, i < tensor->count ? "...]" : "]");
  }
  return text;
}

static tfrt_status assert_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *condition = tfrt_input(context, 0);
  TFRT_REQUIRE_RANK(condition, 0, "the condition");
  if (*(const bool *)condition->data) return NULL;
  tfrt_text text = summarize(context, "assertion failed: ", *(const int64_t *)state);
  tfrt_status status = tfrt_text_status(&text);
  if (!status) status = tfrt_invalid("%s", tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  return status;
}

typedef struct {
  const char *message;
  int64_t summarize, first_n;
  _Atomic(int64_t) *runs;
} print;

static tfrt_status print_prepare(tfrt_node *node, void *state) {
  print *op = state;
  op->message = tfrt_node_string(node, "message").data;
  op->summarize = tfrt_node_int(node, "summarize");
  op->first_n = tfrt_node_int(node, "first_n");
  return TFRT_ARENA_NEW(node->arena, op->runs, 1);
}

static tfrt_status print_run(const void *state, tfrt_context *context) {
  const print *op = state;
  const tfrt_logger *logger = &tfrt_context_engine(context)->logger;
  tfrt_output_forward(context, 0, 0);
  if (!logger->write) return NULL;
  if (op->first_n >= 0 &&
      atomic_fetch_add_explicit(op->runs, 1, memory_order_relaxed) >= op->first_n) {
    return NULL;
  }
  tfrt_text text = summarize(context, op->message, op->summarize);
  tfrt_status status = tfrt_text_status(&text);
  if (!status) logger->write(logger->user_data, TFRT_LOG_INFO, tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  return status;
}

/* Whichever stream or file the op names, the text goes to the log. */
static tfrt_status print_v2_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE_RANK(input, 0, "the text");
  const tfrt_bytes *text = input->data;
  tfrt_log(&tfrt_context_engine(context)->logger, TFRT_LOG_INFO, "%.*s",
           (int)TFRT_MIN(text->size, INT32_MAX), text->size ? text->data : "");
  return NULL;
}

const tfrt_kernel_def tfrt_debug_kernels[] = {
    {.op = "Assert", TFRT_INT_ATTR_STATE("summarize"), .run = assert_run},
    {.op = "Print", TFRT_KERNEL_OF(print)},
    {.op = "PrintV2", .run = print_v2_run},
    {0},
};
