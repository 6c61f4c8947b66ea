/* How a kernel reaches the variable behind an input. An op's resource and reference forms share
 * their code, and differ in the class that it is given. */
#pragma once

#include "ops/kernel_def.h"
#include "resources/variable.h"

/* The class of the variable that the op takes as its first input. */
const tfrt_resource_class *tfrt_node_variable_class(const tfrt_node *node);

/* A reference to the value of the variable at input 0, which must have `dtype` unless that is
 * TFRT_NO_DTYPE. It takes no lock. */
tfrt_status tfrt_variable_input_read(const tfrt_context *context, const tfrt_resource_class *class_,
                                     tfrt_dtype dtype, tfrt_tensor **out_value);

/* The value of a locked variable, borrowed, which must have `dtype`. */
tfrt_status tfrt_variable_current(const tfrt_variable *variable, tfrt_dtype dtype,
                                  tfrt_tensor **out_value);

/* Gets the variable, locked, and its value. */
typedef tfrt_status tfrt_update_fn(const void *state, tfrt_context *context,
                                   tfrt_variable *variable, const tfrt_tensor *value);

/* What the state of an updating op begins with. */
typedef struct {
  const tfrt_resource_class *class_;
  tfrt_dtype dtype;
  bool returns_reference;
  tfrt_update_fn *update;
} tfrt_update;

tfrt_update tfrt_update_make(const tfrt_node *node, tfrt_dtype dtype, tfrt_update_fn *update);

/* The `run` of every op that updates the variable at input 0. */
tfrt_status tfrt_update_run(const void *state, tfrt_context *context);
