/* Printing a model as MLIR text. */
#ifndef TFRT_FALLBACK_PRINT_H
#define TFRT_FALLBACK_PRINT_H

#include "tfrt_fallback/model.h"

TFRT_BEGIN_DECLARATIONS

typedef struct tfrt_print_options {
  size_t struct_size;
  const tfrt_model_options *model; /* May be NULL. */
  /* The comma-separated names of passes to run first. */
  const char *passes;
  /* "tf", "tfrt" or "mlrt": initialise and compile the model, and print it in that dialect, with
   * its weights. The text then loads, and gives the same answers. By default it is printed as it
   * is. */
  const char *emit;
  /* The file is MLIR text with several modules, between lines that begin "// -----". One that fails
   * is left out, and does not stop the others. */
  bool split_input_file;
} tfrt_print_options;

/* Reads what tfrt_model_load would, and hands the text to `write` in pieces, on this thread. A
 * GraphDef is printed as one function, from its placeholders to the nodes that nothing consumes.
 * `options` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_print_model(tfrt_runtime *runtime, const char *path,
                                                    const tfrt_print_options *options,
                                                    tfrt_write_fn *write, void *user_data);

TFRT_END_DECLARATIONS
#endif
