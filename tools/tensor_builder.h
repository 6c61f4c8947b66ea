/* Collects a tensor's elements, in row-major order, and then makes the tensor. */
#pragma once

#include "json_document.h"
#include "number.h"

typedef struct {
  tfrt_dtype dtype;
  size_t rank;
  int64_t dims[MAX_RANK];
  buffer bytes;        /* The elements, or the strings end to end. */
  buffer string_sizes; /* A size_t for each string. */
} tensor_builder;

void tensor_builder_deinit(tensor_builder *builder);

tfrt_status tensor_builder_add_dim(tensor_builder *builder, int64_t size);

/* The number of elements that the shape holds. Fails if they would take over 4 GiB. */
tfrt_status tensor_builder_count(const tensor_builder *builder, size_t *out_count);

/* Adds an element, or half of a complex one. False if the dtype cannot hold it. */
bool tensor_builder_add_number(tensor_builder *builder, number value);

/* Makes a string of what was appended to `bytes` since their size was `start`. */
void tensor_builder_end_string(tensor_builder *builder, size_t start);

/* Repeats the only element so far, until there are `count`. */
void tensor_builder_repeat(tensor_builder *builder, size_t count);

tfrt_status tensor_builder_finish(const tensor_builder *builder, tfrt_runtime *runtime,
                                  tfrt_tensor **out_tensor);
