/* What bindings link, but a program that loads and runs a model does not call: building graphs,
 * gradients and functions, reading attributes, and partial runs. Pointers are all `void *` here. */
#include "status.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

static void refuse(TF_Status *status, const char *function) {
  compat_report(status,
                tfrt_status_create(
                    TFRT_UNIMPLEMENTED,
                    "%s is not in tfrt_fallback's libtensorflow, which only loads and runs models",
                    function));
}

#define DEFINE(type, name, ...)    \
  TFRT_API type name(__VA_ARGS__); \
  type name(__VA_ARGS__)

/* The arguments that are listed come before the status. */
#define REFUSED(name, ...) \
  DEFINE(void, name, __VA_ARGS__, TF_Status *status) { refuse(status, #name); }

#define REFUSED_WITH(type, result, name, ...)          \
  DEFINE(type, name, __VA_ARGS__, TF_Status *status) { \
    refuse(status, #name);                             \
    return result;                                     \
  }

/* These have no status. They act on what could not be made, or on what cannot be finished. */
#define IGNORED(name, ...) \
  DEFINE(void, name, __VA_ARGS__) {}

typedef struct {
  unsigned char is_list;
  int64_t list_size;
  int type;
  int64_t total_size;
} attr_metadata;

// clang-format off

/* Building operations */

DEFINE(void *, TF_NewOperation, void *graph, const char *op, const char *name) { return graph; }
REFUSED_WITH(void *, NULL, TF_FinishOperation, void *description)

#define ATTR_OF void *object, const char *name
IGNORED(TF_SetDevice, void *description, const char *device)
IGNORED(TF_AddInput, void *description, TF_Output input)
IGNORED(TF_AddInputList, void *description, void *inputs, int count)
IGNORED(TF_AddControlInput, void *description, void *operation)
IGNORED(TF_ColocateWith, void *description, void *operation)
IGNORED(TF_SetAttrBool, ATTR_OF, unsigned char value)
IGNORED(TF_SetAttrBoolList, ATTR_OF, void *values, int count)
IGNORED(TF_SetAttrFloat, ATTR_OF, float value)
IGNORED(TF_SetAttrFloatList, ATTR_OF, void *values, int count)
IGNORED(TF_SetAttrFuncName, ATTR_OF, void *value, size_t size)
IGNORED(TF_SetAttrInt, ATTR_OF, int64_t value)
IGNORED(TF_SetAttrIntList, ATTR_OF, void *values, int count)
IGNORED(TF_SetAttrPlaceholder, ATTR_OF, void *value)
IGNORED(TF_SetAttrShape, ATTR_OF, void *dims, int rank)
IGNORED(TF_SetAttrShapeList, ATTR_OF, void *dims, void *ranks, int count)
IGNORED(TF_SetAttrString, ATTR_OF, void *value, size_t size)
IGNORED(TF_SetAttrStringList, ATTR_OF, void *values, void *sizes, int count)
IGNORED(TF_SetAttrType, ATTR_OF, int value)
IGNORED(TF_SetAttrTypeList, ATTR_OF, void *values, int count)
REFUSED(TF_SetAttrTensor, ATTR_OF, void *value)
REFUSED(TF_SetAttrTensorList, ATTR_OF, void *values, int count)
REFUSED(TF_SetAttrTensorShapeProto, ATTR_OF, void *proto, size_t size)
REFUSED(TF_SetAttrTensorShapeProtoList, ATTR_OF, void *protos, void *sizes, int count)
REFUSED(TF_SetAttrValueProto, ATTR_OF, void *proto, size_t size)
REFUSED(TF_GraphSetTensorShape, void *graph, TF_Output output, void *dims, int rank)
REFUSED(TF_UpdateEdge, void *graph, TF_Output source, TF_Input input)

/* Gradients and functions */

#define GRADIENT_OF void *y, int y_count, void *x, int x_count, void *dx, TF_Status *status, void *dy
DEFINE(void, TF_AddGradients, void *graph, GRADIENT_OF) { refuse(status, __func__); }
DEFINE(void, TF_AddGradientsWithPrefix, void *graph, void *prefix, GRADIENT_OF) { refuse(status, __func__); }

REFUSED_WITH(void *, NULL, TF_GraphToFunction, void *graph, void *name, unsigned char adds_hash,
             int operation_count, void *operations, int input_count, void *inputs, int output_count,
             void *outputs, void *output_names, void *options, void *description)
REFUSED_WITH(void *, NULL, TF_FunctionImportFunctionDef, void *proto, size_t size)
REFUSED_WITH(int, 0, TF_GraphGetFunctions, void *graph, void *functions, int capacity)
REFUSED(TF_GraphCopyFunction, void *graph, void *function, void *gradient)
REFUSED(TF_FunctionToFunctionDef, void *function, void *buffer)
REFUSED(TF_FunctionSetAttrValueProto, ATTR_OF, void *proto, size_t size)
REFUSED(TF_FunctionGetAttrValueProto, ATTR_OF, void *buffer)
DEFINE(int, TF_GraphNumFunctions, void *graph) { return 0; }
DEFINE(const char *, TF_FunctionName, void *function) { return ""; }
IGNORED(TF_DeleteFunction, void *function)

/* Reading attributes and definitions */

REFUSED_WITH(attr_metadata, (attr_metadata){0}, TF_OperationGetAttrMetadata, ATTR_OF)
REFUSED(TF_OperationGetAttrBool, ATTR_OF, void *value)
REFUSED(TF_OperationGetAttrBoolList, ATTR_OF, void *values, int capacity)
REFUSED(TF_OperationGetAttrFloat, ATTR_OF, void *value)
REFUSED(TF_OperationGetAttrFloatList, ATTR_OF, void *values, int capacity)
REFUSED(TF_OperationGetAttrInt, ATTR_OF, void *value)
REFUSED(TF_OperationGetAttrIntList, ATTR_OF, void *values, int capacity)
REFUSED(TF_OperationGetAttrShape, ATTR_OF, void *dims, int rank)
REFUSED(TF_OperationGetAttrShapeList, ATTR_OF, void *dims, void *ranks, int count, void *room, int size)
REFUSED(TF_OperationGetAttrString, ATTR_OF, void *value, size_t capacity)
REFUSED(TF_OperationGetAttrStringList, ATTR_OF, void *values, void *sizes, int count, void *room, size_t size)
REFUSED(TF_OperationGetAttrTensor, ATTR_OF, void *value)
REFUSED(TF_OperationGetAttrTensorList, ATTR_OF, void *values, int capacity)
REFUSED(TF_OperationGetAttrTensorShapeProto, ATTR_OF, void *buffer)
REFUSED(TF_OperationGetAttrTensorShapeProtoList, ATTR_OF, void *buffers, int capacity)
REFUSED(TF_OperationGetAttrType, ATTR_OF, void *value)
REFUSED(TF_OperationGetAttrTypeList, ATTR_OF, void *values, int capacity)
REFUSED(TF_OperationGetAttrValueProto, ATTR_OF, void *buffer)
REFUSED_WITH(int, -1, TF_OperationInputListLength, void *operation, const char *argument)
REFUSED_WITH(int, -1, TF_OperationOutputListLength, void *operation, const char *argument)
REFUSED(TF_OperationToNodeDef, void *operation, void *buffer)
REFUSED(TF_GraphToGraphDef, void *graph, void *buffer)
REFUSED(TF_GraphGetOpDef, void *graph, const char *op, void *buffer)
REFUSED(TF_GraphVersions, void *graph, void *buffer)

/* Partial runs */

REFUSED(TF_SessionPRunSetup, void *session, void *feeds, int feed_count, void *fetches,
        int fetch_count, void *targets, int target_count, void *handle)
REFUSED(TF_SessionPRun, void *session, void *handle, void *feeds, void *inputs, int feed_count,
        void *fetches, void *outputs, int fetch_count, void *targets, int target_count)
IGNORED(TF_DeletePRunHandle, void *handle)

// clang-format on
// NOLINTEND(misc-unused-parameters)
