/* One step of the Adam optimiser, on a variable and its two moments together. */
#include "ops/array/elements.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/state/access.h"

enum { WEIGHTS, MEAN, VARIANCE, VARIABLES };
enum { BETA1_POWER = VARIABLES, BETA2_POWER, RATE, BETA1, BETA2, EPSILON, GRADIENT };

typedef struct {
  const tfrt_resource_class *class_;
  tfrt_dtype dtype;
  bool uses_nesterov;
  tfrt_binary add, subtract, multiply, divide;
  tfrt_unary root;
} adam;

static tfrt_status adam_prepare(tfrt_node *node, void *state) {
  adam *op = state;
  tfrt_isa isa = tfrt_node_isa(node);
  op->class_ = tfrt_node_variable_class(node);
  op->dtype = tfrt_node_dtype(node, "T");
  op->uses_nesterov = tfrt_node_bool(node, "use_nesterov");
  TFRT_TRY(tfrt_binary_init(&op->add, TFRT_BINARY_ADD, op->dtype, isa));
  TFRT_TRY(tfrt_binary_init(&op->subtract, TFRT_BINARY_SUB, op->dtype, isa));
  TFRT_TRY(tfrt_binary_init(&op->multiply, TFRT_BINARY_MUL, op->dtype, isa));
  TFRT_TRY(tfrt_binary_init(&op->divide, TFRT_BINARY_DIV, op->dtype, isa));
  return tfrt_unary_init(&op->root, TFRT_UNARY_SQRT, op->dtype, isa);
}

/* Room for one element of any of the op's dtypes. */
typedef double element[2];

typedef struct {
  const adam *op;
  tfrt_tensor *old[VARIABLES], *new[VARIABLES];
  const tfrt_tensor *gradient;
  const void *beta1, *epsilon;
  element step, beta1_complement, beta2_complement;
} adam_job;

static void pairwise(const tfrt_binary *binary, size_t count, const void *a, const void *b,
                     void *output) {
  tfrt_binary_apply(binary, count, a, b, output, TFRT_REPEAT_NONE);
}

static void with_scalar(const tfrt_binary *binary, size_t count, const void *a, const void *scalar,
                        void *output) {
  tfrt_binary_apply(binary, count, a, scalar, output, TFRT_REPEAT_B);
}

/* The step is rate * sqrt(1 - beta2^t) / (1 - beta1^t), rounded as TensorFlow rounds it. */
static void find_scalars(adam_job *job, const tfrt_context *context) {
  const adam *op = job->op;
  element one = {0}, correction;
  tfrt_dtype real = op->dtype;
  if (real == TFRT_COMPLEX64) real = TFRT_FLOAT32;
  if (real == TFRT_COMPLEX128) real = TFRT_FLOAT64;
  tfrt_store_real(&(tfrt_tensor){.data = one, .count = 1, .dtype = (uint8_t)real}, 0, 1);
  job->beta1 = tfrt_input(context, BETA1)->data;
  job->epsilon = tfrt_input(context, EPSILON)->data;
  pairwise(&op->subtract, 1, one, job->beta1, job->beta1_complement);
  pairwise(&op->subtract, 1, one, tfrt_input(context, BETA2)->data, job->beta2_complement);
  pairwise(&op->subtract, 1, one, tfrt_input(context, BETA2_POWER)->data, job->step);
  tfrt_unary_apply(&op->root, 1, job->step, job->step);
  pairwise(&op->multiply, 1, tfrt_input(context, RATE)->data, job->step, job->step);
  pairwise(&op->subtract, 1, one, tfrt_input(context, BETA1_POWER)->data, correction);
  pairwise(&op->divide, 1, job->step, correction, job->step);
}

/* average = old + (sample - old) * weight */
static void move_toward(const adam *op, size_t count, const void *old, const void *sample,
                        const void *weight, void *average) {
  pairwise(&op->subtract, count, sample, old, average);
  with_scalar(&op->multiply, count, average, weight, average);
  pairwise(&op->add, count, old, average, average);
}

static void step_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  enum { TILE = 512 };
  const adam_job *job = argument;
  const adam *op = job->op;
  element spare[TILE];
  for (size_t first = begin; first < end; first += TILE) {
    size_t count = TFRT_MIN(end - first, TILE);
    void *old[VARIABLES], *new[VARIABLES];
    for (int i = 0; i < VARIABLES; i++) {
      old[i] = tfrt_element_at(job->old[i], (int64_t)first);
      new[i] = tfrt_element_at(job->new[i], (int64_t)first);
    }
    const void *gradient = tfrt_element_at(job->gradient, (int64_t)first), *direction = new[MEAN];
    void *change = new[WEIGHTS];
    move_toward(op, count, old[MEAN], gradient, job->beta1_complement, new[MEAN]);
    pairwise(&op->multiply, count, gradient, gradient, spare);
    move_toward(op, count, old[VARIANCE], spare, job->beta2_complement, new[VARIANCE]);
    if (op->uses_nesterov) {
      with_scalar(&op->multiply, count, gradient, job->beta1_complement, spare);
      with_scalar(&op->multiply, count, new[MEAN], job->beta1, change);
      pairwise(&op->add, count, spare, change, change);
      direction = change;
    }
    with_scalar(&op->multiply, count, direction, job->step, change);
    tfrt_unary_apply(&op->root, count, new[VARIANCE], spare);
    with_scalar(&op->add, count, spare, job->epsilon, spare);
    pairwise(&op->divide, count, change, spare, change);
    pairwise(&op->subtract, count, old[WEIGHTS], change, new[WEIGHTS]);
  }
}

static tfrt_status step_locked(const adam *op, tfrt_context *context,
                               tfrt_variable *const *variables) {
  adam_job job = {.op = op, .gradient = tfrt_input(context, GRADIENT)};
  const tfrt_tensor *gradient = job.gradient;
  for (int i = 0; i < VARIABLES; i++) {
    TFRT_TRY(tfrt_variable_current(variables[i], op->dtype, &job.old[i]));
    TFRT_REQUIRE(tfrt_tensor_same_shape(job.old[i], gradient),
                 "%s has shape %s, but the gradient has %s", TFRT_RESOURCE_TEXT(variables[i]),
                 TFRT_SHAPE_TEXT(job.old[i]), TFRT_SHAPE_TEXT(gradient));
  }
  for (int i = 0; i < VARIABLES; i++) {
    tfrt_status status =
        tfrt_tensor_allocate(context->pool, op->dtype, gradient->rank, gradient->dims, &job.new[i]);
    if (!status) continue;
    while (i-- > 0) tfrt_tensor_recycle(context->pool, job.new[i]);
    return status;
  }
  find_scalars(&job, context);
  tfrt_kernel_parallel_for(context, (size_t)gradient->count, 2, step_range, &job);
  for (int i = 0; i < VARIABLES; i++)
    tfrt_variable_publish(variables[i], context->pool, job.new[i]);
  return NULL;
}

static tfrt_status adam_run(const void *state, tfrt_context *context) {
  static const char *const names[] = {"beta1_power", "beta2_power", "lr",
                                      "beta1",       "beta2",       "epsilon"};
  const adam *op = state;
  for (size_t i = BETA1_POWER; i < GRADIENT; i++) {
    TFRT_REQUIRE_RANK(tfrt_input(context, i), 0, names[i - BETA1_POWER]);
  }
  /* Locked in order of address, so that two steps cannot wait for each other. */
  tfrt_variable *variables[VARIABLES], *ordered[VARIABLES];
  for (size_t i = 0; i < VARIABLES; i++) {
    TFRT_TRY(tfrt_handle_open(tfrt_input(context, i), op->class_, &variables[i]));
    size_t place = i;
    for (; place > 0 && (uintptr_t)ordered[place - 1] >= (uintptr_t)variables[i]; place--) {
      TFRT_REQUIRE(ordered[place - 1] != variables[i], "%s is more than one of var, m and v",
                   TFRT_RESOURCE_TEXT(variables[i]));
      ordered[place] = ordered[place - 1];
    }
    ordered[place] = variables[i];
  }
  for (int i = 0; i < VARIABLES; i++) tfrt_resource_lock(&ordered[i]->resource);
  tfrt_status status = step_locked(op, context, variables);
  for (int i = 0; i < VARIABLES; i++) tfrt_resource_unlock(&ordered[i]->resource);
  if (!status && tfrt_output_count(context)) tfrt_output_forward(context, 0, WEIGHTS);
  return status;
}

#define ADAM .state_size = sizeof(adam), .prepare = adam_prepare, .run = adam_run

const tfrt_kernel_def tfrt_adam_kernels[] = {
    {"ResourceApplyAdam", TFRT_FLOAT_TYPES | TFRT_COMPLEX_TYPES, ADAM},
    {"ApplyAdam", TFRT_FLOAT_TYPES | TFRT_COMPLEX_TYPES, ADAM},
    {0},
};
