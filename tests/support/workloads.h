/* The models in tests/data, each with a request and its answer. */
#pragma once

#include "support/program.h"

enum { TEST_WORKLOADS = 8, TEST_MOST_PORTS = 3 };

typedef struct {
  const char *path;
  tfrt_tensor *inputs[TEST_MOST_PORTS];
  tfrt_tensor *expected;    /* The last output. */
  const char *feed, *fetch; /* For a GraphDef. */
} test_workload;

/* Number 0 has everything: a table, a variable, a loop, streams and a batch. */
test_workload test_workload_at(int index);

/* These only return errors, so any thread may call them. A wrong answer is INTERNAL. */
tfrt_status test_workload_start(const test_workload *workload, tfrt_model *model,
                                const tfrt_run_options *options, tfrt_future **out_future);
tfrt_status test_workload_finish(const test_workload *workload, tfrt_model *model,
                                 tfrt_future *moved);
tfrt_status test_workload_run(const test_workload *workload, tfrt_model *model);

/* Loads the model, runs the request blocking and then started, and releases the model. */
tfrt_status test_workload_round(const test_workload *workload, tfrt_runtime *runtime);
