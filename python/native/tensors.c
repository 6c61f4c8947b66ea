/* Tensors to and from values: (dtype's name, shape, a buffer of numbers or a list of strings). */
#include "native.h"

enum { MAX_RANK = 64 }; /* NumPy's. */

static bool succeeded(tfrt_status status) {
  if (status) raise_status(status);
  return !status;
}

static bool read_string(PyObject *item, const char **out_text, size_t *out_size) {
  Py_ssize_t size = 0;
  if (PyUnicode_Check(item)) {
    *out_text = PyUnicode_AsUTF8AndSize(item, &size);
  } else if (PyBytes_AsStringAndSize(item, (char **)out_text, &size) < 0) {
    return false;
  }
  *out_size = (size_t)size;
  return *out_text != NULL;
}

static bool make_strings(tfrt_runtime *runtime, const int64_t *dims, size_t rank, PyObject *list,
                         tfrt_tensor **out_tensor) {
  Py_ssize_t length = PyList_Size(list);
  if (length < 0) return false;
  size_t count = (size_t)length;
  const char **texts = PyMem_Calloc(count, sizeof *texts);
  size_t *sizes = PyMem_Calloc(count, sizeof *sizes);
  bool ok = texts && sizes;
  if (!ok) PyErr_NoMemory();
  for (size_t i = 0; ok && i < count; i++) {
    ok = read_string(PyList_GetItem(list, (Py_ssize_t)i), &texts[i], &sizes[i]);
  }
  ok = ok &&
       succeeded(tfrt_tensor_create_strings(runtime, dims, rank, texts, sizes, count, out_tensor));
  PyMem_Free(texts);
  PyMem_Free(sizes);
  return ok;
}

static bool make_tensor(tfrt_runtime *runtime, PyObject *value, Py_buffer *buffer,
                        tfrt_tensor **out_tensor) {
  const char *name;
  PyObject *shape, *elements;
  if (!PyArg_ParseTuple(value, "sO!O", &name, &PyTuple_Type, &shape, &elements)) return false;
  size_t rank = (size_t)PyTuple_Size(shape);
  if (rank > MAX_RANK) {
    return succeeded(
        tfrt_status_create(TFRT_INVALID_ARGUMENT, "the rank is %zu, above %d", rank, MAX_RANK));
  }
  int64_t dims[MAX_RANK];
  for (size_t i = 0; i < rank; i++) {
    dims[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, (Py_ssize_t)i));
  }
  if (PyErr_Occurred()) return false;
  tfrt_dtype dtype = tfrt_dtype_from_name(name);
  if (dtype == TFRT_STRING) return make_strings(runtime, dims, rank, elements, out_tensor);
  return PyObject_GetBuffer(elements, buffer, PyBUF_SIMPLE) == 0 &&
         succeeded(tfrt_tensor_wrap(runtime, dtype, dims, rank, buffer->buf, (size_t)buffer->len,
                                    NULL, NULL, out_tensor));
}

bool input_list_init(input_list *inputs, tfrt_runtime *runtime, PyObject *values) {
  size_t count = (size_t)PyList_Size(values);
  *inputs = (input_list){.tensors = PyMem_Calloc(count, sizeof(tfrt_tensor *)),
                         .buffers = PyMem_Calloc(count, sizeof(Py_buffer))};
  if (!inputs->tensors || !inputs->buffers) {
    PyErr_NoMemory();
    return false;
  }
  inputs->count = count;
  for (size_t i = 0; i < count; i++) {
    PyObject *value = PyList_GetItem(values, (Py_ssize_t)i);
    if (value == Py_None) continue;
    if (!make_tensor(runtime, value, &inputs->buffers[i], &inputs->tensors[i])) return false;
  }
  return true;
}

void input_list_deinit(input_list *inputs) {
  for (size_t i = 0; i < inputs->count; i++) {
    tfrt_tensor_release(inputs->tensors[i]);
    PyBuffer_Release(&inputs->buffers[i]);
  }
  PyMem_Free(inputs->tensors);
  PyMem_Free(inputs->buffers);
  *inputs = (input_list){0};
}

/* Lends an output's numbers, read-only since they may be a constant of the model. */
typedef struct {
  PyObject ob_base;
  tfrt_tensor *tensor;
} elements_object;

static int lend_elements(PyObject *self, Py_buffer *buffer, int flags) {
  const tfrt_tensor *tensor = ((elements_object *)self)->tensor;
  size_t size = tfrt_tensor_count(tensor) * tfrt_dtype_size(tfrt_tensor_dtype(tensor));
  void *data = (void *)(size ? tfrt_tensor_data(tensor) : tensor); /* Never NULL. */
  return PyBuffer_FillInfo(buffer, self, data, (Py_ssize_t)size, /*readonly=*/1, flags);
}

static void free_elements(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  tfrt_tensor_release(((elements_object *)self)->tensor);
  PyObject_Free(self);
  Py_DECREF((PyObject *)type);
}

PyType_Spec elements_spec = {
    .name = "tfrt_fallback._native.Elements",
    .basicsize = sizeof(elements_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_bf_getbuffer, lend_elements}, {Py_tp_dealloc, free_elements}, {0}},
};

PyObject *shape_tuple(const int64_t *dims, size_t rank) {
  PyObject *shape = PyTuple_New((Py_ssize_t)rank);
  for (size_t i = 0; shape && i < rank; i++) {
    PyObject *size = PyLong_FromLongLong(dims[i]);
    if (!size || PyTuple_SetItem(shape, (Py_ssize_t)i, size) < 0) Py_CLEAR(shape);
  }
  return shape;
}

static PyObject *string_list(const tfrt_tensor *tensor) {
  size_t count = tfrt_tensor_count(tensor);
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    size_t size;
    const char *text = tfrt_tensor_string(tensor, i, &size);
    PyObject *item = PyBytes_FromStringAndSize(text, (Py_ssize_t)size);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
  }
  return list;
}

static PyObject *output_value(const module_state *state, tfrt_tensor *tensor) {
  tfrt_dtype dtype = tfrt_tensor_dtype(tensor);
  PyObject *elements;
  if (dtype == TFRT_STRING) {
    elements = string_list(tensor);
  } else {
    elements = PyType_GenericAlloc(state->elements_type, 0);
    if (elements) ((elements_object *)elements)->tensor = tfrt_tensor_retain(tensor);
  }
  if (!elements) return NULL;
  return Py_BuildValue("sNN", tfrt_dtype_name(dtype),
                       shape_tuple(tfrt_tensor_dims(tensor), tfrt_tensor_rank(tensor)), elements);
}

PyObject *output_values(PyObject *module, tfrt_tensor *const *outputs, size_t count) {
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    PyObject *item = output_value(PyModule_GetState(module), outputs[i]);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
  }
  return list;
}
