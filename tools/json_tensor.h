/* Reads a tensor from JSON: nested lists, or {"dtype": ..., "shape": ..., "values": ...}. */
#pragma once

#include "json_document.h"

/* Whether an object is one tensor (typed, or a base64 string), and so no map of names. */
bool json_is_tensor_object(json_object *value);

/* Nested lists become `dtype`; with TFRT_NO_DTYPE their first element decides. */
tfrt_status json_to_tensor(tfrt_runtime *runtime, const json_document *document, json_object *value,
                           tfrt_dtype dtype, tfrt_tensor **out_tensor);
