/* A runtime owns threads and memory. Two runtimes in one process share nothing. */
#ifndef TFRT_FALLBACK_RUNTIME_H
#define TFRT_FALLBACK_RUNTIME_H

#include "tfrt_fallback/status.h"

TFRT_BEGIN_DECLARATIONS

/* As `worker_count`: start no thread, ever. Threads that wait do the work, and an event loop calls
 * tfrt_runtime_poll. Such a runtime, while idle, survives fork(). */
#define TFRT_NO_WORKERS (-1)

typedef enum tfrt_log_level {
  TFRT_LOG_INFO = 1,
  TFRT_LOG_WARNING = 2,
  TFRT_LOG_ERROR = 3
} tfrt_log_level;

/* Every callback may be called from any thread, several at once, and gets `user_data` first. */
typedef struct tfrt_runtime_options {
  size_t struct_size;
  void *user_data;

  /* The default is one worker for each CPU that the affinity mask and the cgroup quota allow. */
  int32_t worker_count;
  /* Called first on each new worker, to pin or name it. */
  void (*on_worker_start)(void *user_data, size_t worker_index);
  /* Lends the host's thread pool, of `worker_count` threads, in place of our workers. It must
   * arrange for `run(argument)` to be called once, soon, and not before it returns on this thread.
   */
  void (*schedule)(void *user_data, void (*run)(void *argument), void *argument);

  /* Receives warnings, and what ops such as PrintV2 write. By default they are dropped. */
  void (*log)(void *user_data, tfrt_log_level level, const char *message);

  /* Replace the allocator: both or neither. `allocate` returns memory aligned to 16 bytes, or NULL.
   * They are in use until the last handle that came from this runtime is released. */
  void *(*allocate)(void *user_data, size_t size);
  void (*deallocate)(void *user_data, void *pointer, size_t size);
  /* Bytes that the runtime may hold. Past them, calls fail with RESOURCE_EXHAUSTED. */
  size_t memory_limit;

  /* The widest instructions that kernels may use: "portable", "avx2" or "avx512". The default is
   * the CPU's best; one that it lacks is INVALID_ARGUMENT. */
  const char *instruction_set;

  /* Where ops with no native kernel run: "off", the path of libtensorflow, or "auto", the default,
   * which takes that path from the variable TFRT_FALLBACK_LIBTENSORFLOW or else asks the dynamic
   * loader. The library is opened when a model first needs it, and stays for the process. */
  const char *fallback;

  /* Past each of these, a call fails with RESOURCE_EXHAUSTED. */

  /* The elements of one tensor, not counting the text of strings. By default there is no limit. */
  size_t max_tensor_bytes;
  /* Calls, branches and loops within each other, while a request runs. The default is 100,000. */
  uint32_t max_call_depth;
  /* For a regular expression on one string, besides 100 for each byte. The default: 10 million. */
  uint32_t max_regex_steps;

  /* Past each of these, a call fails with INVALID_ARGUMENT. */

  /* The dimensions of any tensor. The default is the most that the library can hold, now 32. */
  uint32_t max_rank;
  /* Levels within each other in a model's file: protobuf's messages, TF1's branches and loops, and
   * MLIR's regions, attributes and types. The default, 256, fits a stack of 256 kB. For each level
   * more, a thread that loads, compiles or prints a model needs 1 kB more. */
  uint32_t max_nesting;
} tfrt_runtime_options;

/* `options` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_runtime_create(const tfrt_runtime_options *options,
                                                       tfrt_runtime **out_runtime);

/* Models hold a reference of their own. The last release finishes what is queued and then ends the
 * threads. */
TFRT_API tfrt_runtime *tfrt_runtime_retain(tfrt_runtime *runtime);
TFRT_API void tfrt_runtime_release(tfrt_runtime *runtime);

/* Loads a shared library of custom TensorFlow ops into libtensorflow, which this opens. Models that
 * are loaded afterwards can use them. They are trusted as the host's own code is, and TensorFlow
 * keeps them for the whole process. Fails with FAILED_PRECONDITION if the fallback is off. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_runtime_load_op_library(tfrt_runtime *runtime,
                                                                const char *path);

TFRT_API size_t tfrt_runtime_worker_count(const tfrt_runtime *runtime);

/* "portable", "avx2" or "avx512". */
TFRT_API const char *tfrt_runtime_instruction_set(const tfrt_runtime *runtime);

/* Which allocator is live: "jemalloc" if the program links it, "libc", or "host". */
TFRT_API const char *tfrt_runtime_allocator(const tfrt_runtime *runtime);

/* Bytes held now, by models, tensors and caches. */
TFRT_API size_t tfrt_runtime_memory_in_use(const tfrt_runtime *runtime);

TFRT_END_DECLARATIONS
#endif
