/* What the files of the extension share. _native.pyi describes it as Python sees it.
 *
 * No thread of the runtime ever takes the GIL, so a worker never waits for Python. */
#pragma once

#define Py_LIMITED_API 0x030B0000 /* One wheel serves Python 3.11 and all later. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <tfrt_fallback/tfrt_fallback.h>

#define SIGNATURE_CAPSULE "tfrt_fallback.signature"

typedef struct {
  PyTypeObject *elements_type;
} module_state;

/* Consumes a failure, raises it as tfrt_fallback.Error, and returns NULL. */
PyObject *raise_status(tfrt_status status);

/* The runtime of a signature's capsule. */
tfrt_runtime *signature_runtime(PyObject *capsule);

/* A request's input tensors, with the buffers that they wrap. */
typedef struct {
  size_t count;
  tfrt_tensor **tensors;
  Py_buffer *buffers;
} input_list;

/* Returns false, with an exception, on failure. Call input_list_deinit either way. */
bool input_list_init(input_list *inputs, tfrt_runtime *runtime, PyObject *values);
void input_list_deinit(input_list *inputs);

/* Returns a list of the outputs' values. The tensors are borrowed. */
PyObject *output_values(PyObject *module, tfrt_tensor *const *outputs, size_t count);

PyObject *shape_tuple(const int64_t *dims, size_t rank);

extern PyType_Spec elements_spec;
extern PyMethodDef model_functions[], request_functions[];
