/* usage: swap_versions tests/data/half_plus_two
 * Replaces a model again and again while clients call it, and loses no request. A client takes a
 * reference under a short lock; the old version is freed when its last request has ended. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tfrt_fallback/tfrt_fallback.h>

enum { CLIENTS = 4, VERSIONS = 20 };

static tfrt_runtime *runtime;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tfrt_model *current;
static atomic_bool is_done;
static atomic_long sent, answered;

static void check(tfrt_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tfrt_status_message(status));
  exit(EXIT_FAILURE);
}

static void serve_new_version(const char *path) {
  tfrt_model *fresh;
  check(tfrt_model_load(runtime, path, NULL, &fresh)); /* Warmed up, while the old one serves. */
  pthread_mutex_lock(&lock);
  tfrt_model *old = current;
  current = fresh;
  pthread_mutex_unlock(&lock);
  tfrt_model_release(old);
}

static tfrt_future *start_request(tfrt_tensor *x) {
  pthread_mutex_lock(&lock);
  tfrt_model *model = tfrt_model_retain(current);
  pthread_mutex_unlock(&lock);
  const tfrt_signature *signature;
  tfrt_future *future;
  check(tfrt_model_find_signature(model, NULL, &signature));
  check(tfrt_signature_start(signature, NULL, &x, 1, &future));
  tfrt_model_release(model); /* The request has a reference of its own. */
  return future;
}

static void *run_client(void *x) {
  do {
    tfrt_tensor *y;
    tfrt_future *future = start_request(x);
    sent++;
    check(tfrt_future_outputs(future, &y, 1));
    answered += *(const float *)tfrt_tensor_data(y) == 4.0F;
    tfrt_tensor_release(y);
    tfrt_future_release(future);
  } while (!is_done);
  return NULL;
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "";
  tfrt_tensor *x;
  check(tfrt_runtime_create(NULL, &runtime));
  check(
      tfrt_tensor_create(runtime, TFRT_FLOAT32, (int64_t[]){1}, 1, &(float){4}, sizeof(float), &x));
  serve_new_version(path);

  pthread_t clients[CLIENTS];
  for (int i = 0; i < CLIENTS; i++) {
    if (pthread_create(&clients[i], NULL, run_client, x)) return EXIT_FAILURE;
  }
  for (int i = 1; i < VERSIONS; i++) serve_new_version(path);
  is_done = true;
  for (int i = 0; i < CLIENTS; i++) pthread_join(clients[i], NULL);

  printf("%d versions, %ld of %ld requests lost\n", VERSIONS, sent - answered, (long)sent);
  tfrt_tensor_release(x);
  tfrt_model_release(current);
  tfrt_runtime_release(runtime);
  return EXIT_SUCCESS;
}
