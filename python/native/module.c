/* The module itself, and its errors. */
#include "native.h"

#include <string.h>

PyObject *raise_status(tfrt_status status) {
  PyObject *errors = PyImport_ImportModule("tfrt_fallback._errors");
  const char *message = tfrt_status_message(status);
  PyObject *text =
      errors ? PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "backslashreplace")
             : NULL;
  PyObject *error =
      text ? PyObject_CallMethod(errors, "Error", "iO", (int)tfrt_status_code(status), text) : NULL;
  if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(text);
  Py_XDECREF(errors);
  tfrt_status_release(status);
  return NULL;
}

static int fill_module(PyObject *module) {
  module_state *state = PyModule_GetState(module);
  state->elements_type = (PyTypeObject *)PyType_FromSpec(&elements_spec);
  if (!state->elements_type || PyModule_AddFunctions(module, model_functions) < 0 ||
      PyModule_AddFunctions(module, request_functions) < 0) {
    return -1;
  }
  return PyModule_AddStringConstant(module, "version", tfrt_version());
}

static void free_module(void *module) {
  module_state *state = PyModule_GetState(module);
  Py_CLEAR(state->elements_type);
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "tfrt_fallback._native",
    .m_size = sizeof(module_state),
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, fill_module}, {0}},
    .m_free = free_module,
};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
