/* The `ops` command: the native kernels and their dtypes. */
#include "command_line.h"

static const tfrt_dtype dtypes[] = {
    TFRT_FLOAT16,   TFRT_BFLOAT16,   TFRT_FLOAT32, TFRT_FLOAT64,  TFRT_INT8,   TFRT_INT16,
    TFRT_INT32,     TFRT_INT64,      TFRT_UINT8,   TFRT_UINT16,   TFRT_UINT32, TFRT_UINT64,
    TFRT_COMPLEX64, TFRT_COMPLEX128, TFRT_QINT8,   TFRT_QINT16,   TFRT_QINT32, TFRT_QUINT8,
    TFRT_QUINT16,   TFRT_BOOL,       TFRT_STRING,  TFRT_RESOURCE, TFRT_VARIANT};

static void print_op(const tfrt_runtime *runtime, const char *op) {
  printf("%-40s", op);
  if (tfrt_native_op_takes(runtime, op, TFRT_NO_DTYPE)) {
    puts(" any");
    return;
  }
  for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
    if (tfrt_native_op_takes(runtime, op, dtypes[i])) printf(" %s", tfrt_dtype_name(dtypes[i]));
  }
  putchar('\n');
}

int ops_command(const settings *given) {
  (void)given;
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS};
  tfrt_runtime *runtime;
  tfrt_status status = tfrt_runtime_create(&options, &runtime);
  if (status) return report(status, EXIT_CANNOT_RUN);
  const char *op;
  for (size_t i = 0; (op = tfrt_native_op(runtime, i)); i++) print_op(runtime, op);
  tfrt_runtime_release(runtime);
  return EXIT_OK;
}
