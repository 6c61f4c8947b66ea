/* Traces, counters and drawings. */
#include "base/text.h"
#include "support/program.h"

/* Its names hold a quote, a backslash, a line end, a control byte and a byte that is no UTF-8. */
static const char program[] = TYPES
    "func.func @main(%x: !F, %w: !F) -> (!F, !F) {\n"
    "  %a = \"tf.MatMul\"(%x, %w) : (!F, !F) -> !F loc(\"a\\22\\5C\\0A\\01\\FF&\")\n"
    "  %b = \"tf.BatchFunction\"(%x) {f = @pass, shared_name = \"q\\22\\0A\", num_batch_threads = "
    "1,\n"
    "    max_batch_size = 4, allowed_batch_sizes = [4], batch_timeout_micros = 0,\n"
    "    operandSegmentSizes = array<i32: 1, 0>} : (!F) -> !F\n"
    "  return %a, %b : !F, !F }\n"
    "func.func private @pass(%x: !F) -> !F { return %x : !F }\n";

static void append(void *text, const char *data, size_t size) {
  tfrt_text_append(text, data, size);
}

static void deinit_text(void *text) {
  tfrt_text_deinit(text);
  tfrt_free(text);
}

static tfrt_text *new_text(void) {
  tfrt_text *text = tfrt_allocate(test_memory(), 1, sizeof *text);
  *text = tfrt_text_make(test_memory());
  test_defer(deinit_text, text);
  return text;
}

#define ASSERT_HAS(text, part)                                                  \
  ck_assert_msg(strstr(tfrt_text_string(text), part), "no %s in %.3000s", part, \
                tfrt_text_string(text))

static tfrt_status call_with(const tfrt_model *model, int64_t width) {
  return TRY_CALL(test_signature(model, NULL),
                  INPUTS(ZEROS(TFRT_FLOAT32, DIMS(3, 2)), ZEROS(TFRT_FLOAT32, DIMS(width, 2))));
}

static size_t count_events(const tfrt_trace *trace, tfrt_event_kind kind) {
  size_t count = 0;
  for (size_t i = 0; i < tfrt_trace_event_count(trace); i++)
    count += tfrt_trace_event(trace, i)->kind == kind;
  return count;
}

START_TEST(a_trace_has_the_kernels_and_batches_with_names_escaped) {
  tfrt_runtime *runtime = test_runtime(test_worker_setting(_i));
  tfrt_model *model = test_program(runtime, program);
  tfrt_trace *trace;
  ASSERT_FAILS(tfrt_trace_stop(runtime, &trace), TFRT_FAILED_PRECONDITION, "not recording");
  ASSERT_OK(call_with(model, 2));
  ASSERT_OK(tfrt_trace_start(runtime, 1000));
  ASSERT_FAILS(tfrt_trace_start(runtime, 1000), TFRT_FAILED_PRECONDITION, "already");
  ASSERT_OK(call_with(model, 2));
  ASSERT_OK(tfrt_trace_stop(runtime, &trace));
  ck_assert_uint_eq(count_events(trace, TFRT_EVENT_KERNEL), 2);
  ck_assert_uint_eq(count_events(trace, TFRT_EVENT_BATCH), 1);
  tfrt_text *json = new_text();
  ASSERT_OK(tfrt_trace_write(trace, append, json));
  ASSERT_HAS(json, "\"node\":\"a\\\"\\\\\\n\\u0001\xEF\xBF\xBD&\"");
  ASSERT_HAS(json, "3 rows, run as 4");
  tfrt_trace_release(trace);
}
END_TEST

START_TEST(a_full_trace_says_so_and_one_left_running_is_freed) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model *model = test_program(runtime, program);
  tfrt_trace *trace;
  ASSERT_OK(tfrt_trace_start(runtime, 1));
  ASSERT_OK(call_with(model, 2));
  ASSERT_OK(tfrt_trace_stop(runtime, &trace));
  ck_assert(tfrt_trace_is_cut(trace) && tfrt_trace_event(trace, 0) && !tfrt_trace_event(trace, 1));
  tfrt_trace_release(trace);
  ASSERT_OK(tfrt_trace_start(runtime, 1));
}
END_TEST

START_TEST(counters_count_and_labels_are_escaped) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_model *model = test_program(runtime, program);
  ASSERT_OK(call_with(model, 2));
  tfrt_text *text = new_text();
  tfrt_metrics_source sources[] = {{sizeof *sources, "m\\", model},
                                   {sizeof *sources, "again", model}};
  ASSERT_OK(tfrt_metrics_write(runtime, sources, 2, append, text));
  ASSERT_HAS(text, "tfrt_workers 0\n");
  ASSERT_HAS(
      text,
      "counter\ntfrt_requests_total{model=\"m\\\\\"} 1\ntfrt_requests_total{model=\"again\"} 1\n");
  ASSERT_HAS(text, "shared_name=\"q\\\"\\n\",queue=\"\",le=\"2\"} 0\n");
  ASSERT_HAS(text, "shared_name=\"q\\\"\\n\",queue=\"\",le=\"4\"} 1\n");
  ASSERT_FAILS(call_with(model, 5), TFRT_INVALID_ARGUMENT, "MatMul");
  tfrt_model_counters counters = {sizeof counters};
  tfrt_model_read_counters(model, &counters);
  ck_assert(counters.requests == 2 && counters.failures == 1);
  sources[1].model = NULL;
  ASSERT_FAILS(tfrt_metrics_write(runtime, sources, 2, append, text), TFRT_INVALID_ARGUMENT,
               "either");
}
END_TEST

START_TEST(a_drawing_has_streams_and_futures) {
  tfrt_text *dot = new_text();
  ASSERT_OK(tfrt_signature_draw(test_signature(test_program(test_runtime(1), program), NULL),
                                append, dot));
  ASSERT_HAS(dot, "label=\"stream 1\"");
  ASSERT_HAS(dot, "f1_start -> f1_");
  ASSERT_HAS(dot, "label=\"future\"");
  ASSERT_HAS(dot, "MatMul\\na\\\"\\\\\\n\xEF\xBF\xBD\xEF\xBF\xBD&amp;\"");
}
END_TEST

START_TEST(a_hosts_batch_queue_can_be_traced) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_model *model =
      test_program(runtime, TYPES "func.func @main(%x: !F) -> !F { return %x : !F }");
  tfrt_batch_queue *queue;
  ASSERT_OK(tfrt_batch_queue_for_signature(test_signature(model, NULL), NULL, &queue));
  ASSERT_OK(tfrt_trace_start(runtime, 100));
  ASSERT_OK(TRY_CALL(tfrt_batch_queue_signature(queue), INPUTS(F32(DIMS(2), 1, 2))));
  tfrt_trace *trace;
  ASSERT_OK(tfrt_trace_stop(runtime, &trace));
  ck_assert_uint_eq(count_events(trace, TFRT_EVENT_BATCH), 1);
  tfrt_trace_release(trace);
  tfrt_batch_queue_release(queue);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_trace_has_the_kernels_and_batches_with_names_escaped, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_test(tests, a_full_trace_says_so_and_one_left_running_is_freed);
  tcase_add_test(tests, counters_count_and_labels_are_escaped);
  tcase_add_test(tests, a_drawing_has_streams_and_futures);
  tcase_add_test(tests, a_hosts_batch_queue_can_be_traced);
}
