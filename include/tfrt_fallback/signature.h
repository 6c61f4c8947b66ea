/* A signature is a function of a model. Any number of threads may run one at once. */
#ifndef TFRT_FALLBACK_SIGNATURE_H
#define TFRT_FALLBACK_SIGNATURE_H

#include "tfrt_fallback/future.h"
#include "tfrt_fallback/tensor.h"

TFRT_BEGIN_DECLARATIONS

#define TFRT_UNKNOWN_RANK (-1)

/* An input or an output, as the model declares it. As in TensorFlow, the shape of a SavedModel's
 * input is a hint: only an op can object to another. */
typedef struct tfrt_port {
  size_t struct_size;
  const char *name;    /* NULL for an MLIR function's unnamed argument or result. */
  tfrt_dtype dtype;    /* TFRT_NO_DTYPE if any will do. */
  int32_t rank;        /* Or TFRT_UNKNOWN_RANK. */
  const int64_t *dims; /* -1 for an unknown size. */
  bool has_default;    /* The input may be passed as NULL. */
} tfrt_port;

TFRT_API const char *tfrt_signature_name(const tfrt_signature *signature);

/* The ports, in the order that calls use: by name for a SavedModel. NULL past the end. */
TFRT_API size_t tfrt_signature_input_count(const tfrt_signature *signature);
TFRT_API size_t tfrt_signature_output_count(const tfrt_signature *signature);
TFRT_API const tfrt_port *tfrt_signature_input(const tfrt_signature *signature, size_t index);
TFRT_API const tfrt_port *tfrt_signature_output(const tfrt_signature *signature, size_t index);

/* A port's position. Fails with INVALID_ARGUMENT, listing the names. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_signature_find_input(const tfrt_signature *signature,
                                                             const char *name, size_t *out_index);
TFRT_API TFRT_MUST_USE tfrt_status tfrt_signature_find_output(const tfrt_signature *signature,
                                                              const char *name, size_t *out_index);

typedef enum tfrt_priority {
  TFRT_PRIORITY_NORMAL = 0,
  TFRT_PRIORITY_LOW = 1 /* Waits in a batch queue's low-priority lane, if it has one. */
} tfrt_priority;

/* Each array has one entry for each output, and is borrowed for the call. */
typedef struct tfrt_run_options {
  size_t struct_size;
  /* The request fails with DEADLINE_EXCEEDED after this long. A running kernel finishes first. The
   * default is TFRT_FOREVER. */
  int64_t timeout_ns;
  tfrt_priority priority;
  /* An output whose entry is false is returned as NULL. By default all are wanted. */
  const bool *wanted_outputs;
  /* A numeric output whose entry is not NULL is put there, and its tensor wraps that memory, which
   * must last until the request ends. One that does not fit fails it with OUT_OF_RANGE. */
  void *const *output_buffers;
  const size_t *output_buffer_sizes;
} tfrt_run_options;

/* Runs a request on the calling thread, with help from idle workers, and returns when it has ended.
 * `inputs` is borrowed for the call, and `options` may be NULL. On success the caller owns each of
 * `out_outputs`, which may outlive the model; on failure they are NULL, and the model stays usable.
 * Fails with INVALID_ARGUMENT if a count or a dtype does not fit the signature. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_signature_run(const tfrt_signature *signature,
                                                      const tfrt_run_options *options,
                                                      tfrt_tensor *const *inputs,
                                                      size_t input_count, tfrt_tensor **out_outputs,
                                                      size_t output_count);

/* Starts a request and returns at once, having run no kernel. The request holds its inputs and its
 * model until it ends, and reads neither once `out_future` is ready. If this call fails, nothing
 * was started. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_signature_start(const tfrt_signature *signature,
                                                        const tfrt_run_options *options,
                                                        tfrt_tensor *const *inputs,
                                                        size_t input_count,
                                                        tfrt_future **out_future);

/* Waits for a future that tfrt_signature_start made, if need be, and then returns as
 * tfrt_signature_run does. It may be called more than once. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_future_outputs(tfrt_future *future,
                                                       tfrt_tensor **out_outputs,
                                                       size_t output_count);

TFRT_END_DECLARATIONS
#endif
