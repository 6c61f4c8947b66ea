/* Times tf.map_fn with two workers and with none, beside the same rows in an ordinary loop. Each
 * worker is pinned to a CPU of its own. The four ways take turns, and each one's median counts. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tfrt_fallback/tfrt_fallback.h"

enum { PLAIN_ALONE, MAPPED_ALONE, PLAIN_HELPED, MAPPED_HELPED, WAYS };
enum { ROUNDS = 9, ROUND_NS = 10000000 };

typedef struct {
  const char *name;
  int64_t dims[3];
  int32_t steps;
} workload;

static const workload workloads[] = {
    {"costly rows", {128, 32, 32}, 320},
    {"middling rows", {512, 32, 32}, 20},
    {"quick rows", {256, 2, 2}, 1},
    {"few quick rows", {4, 2, 2}, 1},
};

static void check(tfrt_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tfrt_status_message(status));
  exit(EXIT_FAILURE);
}

static void pin(void *user_data, size_t worker) {
  (void)user_data;
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus)) return;
  for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != worker) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

static double microseconds_per_run(const tfrt_signature *signature, tfrt_tensor *const *inputs) {
  size_t count = tfrt_signature_output_count(signature), runs = 0;
  int64_t start = tfrt_now(), elapsed;
  for (; (elapsed = tfrt_now() - start) < ROUND_NS; runs++) {
    tfrt_tensor *outputs[2];
    check(tfrt_signature_run(signature, NULL, inputs, 2, outputs, count));
    for (size_t i = 0; i < count; i++) tfrt_tensor_release(outputs[i]);
  }
  return (double)elapsed / 1000 / (double)runs;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void make_inputs(tfrt_runtime *runtime, const workload *load, tfrt_tensor **inputs) {
  size_t count = (size_t)(load->dims[0] * load->dims[1] * load->dims[2]);
  float *values = malloc(count * sizeof *values);
  if (!values) exit(EXIT_FAILURE);
  for (size_t i = 0; i < count; i++) values[i] = (float)(i % 7) / 7;
  check(tfrt_tensor_create(runtime, TFRT_FLOAT32, load->dims, 3, values, count * sizeof *values,
                           &inputs[0]));
  check(tfrt_tensor_create(runtime, TFRT_INT32, NULL, 0, &load->steps, sizeof load->steps,
                           &inputs[1]));
  free(values);
}

static void measure(const workload *load, tfrt_runtime *const *runtimes,
                    const tfrt_signature *const *signatures) {
  tfrt_tensor *inputs[WAYS][2];
  double times[WAYS][ROUNDS], us[WAYS];
  for (int way = 0; way < WAYS; way++) make_inputs(runtimes[way / 2], load, inputs[way]);
  for (int round = 0; round < ROUNDS; round++) {
    for (int way = 0; way < WAYS; way++)
      times[way][round] = microseconds_per_run(signatures[way], inputs[way]);
  }
  for (int way = 0; way < WAYS; way++) {
    qsort(times[way], ROUNDS, sizeof(double), compare);
    us[way] = times[way][ROUNDS / 2];
    tfrt_tensor_release(inputs[way][0]);
    tfrt_tensor_release(inputs[way][1]);
  }
  printf("%-15s %10.1f %12.2f %16.2f %15.2f\n", load->name, us[MAPPED_ALONE],
         us[MAPPED_ALONE] / us[MAPPED_HELPED], us[PLAIN_ALONE] / us[MAPPED_ALONE],
         us[PLAIN_HELPED] / us[MAPPED_HELPED]);
}

int main(void) {
  tfrt_runtime *runtimes[2];
  tfrt_model *models[2];
  const tfrt_signature *signatures[WAYS];
  for (size_t i = 0; i < 2; i++) {
    tfrt_runtime_options options = {sizeof options, .worker_count = i ? 2 : TFRT_NO_WORKERS,
                                    .on_worker_start = pin};
    check(tfrt_runtime_create(&options, &runtimes[i]));
    check(tfrt_model_load(runtimes[i], MAP_FN_MODEL, NULL, &models[i]));
    check(tfrt_model_find_signature(models[i], "plain", &signatures[2 * i]));
    check(tfrt_model_find_signature(models[i], "mapped", &signatures[2 * i + 1]));
  }
  printf("%-15s %10s %12s %16s %15s\n", "speed-up", "us, none", "two vs none", "vs loop, none",
         "vs loop, two");
  for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
    measure(&workloads[i], runtimes, signatures);
  for (size_t i = 0; i < 2; i++) {
    tfrt_model_release(models[i]);
    tfrt_runtime_release(runtimes[i]);
  }
}
