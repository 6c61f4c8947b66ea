/* Parsing tf.Example and tf.SequenceExample records, for all the ops that do.
 *
 * One pass over each record finds where the wanted features lie. Each feature is then decoded from
 * those places straight into its outputs. */
#pragma once

#include "ops/kernel_def.h"

typedef enum { TFRT_FEATURE_SPARSE, TFRT_FEATURE_DENSE, TFRT_FEATURE_RAGGED } tfrt_feature_layout;

typedef struct {
  tfrt_feature_layout layout;
  tfrt_dtype dtype, splits_dtype;
  bool is_list; /* Of a SequenceExample: it has values for each step. */

  /* The key is an attribute, or element `key_index` of an input that holds `key_count`. */
  tfrt_bytes key;
  size_t key_input;
  int64_t key_index, key_count;

  /* If dense: the shape of one item, and its number of elements. */
  int rank;
  const int64_t *dims;
  int64_t item_size;
  bool is_padded; /* A record has any number of items. */
  size_t default_input;

  /* Sparse: indices, values, shape. Dense: values and, of a list, lengths. Ragged: values, splits
   * of the records and, of a list, splits of the steps. */
  size_t outputs[3];
} tfrt_feature;

/* Finds a key's column. Features with one key share a column. */
typedef struct {
  struct tfrt_key_slot *slots;
  unsigned shift;
  tfrt_bytes *keys; /* Of each feature. */
  size_t *columns;  /* Likewise: the first feature with its key. */
} tfrt_key_table;

typedef struct tfrt_example_parser {
  TFRT_VECTOR(tfrt_feature) features;
  tfrt_key_table table; /* Zero unless the keys are constants. */
  bool takes_scalar, takes_vector, is_sequence, gives_lengths;
  size_t names_input; /* 0 if there is none. */

  /* Which dense feature lists may be missing: those of these keys, or as that input says, which
   * holds either keys or a bool for each. */
  const tfrt_attr *optional_keys;
  size_t optional_key_count, optional_input;
} tfrt_example_parser;

/* The last step of preparing. */
tfrt_status tfrt_example_parser_finish(tfrt_example_parser *parser, tfrt_node *node);

/* The kernel. Input 0 is the records. */
tfrt_status tfrt_example_parser_run(const void *state, tfrt_context *context);
