/* A model is a loaded program with its state. Any number of threads may use one at once. */
#ifndef TFRT_FALLBACK_MODEL_H
#define TFRT_FALLBACK_MODEL_H

#include "tfrt_fallback/resources.h"

TFRT_BEGIN_DECLARATIONS

typedef struct tfrt_model_options {
  size_t struct_size;
  /* The comma-separated tags of a SavedModel's graph. The default is "serve". */
  const char *tags;
  /* Run each op by itself. Slower; for telling a fault in fusion from one in a kernel. */
  bool disable_fusion;
  /* Lets tfrt_model_compile cut a SavedModel's graph. It also restores the variables that no
   * signature uses, which are otherwise skipped. */
  bool keep_whole_graph;
  /* Do not replay a SavedModel's warm-up requests. */
  bool skip_warm_up;
  /* Lets ops use files outside the model's folder. Set it only for a model that you trust. */
  bool allow_any_file;

  /* Resources are chosen by a set of tfrt_resource_kind bits, and by names in any container. */

  /* Those that this model shares with others that name the same manager; the rest are its own. If
   * one is live there with other contents, the load fails with FAILED_PRECONDITION. A load that
   * fails has changed nothing. */
  tfrt_resource_manager *shared_manager;
  uint32_t shared_kinds;
  const char *const *shared_names;
  size_t shared_name_count;

  /* Those that the host may replace while requests run, and that therefore do not become constants.
   * A name that the model lacks is INVALID_ARGUMENT, except in a GraphDef. */
  uint32_t mutable_kinds;
  const char *const *mutable_names;
  size_t mutable_name_count;

  /* Other settings for every BatchFunction in the model; see batch.h. */
  const struct tfrt_batch_overrides *batch_overrides;
  /* Call batch functions at once instead, for the lowest latency: no queue, padding or size limit.
   */
  bool inline_batch_functions;

  /* Run every stateless op in libtensorflow, which must be at hand. Much slower; for telling
   * whether a native kernel is at fault. */
  bool prefer_fallback;
} tfrt_model_options;

/* Loads a SavedModel folder, a GraphDef file or an MLIR text file, restores its variables and runs
 * its initialisers. `options` may be NULL. A failure names the file, and every op without a kernel.
 */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_load(tfrt_runtime *runtime, const char *path,
                                                   const tfrt_model_options *options,
                                                   tfrt_model **out_model);

/* Loads a GraphDef or MLIR text from `size` bytes, which are borrowed for the call. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_load_from_memory(tfrt_runtime *runtime,
                                                               const void *data, size_t size,
                                                               const tfrt_model_options *options,
                                                               tfrt_model **out_model);

/* A request started with tfrt_signature_start holds a reference of its own. */
TFRT_API tfrt_model *tfrt_model_retain(tfrt_model *model);
TFRT_API void tfrt_model_release(tfrt_model *model);

/* The model's signatures, in order of name. A GraphDef has none. NULL past the end. */
TFRT_API size_t tfrt_model_signature_count(const tfrt_model *model);
TFRT_API const tfrt_signature *tfrt_model_signature(const tfrt_model *model, size_t index);

/* Finds a signature, which lives as long as the model. NULL or "" means "serving_default" or, if
 * there is none, the model's only signature. Fails with INVALID_ARGUMENT, listing the names. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_find_signature(const tfrt_model *model,
                                                             const char *name,
                                                             const tfrt_signature **out_signature);

/* A part of a GraphDef or of a SavedModel's graph. Tensors are named "node" or "node:1". */
typedef struct tfrt_subgraph {
  size_t struct_size;
  const char *const *feeds; /* Tensors that become the inputs, in this order. */
  size_t feed_count;
  const char *const *fetches; /* Tensors that become the outputs. */
  size_t fetch_count;
  const char *const *targets; /* Nodes to run for their effects. */
  size_t target_count;
} tfrt_subgraph;

/* Makes a signature that runs just what `subgraph` needs. It lives as long as the model, and is
 * compiled once for each distinct subgraph, while other requests go on. Fails with
 * INVALID_ARGUMENT if a tensor is fed twice, or if there is neither a fetch nor a target. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_compile(tfrt_model *model,
                                                      const tfrt_subgraph *subgraph,
                                                      const tfrt_signature **out_signature);

/* A GraphDef's likely feeds, which are its placeholders, and its likely fetches, which are the
 * nodes that no other uses. In the file's order; NULL past the end, and for any other kind of
 * model. */
TFRT_API const char *tfrt_model_placeholder(const tfrt_model *model, size_t index);
TFRT_API const char *tfrt_model_last_node(const tfrt_model *model, size_t index);

/* An op that the model's signatures and initialisers reach or, in a GraphDef, that it holds. */
typedef struct tfrt_op_info {
  size_t struct_size;
  const char *name;
  size_t node_count;
  const char *kernel; /* What runs it: "native", "host", "fallback" or "missing". */
} tfrt_op_info;

/* The kinds of op, in order of name. NULL past the end. */
TFRT_API size_t tfrt_model_op_count(const tfrt_model *model);
TFRT_API const tfrt_op_info *tfrt_model_op(const tfrt_model *model, size_t index);

TFRT_END_DECLARATIONS
#endif
