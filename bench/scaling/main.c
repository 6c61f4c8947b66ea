/* Does ten times the work take ten times the time and memory? Each case runs at a size and at a
 * tenth of it, on a thread with a small stack. Every trial has a new process, so that neither size
 * finds its pages or its caches warm, and the quickest of its rounds counts.
 *
 *   scaling_bench [CASE [SIZE [ROUNDS]]]     SIZE is the larger of the two. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "programs.h"
#include "tfrt_fallback/tfrt_fallback.h"

#define PROGRAM_FILE "program"

enum { STACK_SIZE = 256 * 1024, REQUESTS_PER_CLIENT = 2000, USUAL_ROUNDS = 3 };

typedef struct {
  const char *name;
  size_t size;
  void (*write)(FILE *file, size_t size);
  enum { ONCE, REQUESTS, CLIENTS } sending; /* What else the size counts. */
} scaling_case;

static const scaling_case cases[] = {
    {"nodes", 1000000, write_chain},         {"graph_nodes", 200000, write_graph_chain},
    {"constants", 100000, write_constants},  {"fan", 100000, write_fan},
    {"streams", 50000, write_streams},       {"variables", 50000, write_variables},
    {"signatures", 20000, write_signatures}, {"branches", 20000, write_branches},
    {"nesting", 20000, write_nesting},       {"loops", 10000, write_loops},
    {"functions", 50000, write_functions},   {"vocabulary", 1000000, write_vocabulary},
    {"turns", 10000000, write_loop},         {"requests", 2000000, write_echo, REQUESTS},
    {"clients", 200, write_echo, CLIENTS},
};

typedef struct {
  const scaling_case *of;
  size_t size;
  const tfrt_signature *signature;
  tfrt_runtime *runtime;
  double load_seconds, run_seconds, megabytes;
} trial;

static void must(tfrt_status status) {
  if (!status) return;
  (void)fprintf(stderr, "%s\n", tfrt_status_message(status));
  exit(EXIT_FAILURE);
}

static void insist(bool holds, const char *complaint) {
  if (!holds) must(tfrt_status_create(TFRT_INTERNAL, "%s", complaint));
}

/* The most that has been resident in this process. */
static double peak_megabytes(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  return (double)usage.ru_maxrss * 1024 / 1e6;
}

/* Not the wall's clock, so that other programs on the machine matter less. */
static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static pthread_t start_thread(void *(*run)(void *), trial *self) {
  pthread_attr_t attrs;
  pthread_t thread = 0;
  insist(!pthread_attr_init(&attrs) && !pthread_attr_setstacksize(&attrs, STACK_SIZE) &&
             !pthread_create(&thread, &attrs, run, self),
         "cannot start a thread");
  pthread_attr_destroy(&attrs);
  return thread;
}

static void *send_requests(void *argument) {
  const trial *self = argument;
  size_t count = self->of->sending == ONCE       ? 1
                 : self->of->sending == REQUESTS ? self->size
                                                 : REQUESTS_PER_CLIENT;
  int32_t size = (int32_t)self->size;
  tfrt_tensor *input, *output;
  must(tfrt_tensor_create(self->runtime, TFRT_INT32, NULL, 0, &size, sizeof size, &input));
  for (size_t i = 0; i < count; i++) {
    must(tfrt_signature_run(self->signature, NULL, &input, 1, &output, 1));
    insist(*(const int32_t *)tfrt_tensor_data(output) == size, "the answer is wrong");
    tfrt_tensor_release(output);
  }
  tfrt_tensor_release(input);
  return NULL;
}

static void send_from_clients(trial *self) {
  pthread_t *clients = calloc(self->size, sizeof *clients);
  insist(clients, "out of memory");
  for (size_t i = 0; i < self->size; i++) clients[i] = start_thread(send_requests, self);
  for (size_t i = 0; i < self->size; i++) pthread_join(clients[i], NULL);
  free(clients);
}

static void *load_and_run(void *argument) {
  trial *self = argument;
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS};
  must(tfrt_runtime_create(&options, &self->runtime));
  double start = cpu_seconds();
  tfrt_model *model;
  must(tfrt_model_load(self->runtime, PROGRAM_FILE, NULL, &model));
  const char *feed = tfrt_model_placeholder(model, 0), *fetch = tfrt_model_last_node(model, 0);
  tfrt_subgraph whole = {sizeof whole, &feed, 1, &fetch, 1};
  must(feed ? tfrt_model_compile(model, &whole, &self->signature)
            : tfrt_model_find_signature(model, "main", &self->signature));
  double loaded = cpu_seconds();
  if (self->of->sending == CLIENTS) {
    send_from_clients(self);
  } else {
    send_requests(self);
  }
  self->load_seconds = loaded - start;
  self->run_seconds = cpu_seconds() - loaded;
  self->megabytes = peak_megabytes();
  tfrt_model_release(model);
  tfrt_runtime_release(self->runtime);
  return NULL;
}

static double seconds_of(const trial *self) { return self->load_seconds + self->run_seconds; }

static void write_program(const scaling_case *of, size_t size) {
  FILE *file = fopen(PROGRAM_FILE, "w");
  insist(file, "cannot write the program");
  of->write(file, size);
  insist(fclose(file) == 0, "cannot write the program");
}

/* `shared` is memory that the parent sees. */
static void run_in_child(trial *shared) {
  (void)fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    pthread_join(start_thread(load_and_run, shared), NULL);
    exit(EXIT_SUCCESS);
  }
  int outcome = 0;
  insist(child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0, "a trial failed");
}

/* Keeps the quicker of a new trial and `best`. */
static void measure(trial *best) {
  trial *shared =
      mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  insist(shared != MAP_FAILED, "out of memory");
  *shared = (trial){best->of, best->size};
  write_program(best->of, best->size);
  run_in_child(shared);
  if (!best->megabytes || seconds_of(shared) < seconds_of(best)) *best = *shared;
  munmap(shared, sizeof *shared);
  unlink(PROGRAM_FILE);
  unlink(VOCABULARY_FILE);
}

static void compare_sizes(const scaling_case *of, size_t size, size_t rounds) {
  trial small = {of, size / 10}, large = {of, size};
  insist(small.size > 0 && size <= INT32_MAX && rounds > 0,
         "the size must be an int32 of at least 10, and the rounds at least 1");
  for (size_t round = 0; round < rounds; round++) {
    measure(&small);
    measure(&large);
  }
  printf("%-12s %9zu %8.3f %8.3f %8.1f %11.1f %13.1f\n", of->name, size, large.load_seconds,
         large.run_seconds, large.megabytes, seconds_of(&large) / seconds_of(&small),
         large.megabytes / small.megabytes);
}

int main(int argc, char **argv) {
  char folder[] = P_tmpdir "/tfrt-scaling-XXXXXX";
  insist(mkdtemp(folder) && chdir(folder) == 0, "cannot make a folder");
  printf("%-12s %9s %8s %8s %8s %11s %13s\n", "case", "size", "load s", "run s", "peak MB",
         "time ratio", "memory ratio");
  bool has_run = false;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (argc > 1 && strcmp(argv[1], cases[i].name) != 0) continue;
    compare_sizes(&cases[i], argc > 2 ? strtoul(argv[2], NULL, 10) : cases[i].size,
                  argc > 3 ? strtoul(argv[3], NULL, 10) : USUAL_ROUNDS);
    has_run = true;
  }
  rmdir(folder);
  insist(has_run, "there is no such case");
  return EXIT_SUCCESS;
}
