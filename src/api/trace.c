/* Recording a trace, and writing it for Perfetto. */
#include <inttypes.h>

#include "api/runtime.h"
#include "base/map.h"
#include "base/quote.h"
#include "executor/recorder.h"

enum { DEFAULT_EVENTS = 250000, PIECE_SIZE = 1 << 16 };

tfrt_status tfrt_trace_start(tfrt_runtime *runtime, size_t max_events) {
  size_t capacity = max_events ? TFRT_MIN(max_events, SIZE_MAX / 1024) : DEFAULT_EVENTS;
  tfrt_trace *trace = tfrt_allocate(runtime->engine.memory, 1,
                                    sizeof *trace + capacity * sizeof *trace->events),
             *none = NULL;
  if (!trace) return tfrt_out_of_memory();
  *trace = (tfrt_trace){tfrt_now(), capacity};
  if (atomic_compare_exchange_strong(&tfrt_executor_recorder(runtime->engine.executor)->trace,
                                     &none, trace))
    return NULL;
  tfrt_free(trace);
  return tfrt_status_create(TFRT_FAILED_PRECONDITION, "the runtime is recording a trace already");
}

tfrt_status tfrt_trace_stop(tfrt_runtime *runtime, tfrt_trace **out_trace) {
  *out_trace = tfrt_recorder_stop(tfrt_executor_recorder(runtime->engine.executor));
  return *out_trace
             ? NULL
             : tfrt_status_create(TFRT_FAILED_PRECONDITION, "the runtime is not recording a trace");
}

void tfrt_trace_release(tfrt_trace *trace) { tfrt_free(trace); }

bool tfrt_trace_is_cut(const tfrt_trace *trace) { return trace->count > trace->capacity; }
size_t tfrt_trace_event_count(const tfrt_trace *trace) {
  return tfrt_trace_is_cut(trace) ? trace->capacity : trace->count;
}

const tfrt_event *tfrt_trace_event(const tfrt_trace *trace, size_t index) {
  return index < tfrt_trace_event_count(trace) ? &trace->events[index].event : NULL;
}

static void write_entry(tfrt_text *text, const tfrt_event *event, char phase, int64_t time,
                        size_t id) {
  static const char categories[][8] = {"", "kernel", "help", "steal", "wait", "batch"};
  tfrt_text_format(text,
                   ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":1,\"tid\":%" PRIu32 ",\"ts\":%.3f",
                   phase, categories[event->kind], event->thread, (double)time / 1000);
  if (phase == 'X') tfrt_text_format(text, ",\"dur\":%.3f", (double)event->duration_ns / 1000);
  if (event->kind == TFRT_EVENT_BATCH) tfrt_text_format(text, ",\"id\":%zu", id);
  tfrt_text_add(text, ",\"name\":\"");
  tfrt_text_escape(text, event->name, TFRT_QUOTE_JSON);
  if (*event->detail) {
    tfrt_text_format(text, "\",\"args\":{\"%s\":\"",
                     event->kind == TFRT_EVENT_KERNEL ? "node" : "size");
    tfrt_text_escape(text, event->detail, TFRT_QUOTE_JSON);
  }
  tfrt_text_add(text, *event->detail ? "\"}}" : "\"}");
}

static tfrt_status name_thread(tfrt_text *text, tfrt_map *named, tfrt_arena *arena,
                               const tfrt_event *event) {
  tfrt_bytes key = {(const char *)&event->thread, sizeof event->thread};
  if (tfrt_map_get(named, key)) return NULL;
  tfrt_text_format(text,
                   ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,\"tid\":%" PRIu32
                   ",\"args\":{\"name\":\"%s %" PRIu32 "\"}}",
                   event->thread, event->worker < 0 ? "thread" : "worker",
                   event->worker < 0 ? event->thread : (uint32_t)event->worker);
  return tfrt_map_put(named, arena, key, named);
}

tfrt_status tfrt_trace_write(const tfrt_trace *trace, tfrt_write_fn *write, void *user_data) {
  tfrt_arena arena = tfrt_arena_make(tfrt_memory_of(trace));
  tfrt_text text = tfrt_text_make(arena.memory);
  tfrt_map named = {0};
  tfrt_text_add(
      &text,
      "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
      "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"tfrt_fallback\"}}");
  tfrt_status status = NULL;
  const tfrt_event *event;
  for (size_t i = 0; !status && !text.failed && (event = tfrt_trace_event(trace, i)); i++) {
    if (text.size > PIECE_SIZE) {
      write(user_data, text.data, text.size);
      text.size = 0;
    }
    status = name_thread(&text, &named, &arena, event);
    /* A batch moves between threads, so it gets a track of its own. */
    bool is_batch = event->kind == TFRT_EVENT_BATCH;
    write_entry(&text, event,
                is_batch                          ? 'b'
                : event->kind == TFRT_EVENT_STEAL ? 'i'
                                                  : 'X',
                event->start_ns, i);
    if (is_batch) write_entry(&text, event, 'e', event->start_ns + event->duration_ns, i);
  }
  tfrt_text_add(&text, "\n]}\n");
  if (!status) status = tfrt_text_status(&text);
  if (!status) write(user_data, text.data, text.size);
  tfrt_text_deinit(&text);
  tfrt_arena_deinit(&arena);
  return status;
}
