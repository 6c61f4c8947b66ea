/* Finds a lookup whose unknown words go to hash buckets, as StaticVocabularyTable and Keras's
 * StringLookup write it, and makes it one "fused.vocabulary_lookup":
 *
 *   id = find(table, word, missing);  id != missing ? id : hash_bucket(word) + first_bucket
 *
 * `first_bucket` is a constant, or the table's size. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "resources/table.h"

static bool read_scalar(const tfrt_value *value, int64_t *out_number) {
  const tfrt_tensor *constant = tfrt_value_constant(value);
  if (!constant || constant->rank != 0 || constant->dtype != TFRT_INT64) return false;
  *out_number = *(const int64_t *)constant->data;
  return true;
}

/* No op can change such a table, so the lookup may move to where the selection was. */
static bool is_fixed_vocabulary(const tfrt_value *handle) {
  const tfrt_tensor *constant = tfrt_value_constant(handle);
  const tfrt_resource *slot =
      constant ? tfrt_tensor_object(constant, &tfrt_table_class.object) : NULL;
  if (!slot) return false;
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open((tfrt_table *)slot->actual, &hold);
  bool fits = !status && tfrt_contents_is_vocabulary(hold.contents);
  tfrt_status_release(status);
  tfrt_table_close(hold);
  return fits;
}

typedef struct {
  tfrt_op *test, *find, *add, *size, *hash; /* `add` and `size` may be NULL. */
  int64_t missing, first_bucket;
} pattern;

static bool match_buckets(tfrt_value *buckets, pattern *found) {
  static const char hash_name[] = "tf.StringToHashBucketFast";
  found->add = tfrt_made_by(buckets, "tf.AddV2", 2);
  if (!found->add) found->add = tfrt_made_by(buckets, "tf.Add", 2);
  found->hash = tfrt_made_by(found->add ? tfrt_op_operand(found->add, 0) : buckets, hash_name, 1);
  if (!found->hash || tfrt_op_operand(found->hash, 0) != tfrt_op_operand(found->find, 1))
    return false;
  if (!found->add || read_scalar(tfrt_op_operand(found->add, 1), &found->first_bucket)) return true;
  found->size = tfrt_made_by(tfrt_op_operand(found->add, 1), "tf.LookupTableSizeV2", 1);
  const tfrt_tensor *counted =
      found->size ? tfrt_value_constant(tfrt_op_operand(found->size, 0)) : NULL;
  return counted &&
         tfrt_tensor_equal(counted, tfrt_value_constant(tfrt_op_operand(found->find, 0)));
}

static bool match(const tfrt_op *select, pattern *found) {
  if (!select->result_count || !(tfrt_made_by(select->results, "tf.SelectV2", 3) ||
                                 tfrt_made_by(select->results, "tf.Select", 3)))
    return false;
  tfrt_op *is_known = tfrt_made_by(tfrt_op_operand(select, 0), "tf.NotEqual", 2);
  found->test = is_known ? is_known : tfrt_made_by(tfrt_op_operand(select, 0), "tf.Equal", 2);
  tfrt_value *ids = tfrt_op_operand(select, is_known ? 1 : 2);
  found->find = tfrt_made_by(ids, "tf.LookupTableFindV2", 3);
  int64_t compared;
  return found->test && found->find && tfrt_op_operand(found->test, 0) == ids &&
         read_scalar(tfrt_op_operand(found->test, 1), &compared) &&
         read_scalar(tfrt_op_operand(found->find, 2), &found->missing) &&
         compared == found->missing && is_fixed_vocabulary(tfrt_op_operand(found->find, 0)) &&
         match_buckets(tfrt_op_operand(select, is_known ? 2 : 1), found) &&
         tfrt_op_attr(found->hash, "num_buckets", TFRT_ATTR_INT);
}

static tfrt_status fuse(tfrt_module *module, tfrt_op *select, const pattern *found) {
  tfrt_value *operands[] = {tfrt_op_operand(found->find, 0), tfrt_op_operand(found->find, 1)};
  tfrt_named_attr attrs[] = {
      {"missing", tfrt_int_attr(found->missing)},
      {"num_buckets", *tfrt_op_attr(found->hash, "num_buckets", TFRT_ATTR_INT)},
      {"first_bucket", tfrt_int_attr(found->first_bucket)},
      {"buckets_follow_words", tfrt_bool_attr(found->size != NULL)},
  };
  tfrt_op_spec spec = {
      "fused.vocabulary_lookup",        operands, 2,
      &select->results->type,           1,        .attrs = {attrs, TFRT_COUNT_OF(attrs)},
      .location = found->find->location};
  tfrt_op *fused;
  TFRT_TRY(tfrt_op_create_before(module, select, &spec, &fused));
  tfrt_op_replace(select, &fused->results);
  /* Pruning would keep those that read the table. Each comes before what it uses. */
  tfrt_op *parts[] = {found->test, found->find, found->add, found->size, found->hash};
  for (size_t i = 0; i < TFRT_COUNT_OF(parts); i++) {
    if (parts[i] && !parts[i]->results->uses) tfrt_op_erase(parts[i]);
  }
  return NULL;
}

tfrt_status tfrt_fuse_vocabulary(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.StringToHashBucketFast")) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
      pattern found = {0};
      if (match(op, &found)) TFRT_TRY(fuse(compilation->module, op, &found));
    }
  }
  return NULL;
}
