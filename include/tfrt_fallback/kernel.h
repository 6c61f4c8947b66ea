/* The host's own kernels: for a custom op, or in place of a native kernel. */
#ifndef TFRT_FALLBACK_KERNEL_H
#define TFRT_FALLBACK_KERNEL_H

#include "tfrt_fallback/tensor.h"

TFRT_BEGIN_DECLARATIONS

/* One op of a model, while it is being loaded. */
typedef struct tfrt_kernel_node tfrt_kernel_node;

/* One run of that op. One thread at a time may use it. */
typedef struct tfrt_kernel_context tfrt_kernel_context;

typedef struct tfrt_kernel {
  size_t struct_size;
  const char *op; /* As the model names it: "ZeroOut". */
  /* Serve only the nodes whose attribute T is this. By default, all. */
  tfrt_dtype dtype;
  /* Its outputs depend only on its inputs and attributes, and it has no effect. It may then run at
   * load, once for equal nodes, or not at all. Otherwise it runs in order with other effects. */
  bool is_pure;
  void *user_data;

  /* Called at load for each node, perhaps more than once, to make the state that its runs share.
   * An error fails the load. Without it, the state is `user_data`. */
  tfrt_status (*prepare)(void *user_data, const tfrt_kernel_node *node, void **out_state);
  /* Gets each state that `prepare` made, at the latest when the model is freed. May be NULL. */
  void (*destroy)(void *state);

  /* Set one of these. Many requests call it at once, on workers and on callers, so it should not
   * block. `run` sets every output and returns. `start` arranges for that, and for one call of
   * tfrt_kernel_complete, from any thread; meanwhile the request holds no thread. */
  tfrt_status (*run)(void *state, tfrt_kernel_context *context);
  void (*start)(void *state, tfrt_kernel_context *context);
} tfrt_kernel;

/* Copies `kernel`, for the models that are loaded from now on. It goes before native kernels, and
 * before those registered earlier. Thread-safe. Constants, calls, branches and loops cannot be
 * replaced. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_runtime_register_kernel(tfrt_runtime *runtime,
                                                                const tfrt_kernel *kernel);

/* What a plug-in defines, for `tfrt-fallback --plugin`: it registers its kernels. */
TFRT_API tfrt_status tfrt_plugin_register(tfrt_runtime *runtime);

/* Attributes, in `prepare`. TensorFlow's own ops have their defaults. One that is absent is
 * NOT_FOUND, and one of another kind INVALID_ARGUMENT. What they point to lasts as long as the
 * state. */

TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_bool(const tfrt_kernel_node *node,
                                                       const char *name, bool *out_value);
TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_int(const tfrt_kernel_node *node,
                                                      const char *name, int64_t *out_value);
TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_float(const tfrt_kernel_node *node,
                                                        const char *name, float *out_value);
TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_dtype(const tfrt_kernel_node *node,
                                                        const char *name, tfrt_dtype *out_value);

/* A NUL follows the string. `out_size` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_string(const tfrt_kernel_node *node,
                                                         const char *name, const char **out_value,
                                                         size_t *out_size);

/* A tensor as it is; a list as a vector of bool, int64, float32 or string, with dtypes as int64; a
 * shape of known rank as a vector of int64. An empty list is of int64. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_attribute_tensor(const tfrt_kernel_node *node,
                                                         const char *name,
                                                         const tfrt_tensor **out_value);

/* A run. The inputs of TensorFlow's own ops have been checked in number and dtype; for any other op
 * that is the kernel's job, as shapes always are. */

TFRT_API size_t tfrt_kernel_input_count(const tfrt_kernel_context *context);
TFRT_API size_t tfrt_kernel_output_count(const tfrt_kernel_context *context);

/* Borrowed until the run ends; to keep it longer, copy it. NULL past the end. */
TFRT_API const tfrt_tensor *tfrt_kernel_input(const tfrt_kernel_context *context, size_t index);

/* Makes an output of numbers or bools, and gives its elements to fill in. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_kernel_allocate_output(tfrt_kernel_context *context,
                                                               size_t index, tfrt_dtype dtype,
                                                               const int64_t *dims, size_t rank,
                                                               void **out_data);

/* Makes an output of a tensor that exists, such as an input or a string tensor. It is borrowed. An
 * output that the model does not use may be set all the same. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_kernel_set_output(tfrt_kernel_context *context,
                                                          size_t index, const tfrt_tensor *tensor);

/* For tfrt_parallel_for, tasks and new tensors. */
TFRT_API tfrt_runtime *tfrt_kernel_runtime(const tfrt_kernel_context *context);

/* The model's resources. Declare those that a kernel uses by name as mutable at load. */
TFRT_API tfrt_resource_manager *tfrt_kernel_resources(const tfrt_kernel_context *context);

/* The container and name of the resource that an input is a handle to, for use with that manager.
 */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_kernel_resource_name(const tfrt_kernel_context *context,
                                                             size_t index,
                                                             const char **out_container,
                                                             const char **out_name);

/* Whether the request has failed, been cancelled or expired. A long kernel may then end early. */
TFRT_API bool tfrt_kernel_should_stop(const tfrt_kernel_context *context);

/* Ends a run that `start` began, and with it the context. Consumes `status`. */
TFRT_API void tfrt_kernel_complete(tfrt_kernel_context *context, tfrt_status status);

TFRT_END_DECLARATIONS
#endif
