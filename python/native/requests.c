/* Requests: run on the calling thread, or started and later collected from a mailbox, whose file
 * descriptor an event loop watches. */
#include "native.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAILBOX_CAPSULE "tfrt_fallback.mailbox"
#define REQUEST_CAPSULE "tfrt_fallback.request"

typedef struct request request;

typedef struct {
  pthread_mutex_t lock; /* Also over the signal, so that no worker signals a freed mailbox. */
  request *ended;
  int descriptor;
} mailbox;

/* Until it is collected, a request holds its own capsule, and so its inputs' memory. */
struct request {
  PyObject *capsule, *mailbox_capsule, *token;
  mailbox *mailbox;
  request *next;
  tfrt_future *future;
  input_list inputs;
  size_t output_count;
};

/* Consumes `status` and `outputs`. */
static PyObject *finish(PyObject *module, tfrt_status status, tfrt_tensor **outputs, size_t count) {
  PyObject *values = status ? raise_status(status) : output_values(module, outputs, count);
  for (size_t i = 0; i < count; i++) tfrt_tensor_release(outputs[i]);
  PyMem_Free(outputs);
  return values;
}

static PyObject *run(PyObject *module, PyObject *arguments) {
  PyObject *owner, *values, *result = NULL;
  long long timeout_ns;
  if (!PyArg_ParseTuple(arguments, "OO!L", &owner, &PyList_Type, &values, &timeout_ns)) return NULL;
  const tfrt_signature *signature = PyCapsule_GetPointer(owner, SIGNATURE_CAPSULE);
  if (!signature) return NULL;
  size_t count = tfrt_signature_output_count(signature);
  tfrt_tensor **outputs = PyMem_Calloc(count, sizeof(tfrt_tensor *));
  if (!outputs) return PyErr_NoMemory();

  input_list inputs;
  if (input_list_init(&inputs, signature_runtime(owner), values)) {
    tfrt_run_options options = {sizeof options, .timeout_ns = timeout_ns};
    PyThreadState *thread = PyEval_SaveThread();
    tfrt_status status =
        tfrt_signature_run(signature, &options, inputs.tensors, inputs.count, outputs, count);
    PyEval_RestoreThread(thread);
    result = finish(module, status, outputs, count);
  } else {
    PyMem_Free(outputs);
  }
  input_list_deinit(&inputs);
  return result;
}

static void free_mailbox(PyObject *capsule) {
  mailbox *box = PyCapsule_GetPointer(capsule, MAILBOX_CAPSULE);
  if (box->descriptor >= 0) close(box->descriptor);
  pthread_mutex_destroy(&box->lock);
  PyMem_Free(box);
}

static PyObject *create_mailbox(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
  mailbox *box = PyMem_Malloc(sizeof *box);
  PyObject *capsule = box ? PyCapsule_New(box, MAILBOX_CAPSULE, free_mailbox) : NULL;
  if (!capsule) {
    PyMem_Free(box);
    return PyErr_NoMemory();
  }
  *box = (mailbox){PTHREAD_MUTEX_INITIALIZER, NULL, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (box->descriptor >= 0) return Py_BuildValue("Ni", capsule, box->descriptor);
  PyErr_SetFromErrno(PyExc_OSError);
  Py_DECREF(capsule);
  return NULL;
}

/* On any thread, without the GIL. */
static void post(void *user_data, tfrt_future *Py_UNUSED(future)) {
  request *self = user_data;
  mailbox *box = self->mailbox;
  pthread_mutex_lock(&box->lock);
  self->next = box->ended;
  box->ended = self;
  if (!self->next) eventfd_write(box->descriptor, 1);
  pthread_mutex_unlock(&box->lock);
}

/* Returns the tokens of the requests that have ended, oldest first. */
static PyObject *collect(PyObject *Py_UNUSED(module), PyObject *owner) {
  mailbox *box = PyCapsule_GetPointer(owner, MAILBOX_CAPSULE);
  if (!box) return NULL;
  pthread_mutex_lock(&box->lock);
  request *ended = box->ended;
  box->ended = NULL;
  eventfd_read(box->descriptor, &(eventfd_t){0});
  pthread_mutex_unlock(&box->lock);

  PyObject *tokens = PyList_New(0);
  while (ended) {
    request *self = ended;
    ended = self->next;
    if (tokens && PyList_Append(tokens, self->token) < 0) Py_CLEAR(tokens);
    Py_CLEAR(self->token);
    input_list_deinit(&self->inputs);
    Py_DECREF(self->capsule);
  }
  if (tokens) PyList_Reverse(tokens);
  return tokens;
}

static void free_request(PyObject *capsule) {
  request *self = PyCapsule_GetPointer(capsule, REQUEST_CAPSULE);
  tfrt_future_release(self->future);
  input_list_deinit(&self->inputs);
  Py_XDECREF(self->token);
  Py_DECREF(self->mailbox_capsule);
  PyMem_Free(self);
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *owner, *values, *mailbox_capsule, *token;
  long long timeout_ns;
  if (!PyArg_ParseTuple(arguments, "OO!LOO", &owner, &PyList_Type, &values, &timeout_ns,
                        &mailbox_capsule, &token)) {
    return NULL;
  }
  const tfrt_signature *signature = PyCapsule_GetPointer(owner, SIGNATURE_CAPSULE);
  mailbox *box = signature ? PyCapsule_GetPointer(mailbox_capsule, MAILBOX_CAPSULE) : NULL;
  if (!box) return NULL;
  request *self = PyMem_Malloc(sizeof *self);
  PyObject *capsule = self ? PyCapsule_New(self, REQUEST_CAPSULE, free_request) : NULL;
  if (!capsule) {
    PyMem_Free(self);
    return PyErr_NoMemory();
  }
  *self = (request){capsule, Py_NewRef(mailbox_capsule), Py_NewRef(token), box,
                    .output_count = tfrt_signature_output_count(signature)};

  if (input_list_init(&self->inputs, signature_runtime(owner), values)) {
    tfrt_run_options options = {sizeof options, .timeout_ns = timeout_ns};
    tfrt_status status = tfrt_signature_start(signature, &options, self->inputs.tensors,
                                              self->inputs.count, &self->future);
    if (!status) status = tfrt_future_on_ready(self->future, post, self);
    if (!status) return Py_NewRef(capsule);
    if (self->future) { /* It must stop reading the inputs before they go. */
      tfrt_future_cancel(self->future);
      tfrt_status_release(tfrt_future_wait(self->future));
    }
    raise_status(status);
  }
  Py_DECREF(capsule);
  return NULL;
}

static PyObject *cancel(PyObject *Py_UNUSED(module), PyObject *capsule) {
  request *self = PyCapsule_GetPointer(capsule, REQUEST_CAPSULE);
  if (!self) return NULL;
  tfrt_future_cancel(self->future);
  Py_RETURN_NONE;
}

static PyObject *result(PyObject *module, PyObject *capsule) {
  request *self = PyCapsule_GetPointer(capsule, REQUEST_CAPSULE);
  if (!self) return NULL;
  tfrt_tensor **outputs = PyMem_Calloc(self->output_count, sizeof(tfrt_tensor *));
  if (!outputs) return PyErr_NoMemory();
  tfrt_status status = tfrt_future_outputs(self->future, outputs, self->output_count);
  return finish(module, status, outputs, self->output_count);
}

PyMethodDef request_functions[] = {
    {"run", run, METH_VARARGS},
    {"create_mailbox", create_mailbox, METH_NOARGS},
    {"collect", collect, METH_O},
    {"start", start, METH_VARARGS},
    {"cancel", cancel, METH_O},
    {"result", result, METH_O},
    {0},
};
