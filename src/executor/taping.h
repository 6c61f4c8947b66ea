/* What a kernel sees while its op is put on a tape: a list of calls that repeats the op, for the
 * shapes that it has just run on, between buffers that never move. See tape/tape.h.
 *
 * The kernel has succeeded, so the shapes suit it. All outputs are small, plain and not empty, and
 * so is each input that is not fixed. A fixed input is the same in every run of the tape, and its
 * elements may be read now. Of the others only the shapes and addresses count. */
#pragma once

#include "executor/kernel.h"
#include "tensor/element_loop.h"

typedef struct tfrt_taping tfrt_taping;

/* Only for an op without effects. The steps must give the very bits that the kernel does, and
 * cannot fail. Returns false to have the kernel itself run, as it must without memory. An op whose
 * inputs are all fixed is not asked: its outputs are fixed too. */
typedef bool tfrt_tape_fn(const void *state, tfrt_taping *taping);

size_t tfrt_taped_input_count(const tfrt_taping *taping);
size_t tfrt_taped_output_count(const tfrt_taping *taping);
const tfrt_tensor *tfrt_taped_input(const tfrt_taping *taping, size_t input);
const tfrt_tensor *tfrt_taped_output(const tfrt_taping *taping, size_t output);
bool tfrt_taped_input_is_fixed(const tfrt_taping *taping, size_t input);

/* Whether all are fixed, but for those from `first` to before `end`. */
bool tfrt_taped_inputs_vary_only(const tfrt_taping *taping, size_t first, size_t end);

/* That of the run which has just ended, for its engine, pool and shape cache. */
const tfrt_context *tfrt_taping_context(const tfrt_taping *taping);

/* Runs the kernel on other inputs, as tfrt_kernel_run_alone does. It must have no shape cache. */
tfrt_status tfrt_taping_try(const tfrt_taping *taping, tfrt_tensor *const *inputs,
                            tfrt_tensor **out_outputs);

/* Steps */

bool tfrt_tape_unary(tfrt_taping *taping, tfrt_unary_fn *loop, size_t count, const void *input,
                     void *output);
bool tfrt_tape_binary(tfrt_taping *taping, tfrt_binary_fn *loop, size_t count, const void *a,
                      const void *b, void *output, tfrt_repeat repeat);
/* Calls `body` on all of [0, count), with a copy of `job`. */
bool tfrt_tape_range(tfrt_taping *taping, tfrt_range_fn *body, size_t count, const void *job,
                     size_t job_size);
bool tfrt_tape_copy(tfrt_taping *taping, size_t size, const void *from, void *to);

/* Makes an output the elements of an input, from `first` on, with no step. */
void tfrt_tape_view(tfrt_taping *taping, size_t output, size_t input, size_t first);

/* The tfrt_tape_fn of an op whose outputs follow from its inputs' shapes alone. */
bool tfrt_tape_from_shapes(const void *state, tfrt_taping *taping);

/* That of an op whose output is the elements of input 0, in a shape that its other inputs give. */
bool tfrt_tape_reshaped(const void *state, tfrt_taping *taping);

/* That of an op which is worth a place on a tape only when all its inputs are fixed. */
bool tfrt_tape_only_fixed(const void *state, tfrt_taping *taping);

/* Memory, or NULL. From 64 bytes up, the first three start on a cache line. */

/* It is zeroed, and lasts as long as the tape. */
void *tfrt_tape_allocate(tfrt_taping *taping, size_t size);

/* A copy that lasts as long. */
void *tfrt_tape_keep(tfrt_taping *taping, const void *data, size_t size);

/* For what this op's steps pass to each other. */
void *tfrt_tape_temporary(tfrt_taping *taping, size_t size);

/* It is zeroed, and no step may use it. */
void *tfrt_taping_scratch(tfrt_taping *taping, size_t count, size_t size);
