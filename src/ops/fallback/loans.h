/* Our variables and tables, for the length of one op in TensorFlow. It gets a resource of its own
 * with the same contents, and what the op leaves there comes back. */
#pragma once

#include "executor/kernel.h"
#include "ops/fallback/eager.h"
#include "resources/resource.h"

typedef struct {
  tfrt_resource *resource;
  TFE_TensorHandle *handle;
} tfrt_loan;

/* Start it zeroed. */
typedef struct {
  tfrt_loan *items; /* In the kernel's scratch memory, by address. */
  size_t count;
} tfrt_loans;

/* Lends those behind the kernel's inputs. Variables stay locked until the loans end. */
void tfrt_loans_begin(tfrt_loans *loans, tfrt_eager *eager, tfrt_context *context);

/* Borrowed. NULL if `input` is no handle of ours. */
TFE_TensorHandle *tfrt_loans_find(const tfrt_loans *loans, const tfrt_tensor *input);

/* After an error, nothing comes back. Tables do only with `fills_tables`. */
void tfrt_loans_end(const tfrt_loans *loans, tfrt_eager *eager, bool fills_tables);
