/* libtensorflow's eager C API, found at run time. Its headers are not needed to build. */
#pragma once

#include "base/memory.h"

typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef struct TF_Library TF_Library;
typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct TFE_CancellationManager TFE_CancellationManager;

typedef struct {
  const void *data;
  size_t length;
  void (*release)(void *data, size_t length);
} TF_Buffer;

typedef void tfrt_buffer_release_fn(void *data, size_t size, void *argument);

/* X(result, name, parameters...) */
#define TFRT_TENSORFLOW_FUNCTIONS(X)                                                            \
  X(const char *, TF_Version, void)                                                             \
  X(TF_Status *, TF_NewStatus, void)                                                            \
  X(void, TF_DeleteStatus, TF_Status *)                                                         \
  X(int, TF_GetCode, const TF_Status *)                                                         \
  X(const char *, TF_Message, const TF_Status *)                                                \
  X(void, TF_DeleteBuffer, TF_Buffer *)                                                         \
  X(TF_Buffer *, TF_GetRegisteredKernelsForOp, const char *, TF_Status *)                       \
  X(TF_Library *, TF_LoadLibrary, const char *, TF_Status *)                                    \
  X(TF_Buffer, TF_GetOpList, TF_Library *)                                                      \
  X(void, TF_DeleteLibraryHandle, TF_Library *)                                                 \
  X(TF_Tensor *, TF_NewTensor, int, const int64_t *, int, void *, size_t,                       \
    tfrt_buffer_release_fn *, void *)                                                           \
  X(void, TF_DeleteTensor, TF_Tensor *)                                                         \
  X(int, TF_NumDims, const TF_Tensor *)                                                         \
  X(int64_t, TF_Dim, const TF_Tensor *, int)                                                    \
  X(void *, TF_TensorData, const TF_Tensor *)                                                   \
  X(TFE_ContextOptions *, TFE_NewContextOptions, void)                                          \
  X(void, TFE_ContextOptionsSetConfig, TFE_ContextOptions *, const void *, size_t, TF_Status *) \
  X(void, TFE_DeleteContextOptions, TFE_ContextOptions *)                                       \
  X(TFE_Context *, TFE_NewContext, const TFE_ContextOptions *, TF_Status *)                     \
  X(void, TFE_DeleteContext, TFE_Context *)                                                     \
  X(void, TFE_ContextAddFunctionDef, TFE_Context *, const void *, size_t, TF_Status *)          \
  X(TFE_TensorHandle *, TFE_NewTensorHandle, const TF_Tensor *, TF_Status *)                    \
  X(TFE_TensorHandle *, TFE_TensorHandleCopySharingTensor, TFE_TensorHandle *, TF_Status *)     \
  X(void, TFE_DeleteTensorHandle, TFE_TensorHandle *)                                           \
  X(int, TFE_TensorHandleDataType, TFE_TensorHandle *)                                          \
  X(TF_Tensor *, TFE_TensorHandleResolve, TFE_TensorHandle *, TF_Status *)                      \
  X(TFE_Op *, TFE_NewOp, TFE_Context *, const char *, TF_Status *)                              \
  X(void, TFE_DeleteOp, TFE_Op *)                                                               \
  X(void, TFE_OpSetDevice, TFE_Op *, const char *, TF_Status *)                                 \
  X(void, TFE_OpSetAttrValueProto, TFE_Op *, const char *, const void *, size_t, TF_Status *)   \
  X(void, TFE_OpAddInput, TFE_Op *, TFE_TensorHandle *, TF_Status *)                            \
  X(int, TFE_OpGetFlatInputCount, const TFE_Op *, TF_Status *)                                  \
  X(void, TFE_Execute, TFE_Op *, TFE_TensorHandle **, int *, TF_Status *)                       \
  X(TFE_CancellationManager *, TFE_NewCancellationManager, void)                                \
  X(void, TFE_CancellationManagerStartCancel, TFE_CancellationManager *)                        \
  X(void, TFE_DeleteCancellationManager, TFE_CancellationManager *)                             \
  X(void, TFE_OpSetCancellationManager, TFE_Op *, TFE_CancellationManager *, TF_Status *)

typedef struct {
#define TFRT_DECLARE_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
  TFRT_TENSORFLOW_FUNCTIONS(TFRT_DECLARE_POINTER)
#undef TFRT_DECLARE_POINTER
} tfrt_tensorflow;

/* `path` is NULL to search. The library is never closed: that would free nothing, and its threads
 * run on. Fails with NOT_FOUND, INVALID_ARGUMENT for another file, or FAILED_PRECONDITION for a
 * version that lacks a function. */
tfrt_status tfrt_tensorflow_open(tfrt_memory *memory, const char *path,
                                 tfrt_tensorflow *out_functions);

/* NULL if `status` is OK, else an error with its code and message. */
tfrt_status tfrt_tensorflow_error(const tfrt_tensorflow *tf, const TF_Status *status);
