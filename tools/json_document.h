/* A parsed JSON text whose numbers are still text.
 *
 * What a number means depends on the dtype that it is read as: json-c would clamp a large integer
 * and drop the sign of -0. It would also allocate for each element of an image. So each number, and
 * each flat list of numbers, is set aside, and json-c sees only its index. */
#pragma once

#include <json-c/json_object.h>

#include "tool.h"

/* Room for a shape. It is above the library's own limit, which the API does not show. */
enum { MAX_RANK = 64 };

typedef struct {
  const char *text; /* From its first number on; numbers are parted by commas and white space. */
  uint32_t count;
  bool is_list;
} number_run;

typedef struct {
  json_object *root;
  buffer runs;
} json_document;

/* `text` must outlive the document, and be followed by a byte that cannot continue a number.
 * Deinitialise even after a failure. */
tfrt_status json_document_parse(json_document *document, const char *text, size_t size);
void json_document_deinit(json_document *document);

/* The numbers that `value` stands for, or NULL if it is something else. */
const number_run *json_document_numbers(const json_document *document, const json_object *value);

/* What `value` is, for messages: "a list", "null". */
const char *json_document_describe(const json_document *document, const json_object *value);

/* The end of the number at `text`, or `text` if none is there. NaN and the infinities count. */
const char *json_number_end(const char *text);
