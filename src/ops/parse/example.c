/* Finds the wanted features in each record, and hands each one's column on to be decoded. */
#include "ops/parse/example.h"

#include "ops/parse/feature_column.h"
#include "ops/parse/key_table.h"
#include "ops/parse/wire.h"
#include "ops/string/strings.h"

enum {
  FIRST_FIELD = TFRT_WIRE_TAG(1, TFRT_WIRE_BYTES),
  SECOND_FIELD = TFRT_WIRE_TAG(2, TFRT_WIRE_BYTES),
};

static bool holds_key(const tfrt_tensor *keys, const tfrt_feature *feature) {
  return keys && keys->count == feature->key_count;
}

tfrt_status tfrt_example_parser_finish(tfrt_example_parser *parser, tfrt_node *node) {
  const tfrt_feature *features = parser->features.items;
  size_t count = parser->features.count;
  for (size_t i = 0; i < count; i++) {
    if (features[i].key_input &&
        !holds_key(tfrt_node_constant(node, features[i].key_input), &features[i]))
      return NULL;
  }
  void *memory = tfrt_arena_allocate(node->arena, 1, tfrt_key_table_size(count));
  if (!memory) return tfrt_out_of_memory();
  tfrt_key_table_init(&parser->table, memory, count);
  for (size_t i = 0; i < count; i++) {
    size_t input = features[i].key_input;
    parser->table.keys[i] =
        input ? tfrt_strings_of(tfrt_node_constant(node, input))[features[i].key_index]
              : features[i].key;
  }
  tfrt_key_table_index(&parser->table, features, count);
  return NULL;
}

static tfrt_status index_input_keys(const tfrt_example_parser *parser, tfrt_context *context,
                                    tfrt_key_table *table) {
  const tfrt_feature *features = parser->features.items;
  size_t count = parser->features.count;
  void *memory = tfrt_scratch(context, 1, tfrt_key_table_size(count));
  if (!memory) return tfrt_out_of_memory();
  tfrt_key_table_init(table, memory, count);
  for (size_t i = 0; i < count; i++) {
    const tfrt_tensor *keys = tfrt_input(context, features[i].key_input);
    TFRT_REQUIRE(holds_key(keys, &features[i]),
                 "input %zu must hold %" PRId64 " keys, but has shape %s", features[i].key_input,
                 features[i].key_count, TFRT_SHAPE_TEXT(keys));
    table->keys[i] = tfrt_strings_of(keys)[features[i].key_index];
  }
  tfrt_key_table_index(table, features, count);
  return NULL;
}

typedef struct {
  const tfrt_example_parser *parser;
  tfrt_key_table table;
  const tfrt_bytes *records;
  size_t record_count;
  tfrt_bytes *places; /* By column, then record. `data` is NULL where the feature is missing. */
  atomic_size_t first_damaged;
} scan;

static TFRT_ALWAYS_INLINE bool read_entry(tfrt_bytes entry, tfrt_bytes *out_key,
                                          tfrt_bytes *out_value) {
  *out_key = *out_value = (tfrt_bytes){"", 0};
  while (entry.size) {
    uint64_t tag;
    tfrt_bytes field;
    if (!tfrt_wire_field(&entry, &tag, &field)) return false;
    if (tag == FIRST_FIELD) *out_key = field;
    if (tag == SECOND_FIELD) *out_value = field;
  }
  return true;
}

/* `map` is a Features or a FeatureLists message. Of two entries with one key the last wins. */
static bool scan_map(const scan *self, tfrt_bytes map, bool is_list, size_t record) {
  const tfrt_key_table table = self->table;
  while (map.size) {
    uint64_t tag;
    tfrt_bytes entry, key, value;
    if (!tfrt_wire_field(&map, &tag, &entry)) return false;
    if (tag != FIRST_FIELD) continue;
    if (!read_entry(entry, &key, &value)) return false;
    const tfrt_key_slot *slot = tfrt_key_table_find(&table, key, is_list);
    /* To a dense feature, an entry of no kind is as good as none. */
    if (slot->size && (value.size || is_list ||
                       self->parser->features.items[slot->column].layout != TFRT_FEATURE_DENSE)) {
      self->places[slot->column * self->record_count + record] = value;
    }
  }
  return true;
}

static bool scan_record(const scan *self, size_t record) {
  for (tfrt_bytes rest = self->records[record]; rest.size;) {
    uint64_t tag;
    tfrt_bytes map;
    if (!tfrt_wire_field(&rest, &tag, &map)) return false;
    bool is_list = tag == SECOND_FIELD && self->parser->is_sequence;
    if ((tag == FIRST_FIELD || is_list) && !scan_map(self, map, is_list, record)) return false;
  }
  return true;
}

static void scan_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  scan *self = argument;
  for (size_t record = begin; record < end; record++) {
    if (scan_record(self, record)) continue;
    size_t first = atomic_load(&self->first_damaged);
    while (record < first && !atomic_compare_exchange_weak(&self->first_damaged, &first, record)) {
    }
    return;
  }
}

static tfrt_status scan_records(scan *self, tfrt_context *context) {
  static const double FEATURE_NS = 4;
  size_t feature_count = self->parser->features.count;
  self->places = tfrt_scratch(context, self->record_count, feature_count * sizeof *self->places);
  if (!self->places) return tfrt_out_of_memory();
  memset(self->places, 0, self->record_count * feature_count * sizeof *self->places);
  tfrt_kernel_parallel_for(context, self->record_count, FEATURE_NS * (double)(feature_count + 1),
                           scan_range, self);
  size_t damaged = atomic_load(&self->first_damaged);
  TFRT_REQUIRE(damaged == SIZE_MAX, "record %zu, of %zu bytes, is not a serialized tf.%sExample",
               damaged, self->records[damaged].size, self->parser->is_sequence ? "Sequence" : "");
  return NULL;
}

static tfrt_status check_records(const tfrt_example_parser *parser, const tfrt_context *context) {
  const tfrt_tensor *records = tfrt_input(context, 0);
  TFRT_REQUIRE(
      records->rank == 0 ? parser->takes_scalar : records->rank == 1 && parser->takes_vector,
      "the serialized records must be a %s, but have shape %s",
      !parser->takes_vector  ? "scalar"
      : parser->takes_scalar ? "scalar or a vector"
                             : "vector",
      TFRT_SHAPE_TEXT(records));
  const tfrt_tensor *names = tfrt_input(context, parser->names_input);
  TFRT_REQUIRE(names->count == 0 || names->count == records->count,
               "there are %" PRId64 " names for %" PRId64 " records", names->count, records->count);
  return NULL;
}

static bool is_optional(const tfrt_example_parser *parser, const tfrt_context *context,
                        const tfrt_feature *feature, tfrt_bytes key) {
  for (size_t i = 0; i < parser->optional_key_count; i++) {
    if (tfrt_bytes_equal(parser->optional_keys[i].string, key)) return true;
  }
  if (!parser->optional_input) return false;
  const tfrt_tensor *optional = tfrt_input(context, parser->optional_input);
  if (optional->dtype == TFRT_BOOL) {
    return feature->key_index < optional->count && tfrt_tensor_int_at(optional, feature->key_index);
  }
  for (int64_t i = 0; i < optional->count; i++) {
    if (tfrt_bytes_equal(tfrt_strings_of(optional)[i], key)) return true;
  }
  return false;
}

/* Counts the steps of a FeatureList and, unless `steps` is NULL, stores them. -1 if it is damaged.
 */
static int64_t read_steps(tfrt_bytes list, tfrt_bytes *steps) {
  int64_t count = 0;
  while (list.size) {
    uint64_t tag;
    tfrt_bytes step;
    if (!tfrt_wire_field(&list, &tag, &step)) return -1;
    if (tag != FIRST_FIELD) continue;
    if (steps) steps[count] = step;
    count++;
  }
  return count;
}

/* Turns a column with a row for each record into one with a row for each step. */
static tfrt_status expand_steps(tfrt_context *context, tfrt_feature_column *column,
                                bool may_be_missing) {
  int64_t *starts;
  tfrt_bytes *steps;
  TFRT_TRY(TFRT_SCRATCH(context, starts, (size_t)column->record_count + 1));
  starts[0] = 0;
  for (int64_t i = 0; i < column->record_count; i++) {
    TFRT_REQUIRE(column->rows[i].data || may_be_missing,
                 "record %" PRId64 " lacks this required feature list", i);
    int64_t count = read_steps(column->rows[i], NULL);
    TFRT_REQUIRE(count >= 0, "record %" PRId64 " has a damaged feature list", i);
    starts[i + 1] = starts[i] + count;
  }
  column->row_count = starts[column->record_count];
  TFRT_TRY(TFRT_SCRATCH(context, steps, (size_t)column->row_count));
  for (int64_t i = 0; i < column->record_count; i++) read_steps(column->rows[i], steps + starts[i]);
  column->rows = steps;
  column->starts = starts;
  return NULL;
}

tfrt_status tfrt_example_parser_run(const void *state, tfrt_context *context) {
  const tfrt_example_parser *parser = state;
  const tfrt_tensor *records = tfrt_input(context, 0);
  TFRT_TRY(check_records(parser, context));
  scan self = {parser, parser->table, records->data, (size_t)records->count, NULL, SIZE_MAX};
  if (!self.table.slots) TFRT_TRY(index_input_keys(parser, context, &self.table));
  TFRT_TRY(scan_records(&self, context));

  for (size_t i = 0; i < parser->features.count; i++) {
    const tfrt_feature *feature = &parser->features.items[i];
    tfrt_feature_column column = {
        .feature = feature,
        .rows = self.places + self.table.columns[i] * self.record_count,
        .row_count = records->count,
        .record_count = records->count,
        .is_batch = records->rank == 1,
        .gives_lengths = parser->gives_lengths,
    };
    tfrt_status status = NULL;
    if (feature->is_list) {
      status = expand_steps(context, &column,
                            feature->layout != TFRT_FEATURE_DENSE ||
                                is_optional(parser, context, feature, self.table.keys[i]));
    }
    if (!status) status = tfrt_feature_column_output(context, &column);
    if (status)
      return tfrt_status_annotate(status, "feature '%.*s'", TFRT_BYTES_ARGS(self.table.keys[i]));
  }
  return NULL;
}
