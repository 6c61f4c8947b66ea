/* Writing GraphDefs as text, and running parts of them. */
#pragma once

#include "support/program.h"

/* `inputs` is like "'a', 'b:1', '^c'". */
#define NODE_FIELDS(name, op, inputs, attrs) \
  "{ name: '" name "' op: '" op "' input: [" inputs "] " attrs " }\n"
#define NODE(name, op, inputs, attrs) "node " NODE_FIELDS(name, op, inputs, attrs)
#define NODE_ATTR(key, value) "attr { key: '" key "' value { " value " } } "
#define T_INT32 NODE_ATTR("T", "type: DT_INT32")
#define PLACEHOLDER(name, dtype) NODE(name, "Placeholder", "", NODE_ATTR("dtype", "type: " dtype))
#define INT32_VALUE(number)            \
  NODE_ATTR("dtype", "type: DT_INT32") \
  NODE_ATTR("value", "tensor { dtype: DT_INT32 int_val: " number " }")

#define NAMES(field, count_field, ...)    \
  .field = (const char *[]){__VA_ARGS__}, \
  .count_field = sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)
#define FEEDS(...) NAMES(feeds, feed_count, __VA_ARGS__)
#define FETCHES(...) NAMES(fetches, fetch_count, __VA_ARGS__)
#define TARGETS(...) NAMES(targets, target_count, __VA_ARGS__)

/* Loads a GraphDef from pieces of text, in a runtime without workers. */
#define GRAPH(...) test_graph(TEST_ARRAY(test_string, __VA_ARGS__))
tfrt_model *test_graph(const test_string *pieces, size_t count);

tfrt_status test_try_cut(tfrt_model *model, tfrt_subgraph subgraph);
const tfrt_signature *test_cut(tfrt_model *model, tfrt_subgraph subgraph);

/* CUT(model, FEEDS("x"), FETCHES("y")) */
#define CUT(model, ...) test_cut(model, (tfrt_subgraph){sizeof(tfrt_subgraph), __VA_ARGS__})
#define TRY_CUT(model, ...) test_try_cut(model, (tfrt_subgraph){sizeof(tfrt_subgraph), __VA_ARGS__})
