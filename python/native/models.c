/* Runtimes, models and signatures, as capsules. A model's context is its runtime, and a
 * signature's is its model's capsule, which it holds. */
#include "native.h"

#define RUNTIME_CAPSULE "tfrt_fallback.runtime"
#define MODEL_CAPSULE "tfrt_fallback.model"

static void release_runtime(PyObject *capsule) {
  tfrt_runtime_release(PyCapsule_GetPointer(capsule, RUNTIME_CAPSULE));
}

static void release_model(PyObject *capsule) {
  tfrt_model_release(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

static void release_signature(PyObject *capsule) { Py_DecRef(PyCapsule_GetContext(capsule)); }

tfrt_runtime *signature_runtime(PyObject *capsule) {
  return PyCapsule_GetContext(PyCapsule_GetContext(capsule));
}

static PyObject *create_runtime(PyObject *Py_UNUSED(module), PyObject *arguments) {
  tfrt_runtime_options options = {sizeof options};
  Py_ssize_t memory_limit, max_tensor_bytes;
  if (!PyArg_ParseTuple(arguments, "iznnIIII", &options.worker_count, &options.fallback,
                        &memory_limit, &max_tensor_bytes, &options.max_call_depth,
                        &options.max_regex_steps, &options.max_rank, &options.max_nesting)) {
    return NULL;
  }
  options.memory_limit = (size_t)memory_limit;
  options.max_tensor_bytes = (size_t)max_tensor_bytes;
  tfrt_runtime *runtime;
  tfrt_status status = tfrt_runtime_create(&options, &runtime);
  if (status) return raise_status(status);
  PyObject *capsule = PyCapsule_New(runtime, RUNTIME_CAPSULE, release_runtime);
  if (!capsule) tfrt_runtime_release(runtime);
  return capsule;
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *arguments) {
  tfrt_model_options options = {sizeof options};
  PyObject *owner;
  const char *path;
  int keep_whole_graph, allow_any_file;
  if (!PyArg_ParseTuple(arguments, "Oyspp", &owner, &path, &options.tags, &keep_whole_graph,
                        &allow_any_file)) {
    return NULL;
  }
  options.keep_whole_graph = keep_whole_graph;
  options.allow_any_file = allow_any_file;
  tfrt_runtime *runtime = PyCapsule_GetPointer(owner, RUNTIME_CAPSULE);
  if (!runtime) return NULL;

  tfrt_model *model;
  PyThreadState *thread = PyEval_SaveThread();
  tfrt_status status = tfrt_model_load(runtime, path, &options, &model);
  PyEval_RestoreThread(thread);
  if (status) return raise_status(status);
  PyObject *capsule = PyCapsule_New(model, MODEL_CAPSULE, release_model);
  if (capsule) {
    PyCapsule_SetContext(capsule, runtime);
  } else {
    tfrt_model_release(model);
  }
  return capsule;
}

static PyObject *describe_ports(const tfrt_signature *signature, size_t count,
                                const tfrt_port *(*port_at)(const tfrt_signature *, size_t)) {
  PyObject *ports = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; ports && i < count; i++) {
    const tfrt_port *port = port_at(signature, i);
    PyObject *shape =
        port->rank < 0 ? Py_NewRef(Py_None) : shape_tuple(port->dims, (size_t)port->rank);
    PyObject *item =
        Py_BuildValue("zzNi", port->name, port->dtype ? tfrt_dtype_name(port->dtype) : NULL, shape,
                      (int)port->has_default);
    if (!item || PyList_SetItem(ports, (Py_ssize_t)i, item) < 0) Py_CLEAR(ports);
  }
  return ports;
}

static PyObject *describe(PyObject *model, const tfrt_signature *signature) {
  PyObject *capsule = PyCapsule_New((void *)signature, SIGNATURE_CAPSULE, release_signature);
  if (!capsule) return NULL;
  PyCapsule_SetContext(capsule, Py_NewRef(model));
  PyObject *inputs =
      describe_ports(signature, tfrt_signature_input_count(signature), tfrt_signature_input);
  PyObject *outputs = inputs ? describe_ports(signature, tfrt_signature_output_count(signature),
                                              tfrt_signature_output)
                             : NULL;
  return Py_BuildValue("NzNN", capsule, tfrt_signature_name(signature), inputs, outputs);
}

static PyObject *signatures(PyObject *Py_UNUSED(module), PyObject *owner) {
  tfrt_model *model = PyCapsule_GetPointer(owner, MODEL_CAPSULE);
  if (!model) return NULL;
  size_t count = tfrt_model_signature_count(model);
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    PyObject *item = describe(owner, tfrt_model_signature(model, i));
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
  }
  return list;
}

static PyObject *find_signature(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *owner;
  const char *name;
  if (!PyArg_ParseTuple(arguments, "Oz", &owner, &name)) return NULL;
  tfrt_model *model = PyCapsule_GetPointer(owner, MODEL_CAPSULE);
  if (!model) return NULL;
  const tfrt_signature *signature;
  tfrt_status status = tfrt_model_find_signature(model, name, &signature);
  return status ? raise_status(status) : describe(owner, signature);
}

/* `names` is a tuple of the feeds, then the fetches, then the targets. */
static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *owner, *names;
  Py_ssize_t feeds, fetches;
  if (!PyArg_ParseTuple(arguments, "OO!nn", &owner, &PyTuple_Type, &names, &feeds, &fetches)) {
    return NULL;
  }
  tfrt_model *model = PyCapsule_GetPointer(owner, MODEL_CAPSULE);
  if (!model) return NULL;
  Py_ssize_t count = PyTuple_Size(names);
  const char **texts = PyMem_Calloc((size_t)count, sizeof *texts);
  if (!texts) return PyErr_NoMemory();
  bool parsed = true;
  for (Py_ssize_t i = 0; parsed && i < count; i++) {
    parsed = PyArg_Parse(PyTuple_GetItem(names, i), "s", &texts[i]);
  }
  PyObject *result = NULL;
  if (parsed) {
    tfrt_subgraph subgraph = {sizeof subgraph,
                              .feeds = texts,
                              .feed_count = (size_t)feeds,
                              .fetches = texts + feeds,
                              .fetch_count = (size_t)fetches,
                              .targets = texts + feeds + fetches,
                              .target_count = (size_t)(count - feeds - fetches)};
    const tfrt_signature *signature;
    PyThreadState *thread = PyEval_SaveThread();
    tfrt_status status = tfrt_model_compile(model, &subgraph, &signature);
    PyEval_RestoreThread(thread);
    result = status ? raise_status(status) : describe(owner, signature);
  }
  PyMem_Free(texts);
  return result;
}

PyMethodDef model_functions[] = {
    {"create_runtime", create_runtime, METH_VARARGS},
    {"load", load, METH_VARARGS},
    {"signatures", signatures, METH_O},
    {"find_signature", find_signature, METH_VARARGS},
    {"compile", compile, METH_VARARGS},
    {0},
};
