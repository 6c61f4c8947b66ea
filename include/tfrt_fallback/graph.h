/* TensorFlow's own view of a program: nodes and protobuf messages. For hosts and bindings that
 * already speak in those terms. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_GRAPH_H
#define TFRT_FALLBACK_GRAPH_H

#include "tfrt_fallback/model.h"
#include "tfrt_fallback/signature.h"

TFRT_BEGIN_DECLARATIONS

/* The nodes of a GraphDef or of a SavedModel's graph, in the file's order; MLIR text has none. An
 * input is "node" or "node:1", or "^node" for a control input. NULL past the end. */
TFRT_API size_t tfrt_model_node_count(const tfrt_model *model);
TFRT_API const char *tfrt_model_node_name(const tfrt_model *model, size_t node);
TFRT_API const char *tfrt_model_node_op(const tfrt_model *model, size_t node);
TFRT_API const char *tfrt_model_node_input(const tfrt_model *model, size_t node, size_t input);

/* A node's outputs, as unnamed ports that live as long as the model. Their shapes are those that
 * the file records; none is inferred. Fails with NOT_FOUND if the op is unknown. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_node_outputs(tfrt_model *model, size_t node,
                                                           const tfrt_port *const **out_ports,
                                                           size_t *out_count);

/* Lets the subgraphs that are compiled from now on write any variable, and see such writes. They
 * run more slowly for it. Signatures made before keep the values that were frozen into them, so
 * compile again the subgraphs that should see the writes. */
TFRT_API void tfrt_model_thaw(tfrt_model *model);

/* Reads the MetaGraphDef that a SavedModel was loaded from out of its file again, as a scalar
 * string in the binary format. Of a saved_model.pbtxt it gives just the tags and the signatures'
 * ports. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_read_meta_graph(const tfrt_model *model,
                                                              tfrt_tensor **out_bytes);

/* Makes a model whose only signature runs one op on inputs of those dtypes. `node_def` is a binary
 * NodeDef, whose inputs are ignored. Attributes that follow from the inputs, such as T and N, may
 * be left out; if the op takes several lists, "operandSegmentSizes" can give each argument's
 * length. `options` may be NULL. Fails with NOT_FOUND for an op that TensorFlow does not define. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_load_op(tfrt_runtime *runtime, const void *node_def,
                                                      size_t size, const tfrt_dtype *input_dtypes,
                                                      size_t input_count,
                                                      const tfrt_model_options *options,
                                                      tfrt_model **out_model);

/* Makes a tensor from a binary TensorProto, which is borrowed for the call. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_from_proto(tfrt_runtime *runtime, const void *proto,
                                                          size_t size, tfrt_tensor **out_tensor);

TFRT_END_DECLARATIONS
#endif
