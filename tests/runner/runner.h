/* A runner for test programs in TFRT's dialects. It calls each function that has no arguments, and
 * prints what TFRT's own runner would, so that the programs' CHECK lines apply. */
#pragma once

#include <pthread.h>

#include "base/text.h"
#include "ir/ir.h"
#include "tfrt_fallback/tfrt_fallback.h"

typedef struct {
  tfrt_runtime *runtime;
  pthread_mutex_t lock; /* Held while a request starts, so that its kernels find `request` set. */
  tfrt_future *request;
} runner;

/* The `tfrt_test` kernels, and the other custom ops of test programs. */
tfrt_status register_test_kernels(runner *self);

/* Makes `entry` the module's only signature, and rewrites what no host kernel can be: test ops with
 * regions. */
tfrt_status adapt_module(tfrt_module *module, const char *entry);

/* To standard output. */
void print_element(const tfrt_tensor *tensor, int64_t index);
void print_as_tensorflow(const tfrt_tensor *tensor);
void print_as_dense_host_tensor(const tfrt_tensor *tensor);
