/* RngReadAndSkip: reserves a stretch of the stream whose counter and key a variable holds. This is
 * how tf.random.Generator, and so Keras 2's random layers, feed the stateless ops. */
#include "ops/array/elements.h"
#include "ops/random/philox.h"
#include "ops/state/access.h"

enum { COUNTER_LOW, COUNTER_HIGH, KEY, STATE_SIZE };

static tfrt_status read_and_skip(const void *state, tfrt_context *context, tfrt_variable *variable,
                                 const tfrt_tensor *value) {
  (void)state;
  TFRT_TRY(tfrt_philox_check_algorithm(tfrt_input(context, 1)));
  TFRT_REQUIRE_RANK(tfrt_input(context, 2), 0, "delta");
  TFRT_REQUIRE(value->rank == 1 && value->count >= STATE_SIZE,
               "%s has shape %s; expected a vector of 3 or more numbers",
               TFRT_RESOURCE_TEXT(variable), TFRT_SHAPE_TEXT(value));
  TFRT_TRY(tfrt_output_ints(context, 0, TFRT_INT64, value->data, STATE_SIZE));
  tfrt_tensor *next;
  TFRT_TRY(tfrt_tensor_from(context->pool, TFRT_INT64, 1, value->dims, value->data, &next));
  uint64_t *words = next->data, elements = *(const uint64_t *)tfrt_input(context, 2)->data;
  tfrt_philox stream = {words[KEY], words[COUNTER_LOW], words[COUNTER_HIGH]};
  stream = tfrt_philox_skip(stream, elements * TFRT_PHILOX_BLOCKS_RESERVED);
  words[COUNTER_LOW] = stream.counter_low;
  words[COUNTER_HIGH] = stream.counter_high;
  tfrt_variable_publish(variable, context->pool, next);
  return NULL;
}

static tfrt_status generator_prepare(tfrt_node *node, void *state) {
  *(tfrt_update *)state = tfrt_update_make(node, TFRT_INT64, read_and_skip);
  return NULL;
}

const tfrt_kernel_def tfrt_generator_kernels[] = {
    {.op = "RngReadAndSkip",
     .state_size = sizeof(tfrt_update),
     .prepare = generator_prepare,
     .run = tfrt_update_run},
    {0},
};
