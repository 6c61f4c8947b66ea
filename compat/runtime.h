/* TensorFlow's interface has no runtime object, so the process keeps one for each thread count. */
#pragma once

#include "status.h"
#include "tfrt_fallback/tfrt_fallback.h"

struct TF_SessionOptions {
  int32_t thread_count; /* 0 for the default. */
  int64_t timeout_ns;   /* 0 if it was never set. */
  bool is_remote;
};

/* The runtime is borrowed, and lasts as long as the process. `options` may be NULL. */
tfrt_status compat_runtime(const TF_SessionOptions *options, tfrt_runtime **out_runtime);

/* One without workers, for what runs no model. */
tfrt_status compat_threadless_runtime(tfrt_runtime **out_runtime);

/* For every runtime, also those that come later. */
tfrt_status compat_load_op_library(const char *path);

/* Replaces `*timeout_ns` if those RunOptions, which may be NULL, have a timeout. */
tfrt_status compat_read_timeout(const TF_Buffer *run_options, int64_t *timeout_ns);
