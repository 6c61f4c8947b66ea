/* What a loop over independent rows uses to find out whether other threads should take a part.
 *
 *   "tfrt.now"()                                    the clock, in nanoseconds
 *   "tfrt.goes_on_alone"(row, count, first, start)  whether there are rows left, and those from
 *                                                   `first` on, begun at `start`, were too quick
 *                                                   to share */
#include "ops/kernel_def.h"

/* Handing a row and its lists between threads takes microseconds, and waking one some 25. */
static const double SMALLEST_SHARED_ROW_NS = 20000;
static const double SMALLEST_SHARED_REST_NS = 100000;

typedef struct {
  size_t input_count;
  tfrt_dtype result;
} form;

static tfrt_status check_form(tfrt_node *node, void *state) {
  (void)state;
  const form *wanted = node->config;
  TFRT_REQUIRE(node->op->operand_count == wanted->input_count && node->op->result_count == 1 &&
                   tfrt_node_output_dtype(node, 0) == wanted->result,
               "the op must have %zu operands and one %s result", wanted->input_count,
               tfrt_dtype_name(wanted->result));
  return NULL;
}

static tfrt_status now_run(const void *state, tfrt_context *context) {
  (void)state;
  return tfrt_output_scalar(context, 0, TFRT_INT64, &(int64_t){tfrt_now()});
}

static bool repays_sharing(const tfrt_executor *executor, int64_t done, int64_t left,
                           int64_t start) {
  /* Only at powers of two, so that quick rows seldom read the clock. */
  if (done <= 0 || done & (done - 1) || left < 2) return false;
  if (!tfrt_executor_worker_count(executor) || !tfrt_executor_has_idle_cpu(executor)) return false;
  double row_ns = ((double)tfrt_now() - (double)start) / (double)done;
  return row_ns >= SMALLEST_SHARED_ROW_NS && row_ns * (double)left >= SMALLEST_SHARED_REST_NS;
}

static tfrt_status goes_on_alone_run(const void *state, tfrt_context *context) {
  (void)state;
  enum { ROW, COUNT, FIRST, START };
  for (size_t i = ROW; i <= START; i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    tfrt_dtype dtype = i == START ? TFRT_INT64 : TFRT_INT32;
    TFRT_REQUIRE(input->dtype == dtype && !input->rank, "expected a scalar %s, but got %s %s",
                 tfrt_dtype_name(dtype), tfrt_dtype_name(input->dtype), TFRT_SHAPE_TEXT(input));
  }
  int64_t row = *(const int32_t *)tfrt_input(context, ROW)->data;
  int64_t left = *(const int32_t *)tfrt_input(context, COUNT)->data - row;
  int64_t done = row - *(const int32_t *)tfrt_input(context, FIRST)->data;
  bool goes_on = left > 0 && !repays_sharing(tfrt_context_engine(context)->executor, done, left,
                                             *(const int64_t *)tfrt_input(context, START)->data);
  return tfrt_output_scalar(context, 0, TFRT_BOOL, &goes_on);
}

const tfrt_kernel_def tfrt_pace_kernels[] = {
    {"tfrt.now", .prepare = check_form, .config = &(const form){0, TFRT_INT64}, .run = now_run,
     .is_stateful = true},
    {"tfrt.goes_on_alone", .prepare = check_form, .config = &(const form){4, TFRT_BOOL},
     .run = goes_on_alone_run},
    {0},
};
