/* TF_Status. */
#include "status.h"

struct TF_Status {
  tfrt_status error;
};

bool compat_report(TF_Status *status, tfrt_status result) {
  tfrt_status dropped = status ? status->error : result;
  if (status) status->error = result;
  if (dropped) tfrt_status_release(dropped);
  return !result;
}

TF_Status *TF_NewStatus(void) { return calloc(1, sizeof(TF_Status)); }

void TF_DeleteStatus(TF_Status *status) {
  compat_report(status, NULL);
  free(status);
}

void TF_SetStatus(TF_Status *status, tfrt_code code, const char *message) {
  compat_report(status, code ? tfrt_status_create(code, "%s", message ? message : "") : NULL);
}

tfrt_code TF_GetCode(const TF_Status *status) { return tfrt_status_code(status->error); }
const char *TF_Message(const TF_Status *status) { return tfrt_status_message(status->error); }
