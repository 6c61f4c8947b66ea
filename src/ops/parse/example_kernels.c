/* The ops that parse examples. They differ in where their keys, defaults and outputs are, which
 * each one's table says. */
#include "ir/op_def.h"
#include "ops/parse/example.h"
#include "ops/string/strings.h"

/* The features of one layout. Groups are listed in the order of their outputs. */
typedef struct {
  tfrt_feature_layout layout;
  bool is_list;
  const char *keys;     /* An input or an attribute. */
  const char *dtypes;   /* An attribute. */
  const char *details;  /* An attribute: the shapes if dense, the splits' dtypes if ragged. */
  const char *defaults; /* An input. */
} feature_group;

typedef struct {
  bool takes_scalar, takes_vector, gives_lengths;
  const char *names;
  feature_group groups[7];
} op_form;

#define SPARSE(prefix, is_list) \
  { TFRT_FEATURE_SPARSE, is_list, prefix "sparse_keys", prefix "sparse_types" }
#define RAGGED(prefix, is_list)                                                      \
  {                                                                                  \
    TFRT_FEATURE_RAGGED, is_list, prefix "ragged_keys", prefix "ragged_value_types", \
        prefix "ragged_split_types"                                                  \
  }
#define DENSE(prefix)                                                                          \
  {                                                                                            \
    TFRT_FEATURE_DENSE, false, prefix "dense_keys", "T" prefix "dense", prefix "dense_shapes", \
        prefix "dense_defaults"                                                                \
  }
#define DENSE_LISTS                                                                  \
  {                                                                                  \
    TFRT_FEATURE_DENSE, true, "feature_list_dense_keys", "feature_list_dense_types", \
        "feature_list_dense_shapes"                                                  \
  }
#define SEQUENCE_GROUPS \
  { SPARSE("context_", false), DENSE("context_"), SPARSE("feature_list_", true), DENSE_LISTS }

static const op_form example = {
    .takes_vector = true, .names = "names", .groups = {SPARSE("", false), DENSE("")}};
static const op_form example_v2 = {.takes_scalar = true,
                                   .takes_vector = true,
                                   .names = "names",
                                   .groups = {SPARSE("", false), DENSE(""), RAGGED("", false)}};
static const op_form single_example = {.takes_scalar = true,
                                       .groups = {SPARSE("", false), DENSE("")}};
static const op_form sequence = {
    .takes_vector = true, .gives_lengths = true, .names = "debug_name", .groups = SEQUENCE_GROUPS};
static const op_form single_sequence = {.takes_scalar = true, .groups = SEQUENCE_GROUPS};
static const op_form sequence_v2 = {
    .takes_scalar = true,
    .takes_vector = true,
    .gives_lengths = true,
    .names = "debug_name",
    .groups = {SPARSE("context_", false), DENSE("context_"), RAGGED("context_", false),
               SPARSE("feature_list_", true), DENSE_LISTS, RAGGED("feature_list_", true)}};

typedef struct {
  size_t first, count; /* `first` is 0, which is the records, if the op has no such input. */
  bool is_list;
} input_range;

static tfrt_status find_input(const tfrt_node *node, const char *name, input_range *out_range) {
  const tfrt_op_def *def = node->op->def;
  *out_range = (input_range){0};
  for (size_t i = 0, first = 0, count; name && i < def->input_count; i++, first += count) {
    const tfrt_arg_def *arg = &def->inputs[i];
    TFRT_TRY(tfrt_arg_def_size(def, arg, node->op->attrs, &count));
    if (strcmp(arg->name, name) == 0)
      *out_range = (input_range){first, count, arg->number_attr != NULL};
  }
  return NULL;
}

static tfrt_status locate_keys(tfrt_node *node, const char *name, tfrt_feature *features,
                               size_t count) {
  input_range input;
  TFRT_TRY(find_input(node, name, &input));
  size_t key_count = input.is_list ? input.count : count;
  const tfrt_attr *keys =
      input.first ? NULL : tfrt_node_list(node, name, TFRT_ATTR_STRING, &key_count);
  TFRT_REQUIRE(key_count == count, "%s has %zu keys for %zu features", name, key_count, count);
  for (size_t i = 0; i < count; i++) {
    if (keys) features[i].key = keys[i].string;
    features[i].key_input = input.first + (input.is_list ? i : 0);
    features[i].key_index = input.is_list ? 0 : (int64_t)i;
    features[i].key_count = input.is_list ? 1 : (int64_t)count;
  }
  return NULL;
}

static tfrt_status read_shape(tfrt_type shape, tfrt_feature *feature) {
  TFRT_REQUIRE(shape.rank >= 0, "the shape of a dense feature must have a known rank");
  feature->is_padded = !feature->is_list && shape.rank > 0 && shape.dims[0] < 0;
  feature->rank = shape.rank - feature->is_padded;
  feature->dims = feature->is_padded ? shape.dims + 1 : shape.dims;
  return tfrt_status_annotate(tfrt_dims_count(feature->rank, feature->dims, &feature->item_size),
                              "the shape of a dense feature");
}

static tfrt_status read_details(tfrt_node *node, const feature_group *group, tfrt_feature *features,
                                size_t count) {
  if (!group->details) return NULL;
  bool is_dense = group->layout == TFRT_FEATURE_DENSE;
  size_t detail_count;
  const tfrt_attr *details = tfrt_node_list(
      node, group->details, is_dense ? TFRT_ATTR_SHAPE : TFRT_ATTR_TYPE, &detail_count);
  TFRT_REQUIRE(detail_count == count, "%s has %zu items for %zu features", group->details,
               detail_count, count);
  input_range defaults;
  TFRT_TRY(find_input(node, group->defaults, &defaults));
  for (size_t i = 0; i < count; i++) {
    features[i].default_input = defaults.first + i;
    features[i].splits_dtype = details[i].type.dtype;
    if (is_dense) TFRT_TRY(read_shape(details[i].type, &features[i]));
  }
  return NULL;
}

static size_t outputs_per_feature(const op_form *form, const feature_group *group) {
  if (group->layout == TFRT_FEATURE_SPARSE) return 3;
  if (group->layout == TFRT_FEATURE_RAGGED) return 2 + group->is_list;
  return 1 + (group->is_list && form->gives_lengths);
}

/* The op's attributes count some lists of outputs twice, and nothing has compared the counts. */
static bool outputs_fit(const tfrt_node *node, const tfrt_feature *feature, size_t part_count) {
  size_t values_part = feature->layout == TFRT_FEATURE_SPARSE;
  for (size_t part = 0; part < part_count; part++) {
    tfrt_dtype other = feature->layout == TFRT_FEATURE_RAGGED ? feature->splits_dtype : TFRT_INT64;
    if (feature->outputs[part] >= node->op->result_count ||
        tfrt_node_output_dtype(node, feature->outputs[part]) !=
            (part == values_part ? feature->dtype : other)) {
      return false;
    }
  }
  return true;
}

static tfrt_status add_group(tfrt_node *node, const feature_group *group,
                             tfrt_example_parser *parser, size_t *next_output) {
  size_t count, part_count = outputs_per_feature(node->config, group);
  const tfrt_attr *dtypes = tfrt_node_list(node, group->dtypes, TFRT_ATTR_TYPE, &count);
  if (!count) return NULL;
  for (size_t i = 0, first = *next_output; i < count; i++, first++) {
    tfrt_feature feature = {.layout = group->layout,
                            .dtype = dtypes[i].type.dtype,
                            .is_list = group->is_list,
                            .outputs = {first, first + count, first + 2 * count}};
    TFRT_TRY(TFRT_PUSH(node->arena, &parser->features, feature));
  }
  *next_output += part_count * count;
  tfrt_feature *features = parser->features.items + parser->features.count - count;
  TFRT_TRY(locate_keys(node, group->keys, features, count));
  TFRT_TRY(read_details(node, group, features, count));
  for (size_t i = 0; i < count; i++) {
    TFRT_REQUIRE(outputs_fit(node, &features[i], part_count), "the outputs do not match %s",
                 group->dtypes);
  }
  return NULL;
}

static tfrt_status locate_optional_lists(tfrt_node *node, tfrt_example_parser *parser) {
  static const char name[] = "feature_list_dense_missing_assumed_empty";
  input_range input;
  TFRT_TRY(find_input(node, name, &input));
  parser->optional_input = input.first;
  if (!input.first)
    parser->optional_keys =
        tfrt_node_list(node, name, TFRT_ATTR_STRING, &parser->optional_key_count);
  return NULL;
}

static tfrt_status parser_prepare(tfrt_node *node, void *state) {
  const op_form *form = node->config;
  tfrt_example_parser *parser = state;
  input_range names;
  TFRT_TRY(find_input(node, form->names, &names));
  *parser = (tfrt_example_parser){.takes_scalar = form->takes_scalar,
                                  .takes_vector = form->takes_vector,
                                  .gives_lengths = form->gives_lengths,
                                  .names_input = names.first};
  size_t output_count = 0;
  for (const feature_group *group = form->groups; group->keys; group++) {
    parser->is_sequence |= group->is_list;
    TFRT_TRY(add_group(node, group, parser, &output_count));
  }
  TFRT_REQUIRE(output_count == node->op->result_count,
               "the features need %zu outputs, but the op has %zu", output_count,
               (size_t)node->op->result_count);
  if (parser->is_sequence) TFRT_TRY(locate_optional_lists(node, parser));
  return tfrt_example_parser_finish(parser, node);
}

#define PARSER(form)                                                    \
  .state_size = sizeof(tfrt_example_parser), .prepare = parser_prepare, \
  .run = tfrt_example_parser_run, .config = &(form)

const tfrt_kernel_def tfrt_example_kernels[] = {
    {.op = "ParseExample", PARSER(example)},
    {.op = "ParseExampleV2", PARSER(example_v2)},
    {.op = "ParseSingleExample", PARSER(single_example)},
    {.op = "ParseSequenceExample", PARSER(sequence)},
    {.op = "ParseSequenceExampleV2", PARSER(sequence_v2)},
    {.op = "ParseSingleSequenceExample", PARSER(single_sequence)},
    {0},
};
