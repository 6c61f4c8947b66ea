/* Conventions of the whole API.
 *
 * Ownership: `create`, `load` and `retain` give the caller one reference, which `release` gives
 * back. Every `release` accepts NULL, and handles may be released in any order, from callbacks too.
 * What a noun returns (`tfrt_tensor_dims`) is borrowed, and lives as long as its handle. An `out_`
 * parameter is NULL after a failure. What arguments and options point to is borrowed for the call.
 * A handle or an `out_` parameter may be NULL only where its function says so.
 *
 * Structs: each begins with its own size, so that it can grow, and zero is the default of every
 * other field. Write `tfrt_run_options options = {.struct_size = sizeof options};`. */
#ifndef TFRT_FALLBACK_COMMON_H
#define TFRT_FALLBACK_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TFRT_VERSION_MAJOR 0
#define TFRT_VERSION_MINOR 1
#define TFRT_VERSION_PATCH 0

#define TFRT_API __attribute__((visibility("default")))
#define TFRT_MUST_USE __attribute__((warn_unused_result))

#ifdef __cplusplus
#define TFRT_BEGIN_DECLARATIONS extern "C" {
#define TFRT_END_DECLARATIONS }
#else
#define TFRT_BEGIN_DECLARATIONS
#define TFRT_END_DECLARATIONS
#endif

TFRT_BEGIN_DECLARATIONS

typedef struct tfrt_runtime tfrt_runtime;
typedef struct tfrt_model tfrt_model;
typedef struct tfrt_signature tfrt_signature;
typedef struct tfrt_tensor tfrt_tensor;
typedef struct tfrt_future tfrt_future;
typedef struct tfrt_resource_manager tfrt_resource_manager;

/* Timeouts are in nanoseconds. These two stand for "no limit" and "do not wait at all", also in a
 * struct, where 0 is the field's default. */
#define TFRT_FOREVER INT64_MAX
#define TFRT_NO_WAIT ((int64_t)-1)

/* Receives a piece of a text, which does not end in NUL. */
typedef void tfrt_write_fn(void *user_data, const char *text, size_t size);

/* The version of the library that is loaded, as "MAJOR.MINOR.PATCH". */
TFRT_API const char *tfrt_version(void);

TFRT_END_DECLARATIONS
#endif
