/* Reading and filling the public structs, which begin with their own size. */
#pragma once

#include "base/status.h"

/* Fills the `size` bytes of `out_options` from `given`, which may be NULL, or come from an older or
 * a newer header. Fails if its size was not set, or if it sets a field that this library lacks. */
tfrt_status tfrt_options_read(const void *given, void *out_options, size_t size);

/* Copies the fields of `ours` that the host's struct, by the size that it states, has room for. */
void tfrt_struct_fill(void *hosts, const void *ours, size_t size);
