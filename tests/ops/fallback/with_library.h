/* For tests that need the real libtensorflow, whose path is in TFRT_TEST_LIBTENSORFLOW. */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/program.h"

static inline const char *library_path(void) { return getenv("TFRT_TEST_LIBTENSORFLOW"); }

/* Call it first in add_tests. It opens the library once, for all the tests that are forked. */
static inline void require_library(void) {
  enum { SKIPPED = 77 };
  if (!library_path() || !*library_path()) {
    puts("skipped: TFRT_TEST_LIBTENSORFLOW is not set");
    exit(SKIPPED);
  }
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  static char real[PATH_MAX];
  if (realpath(library_path(), real)) dlopen(real, RTLD_NOW);
}

#define FALLBACK_TYPES                                                                    \
  "!L = tensor<*xi64> !V = tensor<*x!tf_type.variant> !H = tensor<*x!tf_type.resource>\n" \
  "!C = tensor<*xcomplex<f32>>\n"

/* As MLIR, with more types. */
#define PROGRAM(...) TYPES FALLBACK_TYPES #__VA_ARGS__

static inline tfrt_model *load_program(const char *mlir) {
  return test_program(test_runtime_with_fallback(2, library_path()), mlir);
}

static inline const tfrt_signature *main_of(const char *mlir) {
  return test_signature(load_program(mlir), "main");
}

/* What tfrt_op_info says runs that op. */
static inline const char *kernel_of(const tfrt_model *model, const char *op) {
  for (size_t i = 0; i < tfrt_model_op_count(model); i++) {
    if (strcmp(tfrt_model_op(model, i)->name, op) == 0) return tfrt_model_op(model, i)->kernel;
  }
  return "absent";
}
