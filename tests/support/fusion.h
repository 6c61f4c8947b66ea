/* For tests that write one float32 program and run it with and without fusion. */
#pragma once

#include "base/text.h"
#include "support/program.h"

typedef struct {
  tfrt_text body;
  tfrt_model *fused, *plain;
} test_pair;

/* Its arguments are %x0, %x1 and %x2, of any shape. */
test_pair *test_pair_create(void);

/* `operands` is like "%a, %b". Those whose names start with "%i" are int32, and with "%when" bool.
 */
void test_pair_op(test_pair *pair, const char *result, const char *op, const char *operands,
                  const char *attributes);
void test_pair_constant(test_pair *pair, const char *result, const tfrt_tensor *value);

void test_pair_load(test_pair *pair, tfrt_runtime *runtime, const char *results);

/* For a whole program, whose @main takes three float32 tensors. */
void test_pair_load_text(test_pair *pair, tfrt_runtime *runtime, const char *mlir);

/* Both must give these inputs the same answers, or fail with the same code. Returns whether they
 * answered. */
bool test_pair_compare(const test_pair *pair, tfrt_tensor *x0, tfrt_tensor *x1, tfrt_tensor *x2,
                       double tolerance);

/* With two workers. */
tfrt_runtime *test_runtime_for(tfrt_isa isa);
