/* The host's kernels behind the library's own kernel interface. Nothing that they do is trusted. */
#include "tfrt_fallback/kernel.h"

#include "api/options.h"
#include "api/runtime.h"
#include "compiler/traits.h"
#include "ops/registry.h"
#include "resources/resource.h"

typedef struct {
  tfrt_registered_kernel registered;
  tfrt_kernel kernel;
  tfrt_runtime *runtime;
  char name[]; /* "host.OP" */
} host_kernel;

typedef struct {
  const host_kernel *host;
  void *state;
  const tfrt_value *results;
  tfrt_resource_manager *resources;
} host_op;

struct tfrt_kernel_context {
  tfrt_context *inner;
  const host_op *op;
};

static tfrt_status prepare(tfrt_node *node, void *state) {
  const host_kernel *host = node->config;
  const tfrt_kernel *kernel = &host->kernel;
  host_op *op = state;
  *op = (host_op){host, kernel->user_data, node->op->results, node->environment->resources};
  if (!kernel->prepare) return NULL;
  TFRT_TRY(kernel->prepare(kernel->user_data, (const tfrt_kernel_node *)node, &op->state));
  return kernel->destroy ? tfrt_arena_defer(node->arena, kernel->destroy, op->state) : NULL;
}

static tfrt_tensor **output_slot(const tfrt_context *context, size_t index) {
  return &context->slots[context->wiring->operands[tfrt_input_count(context) + index]];
}

static tfrt_status check_outputs(const tfrt_kernel_context *context) {
  for (size_t i = 0; i < tfrt_output_count(context->inner); i++) {
    const tfrt_tensor *output = *output_slot(context->inner, i);
    tfrt_dtype expected = context->op->results[i].type.dtype;
    if (!output) return tfrt_status_create(TFRT_INTERNAL, "the kernel did not set output %zu", i);
    if (expected && output->dtype != expected) {
      return tfrt_status_create(TFRT_INTERNAL, "the kernel set output %zu to %s; expected %s", i,
                                tfrt_dtype_name(output->dtype), tfrt_dtype_name(expected));
    }
  }
  return NULL;
}

static tfrt_status run(const void *state, tfrt_context *inner) {
  const host_op *op = state;
  tfrt_kernel_context context = {inner, op};
  TFRT_TRY(op->host->kernel.run(op->state, &context));
  return check_outputs(&context);
}

static void start(const void *state, tfrt_context *inner) {
  const host_op *op = state;
  tfrt_kernel_context *context = tfrt_scratch(inner, 1, sizeof *context);
  if (!context) {
    tfrt_kernel_finish(inner, tfrt_out_of_memory());
    return;
  }
  *context = (tfrt_kernel_context){inner, op};
  op->host->kernel.start(op->state, context);
}

void tfrt_kernel_complete(tfrt_kernel_context *context, tfrt_status status) {
  tfrt_kernel_finish(context->inner, status ? status : check_outputs(context));
}

static tfrt_status check_kernel(const tfrt_kernel *kernel) {
  TFRT_REQUIRE(kernel->op && *kernel->op, "a kernel must name its op");
  TFRT_REQUIRE(!kernel->run != !kernel->start,
               "the kernel for %s must have either `run` or `start`", kernel->op);
  TFRT_REQUIRE(!kernel->dtype || tfrt_dtype_in(kernel->dtype, TFRT_ALL_TYPES),
               "the kernel for %s has the unknown dtype %d", kernel->op, (int)kernel->dtype);
  bool is_structure = strcmp(kernel->op, "Const") == 0 || strcmp(kernel->op, "func.return") == 0 ||
                      tfrt_traits_of(kernel->op) & TFRT_TRAIT_CONTROL;
  TFRT_REQUIRE(!is_structure, "%s is part of a program's structure, and cannot be replaced",
               kernel->op);
  return NULL;
}

tfrt_status tfrt_runtime_register_kernel(tfrt_runtime *runtime, const tfrt_kernel *kernel) {
  tfrt_kernel wanted;
  TFRT_TRY(tfrt_options_read(kernel, &wanted, sizeof wanted));
  TFRT_TRY(check_kernel(&wanted));
  host_kernel *host = tfrt_allocate(runtime->engine.memory, 1,
                                    sizeof *host + sizeof TFRT_HOST_DIALECT + strlen(wanted.op));
  if (!host) return tfrt_out_of_memory();
  stpcpy(stpcpy(host->name, TFRT_HOST_DIALECT), wanted.op);
  host->kernel = wanted;
  host->runtime = runtime;
  host->registered.def = (tfrt_kernel_def){.op = host->name,
                                           .dtypes = wanted.dtype ? TFRT_ONLY(wanted.dtype) : 0,
                                           .state_size = sizeof(host_op),
                                           .prepare = prepare,
                                           .config = host,
                                           .run = wanted.run ? run : NULL,
                                           .start = wanted.start ? start : NULL,
                                           .is_stateful = !wanted.is_pure};
  tfrt_registry_add(runtime->registry, &host->registered);
  return NULL;
}

size_t tfrt_kernel_input_count(const tfrt_kernel_context *context) {
  return tfrt_input_count(context->inner);
}
size_t tfrt_kernel_output_count(const tfrt_kernel_context *context) {
  return tfrt_output_count(context->inner);
}

const tfrt_tensor *tfrt_kernel_input(const tfrt_kernel_context *context, size_t index) {
  return index < tfrt_input_count(context->inner) ? tfrt_input(context->inner, index) : NULL;
}

/* A graph does not tell how many outputs a custom op has past the last that it uses, so others go
 * in scratch memory, or nowhere. */
static bool is_used(const tfrt_kernel_context *context, size_t index) {
  return index < tfrt_output_count(context->inner);
}

static tfrt_status check_unset(const tfrt_kernel_context *context, size_t index) {
  TFRT_REQUIRE(!is_used(context, index) || !*output_slot(context->inner, index),
               "output %zu is set twice", index);
  return NULL;
}

tfrt_status tfrt_kernel_allocate_output(tfrt_kernel_context *context, size_t index,
                                        tfrt_dtype dtype, const int64_t *dims, size_t rank,
                                        void **out_data) {
  *out_data = NULL;
  TFRT_TRY(check_unset(context, index));
  TFRT_REQUIRE(tfrt_dtype_size(dtype), "a %s output must be set with tfrt_kernel_set_output",
               tfrt_dtype_name(dtype));
  TFRT_REQUIRE(dims || !rank, "the rank is %zu, but there are no dims", rank);
  int64_t count;
  TFRT_TRY(tfrt_dims_count((int)TFRT_MIN(rank, INT32_MAX), dims, &count));
  if (!is_used(context, index)) {
    *out_data = tfrt_scratch(context->inner, (size_t)count, tfrt_dtype_size(dtype));
    return *out_data ? NULL : tfrt_out_of_memory();
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context->inner, index, dtype, (int)rank, dims, &output));
  *out_data = output->data;
  return NULL;
}

tfrt_status tfrt_kernel_set_output(tfrt_kernel_context *context, size_t index,
                                   const tfrt_tensor *tensor) {
  TFRT_TRY(check_unset(context, index));
  TFRT_REQUIRE(tensor, "output %zu is set to NULL", index);
  if (!is_used(context, index)) return NULL;
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(context->inner->pool, (tfrt_tensor *)tensor, &kept));
  tfrt_output_set(context->inner, index, kept);
  return NULL;
}

tfrt_runtime *tfrt_kernel_runtime(const tfrt_kernel_context *context) {
  return context->op->host->runtime;
}

tfrt_resource_manager *tfrt_kernel_resources(const tfrt_kernel_context *context) {
  return context->op->resources;
}

tfrt_status tfrt_kernel_resource_name(const tfrt_kernel_context *context, size_t index,
                                      const char **out_container, const char **out_name) {
  *out_container = *out_name = NULL;
  const tfrt_tensor *handle = tfrt_kernel_input(context, index);
  const tfrt_resource *resource = handle ? tfrt_handle_resource(handle) : NULL;
  TFRT_REQUIRE(resource && !resource->is_anonymous, "input %zu is no handle to a named resource",
               index);
  *out_container = resource->container.data;
  *out_name = resource->name.data;
  return NULL;
}

bool tfrt_kernel_should_stop(const tfrt_kernel_context *context) {
  return tfrt_request_should_stop(context->inner->request);
}
