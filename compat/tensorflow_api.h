/* The part of TensorFlow's C interface that the drop-in implements. The names, layouts and meanings
 * are TensorFlow's, and programs go on compiling against its headers. Its dtypes and codes have the
 * same numbers as ours. unimplemented.c has the functions that only refuse. */
#pragma once

#include "tfrt_fallback/tensor.h"

typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TF_Library TF_Library;
typedef struct TF_SessionOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TF_Tensor TFE_TensorHandle;
typedef struct TFE_Op TFE_Op;

typedef struct {
  const void *data;
  size_t length;
  void (*data_deallocator)(void *data, size_t length);
} TF_Buffer;

typedef struct {
  TF_Operation *oper;
  int index;
} TF_Output, TF_Input;

/* The low two bits of the first byte tell the member, and the size is shifted past them. */
typedef union {
  struct {
    uint8_t size;
    char data[23];
  } small;
  struct {
    size_t size, capacity;
    char *data;
  } large;
  struct {
    uint32_t size, distance;
  } offset;
  struct {
    size_t size;
    const char *data;
  } view;
} TF_TString;

typedef void TF_Deallocator(void *data, size_t size, void *argument);

#pragma GCC visibility push(default)

/* By this the fallback tells the drop-in from the real library. */
extern const char tfrt_compat_marker[];
const char *TF_Version(void);

TF_Status *TF_NewStatus(void);
void TF_DeleteStatus(TF_Status *status);
void TF_SetStatus(TF_Status *status, tfrt_code code, const char *message);
tfrt_code TF_GetCode(const TF_Status *status);
const char *TF_Message(const TF_Status *status);

TF_Buffer *TF_NewBuffer(void);
TF_Buffer *TF_NewBufferFromString(const void *data, size_t size);
TF_Buffer TF_GetBuffer(TF_Buffer *buffer);
void TF_DeleteBuffer(TF_Buffer *buffer);

void TF_StringInit(TF_TString *string);
void TF_StringCopy(TF_TString *string, const char *data, size_t size);
void TF_StringAssignView(TF_TString *string, const char *data, size_t size);
int TF_StringGetType(const TF_TString *string);
const char *TF_StringGetDataPointer(const TF_TString *string);
size_t TF_StringGetSize(const TF_TString *string);
size_t TF_StringGetCapacity(const TF_TString *string);
void TF_StringDealloc(TF_TString *string);

size_t TF_DataTypeSize(tfrt_dtype dtype);
size_t TF_TensorDefaultAlignment(void);
TF_Tensor *TF_NewTensor(tfrt_dtype dtype, const int64_t *dims, int rank, void *data, size_t size,
                        TF_Deallocator *deallocate, void *argument);
TF_Tensor *TF_AllocateTensor(tfrt_dtype dtype, const int64_t *dims, int rank, size_t size);
void TF_TensorFromProto(const TF_Buffer *proto, TF_Tensor *to, TF_Status *status);
void TF_TensorBitcastFrom(const TF_Tensor *from, tfrt_dtype dtype, TF_Tensor *to,
                          const int64_t *dims, int rank, TF_Status *status);
TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor);
void TF_DeleteTensor(TF_Tensor *tensor);
tfrt_dtype TF_TensorType(const TF_Tensor *tensor);
int TF_NumDims(const TF_Tensor *tensor);
int64_t TF_Dim(const TF_Tensor *tensor, int axis);
int64_t TF_TensorElementCount(const TF_Tensor *tensor);
size_t TF_TensorByteSize(const TF_Tensor *tensor);
void *TF_TensorData(const TF_Tensor *tensor);
bool TF_TensorIsAligned(const TF_Tensor *tensor);

TF_Graph *TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph *graph);
TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                              const char *device);
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *name,
                                             int index, TF_Output replacement);
void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                            const TF_ImportGraphDefOptions *options, TF_Status *status);

TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);
TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);
const char *TF_OperationName(TF_Operation *operation);
const char *TF_OperationOpType(TF_Operation *operation);
const char *TF_OperationDevice(TF_Operation *operation);
int TF_OperationNumOutputs(TF_Operation *operation);
tfrt_dtype TF_OperationOutputType(TF_Output output);
int TF_OperationNumInputs(TF_Operation *operation);
TF_Output TF_OperationInput(TF_Input input);
tfrt_dtype TF_OperationInputType(TF_Input input);
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity);
int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                            TF_Status *status);

TF_SessionOptions *TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions *options);
void TF_SetTarget(TF_SessionOptions *options, const char *target);
void TF_SetConfig(TF_SessionOptions *options, const void *proto, size_t size, TF_Status *status);

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status);
TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                         const TF_Buffer *run_options, const char *folder,
                                         const char *const *tags, int tag_count, TF_Graph *graph,
                                         TF_Buffer *meta_graph, TF_Status *status);
void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *feeds,
                   TF_Tensor *const *inputs, int feed_count, const TF_Output *fetches,
                   TF_Tensor **outputs, int fetch_count, const TF_Operation *const *targets,
                   int target_count, TF_Buffer *run_metadata, TF_Status *status);
void TF_CloseSession(TF_Session *session, TF_Status *status);
void TF_DeleteSession(TF_Session *session, TF_Status *status);

TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status);
void TF_DeleteDeviceList(TF_DeviceList *list);
int TF_DeviceListCount(const TF_DeviceList *list);
const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status);
const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status);

TF_Library *TF_LoadLibrary(const char *path, TF_Status *status);
TF_Buffer TF_GetOpList(TF_Library *library);
void TF_DeleteLibraryHandle(TF_Library *library);

TFE_ContextOptions *TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions *options);
void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t size,
                                 TF_Status *status);
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable);
TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status);
void TFE_DeleteContext(TFE_Context *context);

TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status);
void TFE_DeleteTensorHandle(TFE_TensorHandle *handle);
TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status);
TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context,
                                               const char *device, TF_Status *status);
tfrt_dtype TFE_TensorHandleDataType(TFE_TensorHandle *handle);
int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int axis, TF_Status *status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status);
const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status);

TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status);
void TFE_DeleteOp(TFE_Op *op);
void TFE_OpSetDevice(TFE_Op *op, const char *device, TF_Status *status);
void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status);
void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status);
void TFE_Execute(TFE_Op *op, TFE_TensorHandle **outputs, int *count, TF_Status *status);

void TFE_OpSetAttrBool(TFE_Op *op, const char *name, unsigned char value);
void TFE_OpSetAttrInt(TFE_Op *op, const char *name, int64_t value);
void TFE_OpSetAttrFloat(TFE_Op *op, const char *name, float value);
void TFE_OpSetAttrType(TFE_Op *op, const char *name, tfrt_dtype value);
void TFE_OpSetAttrString(TFE_Op *op, const char *name, const void *value, size_t size);
void TFE_OpSetAttrShape(TFE_Op *op, const char *name, const int64_t *dims, int rank,
                        TF_Status *status);
void TFE_OpSetAttrTensor(TFE_Op *op, const char *name, TF_Tensor *value, TF_Status *status);
void TFE_OpSetAttrBoolList(TFE_Op *op, const char *name, const unsigned char *values, int count);
void TFE_OpSetAttrIntList(TFE_Op *op, const char *name, const int64_t *values, int count);
void TFE_OpSetAttrFloatList(TFE_Op *op, const char *name, const float *values, int count);
void TFE_OpSetAttrTypeList(TFE_Op *op, const char *name, const tfrt_dtype *values, int count);
void TFE_OpSetAttrStringList(TFE_Op *op, const char *name, const void *const *values,
                             const size_t *sizes, int count);
void TFE_OpSetAttrShapeList(TFE_Op *op, const char *name, const int64_t **dims, const int *ranks,
                            int count, TF_Status *status);

#pragma GCC visibility pop
