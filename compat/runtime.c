/* The process's runtimes, and the options that choose among them. */
#include "runtime.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "messages.pb-c.h"

enum { MAX_THREADS = 256, NS_PER_MS = 1000000 };

typedef struct op_library {
  struct op_library *next;
  char path[];
} op_library;

/* Each runtime has loaded all the libraries, in order. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tfrt_runtime *runtimes[MAX_THREADS + 1];
static op_library *libraries;

const char tfrt_compat_marker[] = "tfrt_fallback";

const char *TF_Version(void) { return "2.19.1+tfrt-fallback"; }

/* Programs expect warnings, and what PrintV2 writes, on standard error. */
static void print(void *user_data, tfrt_log_level level, const char *message) {
  (void)user_data;
  fprintf(stderr, "%s%s\n", level == TFRT_LOG_INFO ? "" : "tfrt_fallback: ", message);
}

static tfrt_status create(int32_t threads) {
  tfrt_runtime_options options = {sizeof options, .log = print,
                                  .worker_count = threads == 1 ? TFRT_NO_WORKERS : threads};
  tfrt_runtime *runtime;
  tfrt_status status = tfrt_runtime_create(&options, &runtime);
  for (const op_library *library = libraries; !status && library; library = library->next) {
    status = tfrt_runtime_load_op_library(runtime, library->path);
  }
  if (status) {
    tfrt_runtime_release(runtime);
  } else {
    runtimes[threads] = runtime;
  }
  return status;
}

tfrt_status compat_runtime(const TF_SessionOptions *options, tfrt_runtime **out_runtime) {
  if (options && options->is_remote) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "a session cannot have a remote target");
  }
  const char *variable = getenv("TF_NUM_INTRAOP_THREADS");
  long threads = options ? options->thread_count : 0;
  if (threads <= 0 && variable) threads = strtol(variable, NULL, 10);
  threads = threads < 0 ? 0 : threads > MAX_THREADS ? MAX_THREADS : threads;
  pthread_mutex_lock(&lock);
  tfrt_status status = runtimes[threads] ? NULL : create((int32_t)threads);
  *out_runtime = runtimes[threads];
  pthread_mutex_unlock(&lock);
  return status;
}

tfrt_status compat_threadless_runtime(tfrt_runtime **out_runtime) {
  return compat_runtime(&(TF_SessionOptions){.thread_count = 1}, out_runtime);
}

static tfrt_status load_everywhere(const char *path) {
  op_library **end = &libraries;
  for (; *end; end = &(*end)->next) {
    if (strcmp((*end)->path, path) == 0) return NULL;
  }
  if (!runtimes[1]) TRY(create(1));
  for (size_t i = 0; i <= MAX_THREADS; i++) {
    if (runtimes[i]) TRY(tfrt_runtime_load_op_library(runtimes[i], path));
  }
  *end = calloc(1, sizeof **end + strlen(path) + 1);
  if (!*end) return compat_out_of_memory();
  stpcpy((*end)->path, path);
  return NULL;
}

tfrt_status compat_load_op_library(const char *path) {
  REQUIRE(path, "the op library's path is NULL");
  char *absolute = realpath(path, NULL); /* The working directory may be another later. */
  pthread_mutex_lock(&lock);
  tfrt_status status = load_everywhere(absolute ? absolute : path);
  pthread_mutex_unlock(&lock);
  free(absolute);
  return status;
}

static int64_t to_timeout(int64_t milliseconds) {
  bool is_limit = milliseconds > 0 && milliseconds < INT64_MAX / NS_PER_MS;
  return is_limit ? milliseconds * NS_PER_MS : TFRT_FOREVER;
}

tfrt_status compat_read_timeout(const TF_Buffer *run_options, int64_t *timeout_ns) {
  if (!run_options || !run_options->length) return NULL;
  Compat__RunOptions *message =
      compat__run_options__unpack(NULL, run_options->length, run_options->data);
  REQUIRE(message, "the RunOptions cannot be parsed");
  if (message->timeout_in_ms > 0) *timeout_ns = to_timeout(message->timeout_in_ms);
  compat__run_options__free_unpacked(message, NULL);
  return NULL;
}

TF_SessionOptions *TF_NewSessionOptions(void) { return calloc(1, sizeof(TF_SessionOptions)); }
void TF_DeleteSessionOptions(TF_SessionOptions *options) { free(options); }

void TF_SetTarget(TF_SessionOptions *options, const char *target) {
  options->is_remote = target && *target;
}

static tfrt_status set_config(TF_SessionOptions *options, const void *proto, size_t size) {
  Compat__ConfigProto *config = compat__config_proto__unpack(NULL, size, proto);
  REQUIRE(config, "the ConfigProto cannot be parsed");
  options->thread_count = config->intra_op_parallelism_threads;
  options->timeout_ns = to_timeout(config->operation_timeout_in_ms);
  compat__config_proto__free_unpacked(config, NULL);
  return NULL;
}

void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t size, TF_Status *status) {
  compat_report(status, set_config(options, proto, size));
}
