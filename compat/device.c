/* The one device, which is the CPU. */
#include <string.h>

#include "tensor.h"

/* What TensorFlow reports for a CPU, however much memory it has. */
enum { NOMINAL_MEMORY = 256 << 20 };

struct TF_DeviceList {
  const char *name, *type;
};

static const TF_DeviceList cpu = {"/job:localhost/replica:0/task:0/device:CPU:0", "CPU"};

TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status) {
  (void)session;
  compat_report(status, NULL);
  return (TF_DeviceList *)&cpu;
}

TF_DeviceList *TFE_ContextListDevices(TFE_Context *context, TF_Status *status) {
  (void)context;
  return TF_SessionListDevices(NULL, status);
}

void TF_DeleteDeviceList(TF_DeviceList *list) { (void)list; }
int TF_DeviceListCount(const TF_DeviceList *list) { return list != NULL; }

static tfrt_status check_index(const TF_DeviceList *list, int index) {
  REQUIRE(list && index == 0, "there is no device %d", index);
  return NULL;
}

const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status) {
  return compat_report(status, check_index(list, index)) ? list->name : NULL;
}

const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status) {
  return compat_report(status, check_index(list, index)) ? list->type : NULL;
}

int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status) {
  return compat_report(status, check_index(list, index)) ? NOMINAL_MEMORY : -1;
}

static tfrt_status check_name(const char *device) {
  REQUIRE(!device || !*device || strcasestr(device, cpu.type), "there is no device '%s', only %s",
          device, cpu.name);
  return NULL;
}

const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_TensorHandleNumDims(handle, status) < 0 ? NULL : cpu.name;
}

const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *handle, TF_Status *status) {
  return TFE_TensorHandleDeviceName(handle, status);
}

TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *handle, TFE_Context *context,
                                               const char *device, TF_Status *status) {
  (void)context;
  return compat_report(status, check_name(device)) ? TFE_NewTensorHandle(handle, status) : NULL;
}

void TFE_OpSetDevice(TFE_Op *op, const char *device, TF_Status *status) {
  (void)op;
  compat_report(status, check_name(device));
}
