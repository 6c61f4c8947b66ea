/* How a fused run is carried out for one set of input shapes. It lives in the frame's shape cache.
 *
 * Values of a few vectors go to the vector interpreter, and other small ones through a list of
 * calls. Otherwise the steps whose results have one shape form a stage, which goes over memory
 * once, a block at a time, with its temporaries in buffers that stay in the cache. So no step is
 * repeated for being broadcast later. */
#pragma once

#include "executor/kernel.h"
#include "ops/math/broadcast.h"
#include "ops/math/fused/program.h"

typedef struct tfrt_fused_shape {
  const int64_t *dims;
  int rank;
  size_t count;
  struct tfrt_fused_shape *next; /* Each shape is before those that it broadcasts to. */
  /* While a stage is built: how this shape lies under that stage's. */
  const struct tfrt_fused_shape *stretched_to;
  const tfrt_stretch *stretch;
} tfrt_fused_shape;

typedef enum {
  TFRT_PLACE_BUFFER, /* `index` is a buffer's number; in the others, a value's. */
  TFRT_PLACE_WHOLE,
  TFRT_PLACE_SCALAR,
  TFRT_PLACE_STRETCHED,
} tfrt_place_kind;

typedef struct {
  tfrt_place_kind kind;
  uint32_t index;
  const tfrt_stretch *stretch;
} tfrt_fused_place;

typedef struct {
  tfrt_unary_fn *unary; /* One of these two. */
  tfrt_binary_fn *binary;
  tfrt_fused_place a, b, result;
} tfrt_block_step;

typedef struct tfrt_fused_stage {
  const tfrt_block_step *steps;
  size_t step_count, count;
  size_t row; /* Blocks do not cross its multiples, so most operands are read where they lie. */
  double element_ns;
  const struct tfrt_fused_stage *next;
} tfrt_fused_stage;

typedef struct {
  float *const *data;
  const tfrt_stretch *stretch; /* Unless NULL, it must first be copied out to the step's shape. */
  float *copy;                 /* Of a constant, in that shape. `data` then points here. */
} tfrt_listed_operand;

typedef struct {
  tfrt_unary_fn *unary; /* One of these two. */
  tfrt_binary_fn *binary;
  tfrt_listed_operand a, b;
  float *const *result;
  uint32_t count;
  tfrt_repeat repeat;
} tfrt_listed_step;

enum { TFRT_STRETCH_BUFFERS = 2 }; /* For a step's operands. */

#define TFRT_NO_DONOR UINT32_MAX

typedef struct {
  bool is_reusable; /* It is complete, and all in the cache. */
  bool is_interpreted;
  uint8_t loaded_width; /* Of the slots that hold the constants. */
  tfrt_vector_machine machine;
  tfrt_fused_shape **shapes;    /* Of each value. */
  tfrt_vector_port *ports;      /* Of each value. The kernel sets `data`, except for constants. */
  uint32_t *donors;             /* For each output, the input whose tensor it may take. */
  const tfrt_listed_step *list; /* If not NULL, it has all the steps. */
  float *spare_buffers; /* The list's: for stretching, and then for each input between turns. */
  size_t buffer_size;
  const tfrt_fused_stage *stages;
  uint32_t *carried; /* Temporaries that a later stage reads, and that are therefore kept whole. */
  size_t carried_count;
} tfrt_fused_layout;

/* The bytes of shape cache that hold the layouts of ordinary shapes. */
size_t tfrt_fused_cache_size(const tfrt_fused_program *program);

/* Writes the layout for the inputs at hand, with their ports set, at the start of the shape cache.
 * What does not fit there goes to scratch memory. Fails, naming the source node, if the shapes do
 * not suit a step. */
tfrt_status tfrt_fused_lay_out(const tfrt_fused_program *program, tfrt_context *context);
