/* TFE_TensorHandle. Ops run at once and on the CPU, so a handle is just a tensor. */
#include "tensor.h"

TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *tensor, TF_Status *status) {
  TF_Tensor *shared;
  compat_report(status, compat_tensor_share(tensor, &shared));
  return shared;
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *handle) { TF_DeleteTensor(handle); }

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_NewTensorHandle(handle, status);
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_NewTensorHandle(handle, status);
}

tfrt_dtype TFE_TensorHandleDataType(TFE_TensorHandle *handle) { return handle->dtype; }

static tfrt_status check_handle(const TFE_TensorHandle *handle) {
  REQUIRE(handle, "the handle is NULL");
  return NULL;
}

static tfrt_status check_axis(const TFE_TensorHandle *handle, int axis) {
  TRY(check_handle(handle));
  REQUIRE(axis >= 0 && axis < handle->rank, "a tensor of rank %d has no axis %d", handle->rank,
          axis);
  return NULL;
}

int TFE_TensorHandleNumDims(TFE_TensorHandle *handle, TF_Status *status) {
  return compat_report(status, check_handle(handle)) ? handle->rank : -1;
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle *handle, int axis, TF_Status *status) {
  return compat_report(status, check_axis(handle, axis)) ? handle->dims[axis] : -1;
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *handle, TF_Status *status) {
  return compat_report(status, check_handle(handle)) ? TF_TensorElementCount(handle) : -1;
}
