/* Reads a request from JSON: TensorFlow Serving's two predict bodies, "args" and "fetch". */
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>

#include "json_tensor.h"
#include "request.h"

typedef struct {
  const host *owner;
  json_document document;
  request *result;
  json_object *inputs, *instances, *args;
} reading;

static tfrt_status read_input(reading *self, size_t index, json_object *value) {
  request *result = self->result;
  if (result->inputs[index]) return request_blame_input(result, index, INVALID("given twice"));
  tfrt_dtype dtype = tfrt_signature_input(result->signature, index)->dtype;
  return request_blame_input(
      result, index,
      json_to_tensor(self->owner->runtime, &self->document, value, dtype, &result->inputs[index]));
}

/* Whether `value` maps names to tensors. Inputs may be called "b64", "dtype" or "shape" too. */
static bool is_named(const reading *self, json_object *value) {
  if (!json_object_is_type(value, json_type_object)) return false;
  if (!json_is_tensor_object(value)) return true;
  size_t known = 0;
  for (size_t i = 0; i < self->result->input_count; i++) {
    const char *name = tfrt_signature_input(self->result->signature, i)->name;
    known += name && json_object_object_get(value, name);
  }
  return known == (size_t)json_object_object_length(value);
}

static tfrt_status read_sole_input(reading *self, json_object *value) {
  size_t index;
  TRY(request_sole_input(self->result, &index));
  return read_input(self, index, value);
}

static tfrt_status read_columns(reading *self, json_object *inputs) {
  if (!is_named(self, inputs)) return read_sole_input(self, inputs);
  json_object_iter entry;
  json_object_object_foreachC(inputs, entry) {
    size_t index;
    TRY(tfrt_signature_find_input(self->result->signature, entry.key, &index));
    TRY(read_input(self, index, entry.val));
  }
  return NULL;
}

/* Gathers the values of `name` from all rows, each of which must have the first one's names. */
static tfrt_status gather_column(json_object *rows, const char *name, json_object *column) {
  int name_count = json_object_object_length(json_object_array_get_idx(rows, 0));
  for (size_t i = 0; i < json_object_array_length(rows); i++) {
    json_object *row = json_object_array_get_idx(rows, i), *value;
    if (!json_object_object_get_ex(row, name, &value)) {
      return INVALID("instance %zu lacks '%s', which instance 0 has", i, name);
    }
    if (json_object_object_length(row) > name_count) {
      return INVALID("instance %zu has inputs that instance 0 lacks", i);
    }
    if (json_object_array_add(column, json_object_get(value)) != 0) checked(NULL);
  }
  return NULL;
}

static tfrt_status read_rows(reading *self, json_object *rows) {
  self->result->form = FORM_ROWS;
  const number_run *run = json_document_numbers(&self->document, rows);
  if (run && run->is_list) return read_sole_input(self, rows);
  if (!json_object_is_type(rows, json_type_array) || json_object_array_length(rows) == 0) {
    return INVALID("\"instances\" must be a list of at least one instance");
  }
  json_object *first = json_object_array_get_idx(rows, 0);
  if (!is_named(self, first)) return read_sole_input(self, rows);

  json_object *columns = checked(json_object_new_object());
  tfrt_status status = NULL;
  json_object_iter entry;
  json_object_object_foreachC(first, entry) {
    json_object *column = checked(json_object_new_array());
    if (json_object_object_add(columns, entry.key, column) != 0) checked(NULL);
    if ((status = gather_column(rows, entry.key, column))) break;
  }
  if (!status) status = read_columns(self, columns);
  json_object_put(columns);
  return status;
}

/* Scalar arguments alone are a run of numbers; this gives each an object of its own. */
static json_object *split_numbers(json_document *document, number_run run) {
  json_object *list = checked(json_object_new_array());
  for (size_t i = 0; i < run.count; i++) {
    number_run one = {run.text + strspn(run.text, ", \t\r\n"), 1};
    run.text = json_number_end(one.text);
    json_object *index =
        checked(json_object_new_int64((int64_t)(document->runs.size / sizeof one)));
    if (json_object_array_add(list, index) != 0) checked(NULL);
    buffer_append(&document->runs, &one, sizeof one);
  }
  return list;
}

static tfrt_status read_arg_list(reading *self, json_object *args) {
  if (!json_object_is_type(args, json_type_array)) return INVALID("\"args\" must be a list");
  size_t count = json_object_array_length(args);
  if (count != self->result->input_count) {
    return INVALID("\"args\" has %zu values, but '%s' takes %zu", count,
                   tfrt_signature_name(self->result->signature), self->result->input_count);
  }
  for (size_t i = 0; i < count; i++) TRY(read_input(self, i, json_object_array_get_idx(args, i)));
  return NULL;
}

static tfrt_status read_args(reading *self, json_object *args) {
  self->result->form = FORM_ARGS;
  const number_run *run = json_document_numbers(&self->document, args);
  if (!run || !run->is_list) return read_arg_list(self, args);
  json_object *list = split_numbers(&self->document, *run);
  tfrt_status status = read_arg_list(self, list);
  json_object_put(list);
  return status;
}

/* Reads a name, or a list of them. */
static tfrt_status read_names(const reading *self, const char *key, text_list *out_names) {
  json_object *value = json_object_object_get(self->document.root, key);
  if (!value) return NULL;
  bool is_list = json_object_is_type(value, json_type_array);
  out_names->count = is_list ? json_object_array_length(value) : 1;
  out_names->items = allocate(out_names->count, sizeof *out_names->items);
  for (size_t i = 0; i < out_names->count; i++) {
    json_object *name = is_list ? json_object_array_get_idx(value, i) : value;
    if (!json_object_is_type(name, json_type_string)) {
      return INVALID("\"%s\" must be a list of names", key);
    }
    out_names->items[i] = json_object_get_string(name);
  }
  return NULL;
}

static text_list keys_of(json_object *value) {
  text_list keys = {0};
  if (!json_object_is_type(value, json_type_object)) return keys;
  keys.items = allocate((size_t)json_object_object_length(value), sizeof *keys.items);
  json_object_iter entry;
  json_object_object_foreachC(value, entry) keys.items[keys.count++] = entry.key;
  return keys;
}

static tfrt_status bind(reading *self) {
  json_object *name = json_object_object_get(self->document.root, "signature_name");
  if (name && !json_object_is_type(name, json_type_string)) {
    return INVALID("\"signature_name\" must be a string");
  }
  bool has_rows = json_object_is_type(self->instances, json_type_array);
  text_list feeds =
      keys_of(has_rows ? json_object_array_get_idx(self->instances, 0) : self->inputs);
  text_list fetches = {0}, targets = {0};
  tfrt_status status = read_names(self, "fetch", &fetches);
  if (!status) status = read_names(self, "targets", &targets);
  if (!status) {
    status = request_bind(self->result, self->owner, json_object_get_string(name), feeds, fetches,
                          targets);
  }
  free(feeds.items);
  free(fetches.items);
  free(targets.items);
  return status;
}

/* Other keys are ignored, as in TensorFlow Serving. But with one of these two misspelt, the default
 * signature would answer in place of what was meant. */
static tfrt_status check_spelling(json_object *root) {
  static const struct {
    const char *stem, *key;
  } choosers[] = {{"signature", "signature_name"}, {"fetch", "fetch"}};
  json_object_iter entry;
  json_object_object_foreachC(root, entry) {
    for (size_t i = 0; i < COUNT_OF(choosers); i++) {
      if (strncasecmp(entry.key, choosers[i].stem, strlen(choosers[i].stem)) == 0 &&
          !json_object_object_get_ex(root, choosers[i].key, NULL)) {
        return INVALID("a request has no \"%s\"; write \"%s\"", entry.key, choosers[i].key);
      }
    }
  }
  return NULL;
}

static tfrt_status read_request(reading *self) {
  json_object *root = self->document.root;
  if (!json_object_is_type(root, json_type_object)) {
    bool holds_requests = json_object_is_type(root, json_type_array) &&
                          json_object_is_type(json_object_array_get_idx(root, 0), json_type_object);
    return INVALID("a request is an object, such as {\"inputs\": ...}, but this is %s%s",
                   json_document_describe(&self->document, root),
                   holds_requests ? "; write one request a line, with no list around them" : "");
  }
  TRY(check_spelling(root));
  int form_count = json_object_object_get_ex(root, "inputs", &self->inputs) +
                   json_object_object_get_ex(root, "instances", &self->instances) +
                   json_object_object_get_ex(root, "args", &self->args);
  if (form_count > 1)
    return INVALID("only one of \"inputs\", \"instances\" and \"args\" may be given");
  TRY(bind(self));
  if (self->inputs) TRY(read_columns(self, self->inputs));
  if (self->instances) TRY(read_rows(self, self->instances));
  if (self->args) TRY(read_args(self, self->args));
  tfrt_status status = request_check_complete(self->result);
  return form_count
             ? status
             : tfrt_status_annotate(status, "the request has no \"inputs\" or \"instances\"");
}

tfrt_status request_from_json(const host *owner, const char *text, size_t size,
                              request *out_request) {
  *out_request = (request){0};
  reading self = {.owner = owner, .result = out_request};
  tfrt_status status = json_document_parse(&self.document, text, size);
  if (!status) status = read_request(&self);
  json_document_deinit(&self.document);
  if (status) request_deinit(out_request);
  return status;
}
