/* Ops that treat a tensor as a set, through a hash table in scratch memory. */
#include "ops/array/elements.h"
#include "ops/index/gather.h"
#include "ops/index/order.h"
#include "ops/prepare.h"

/* A tensor seen as [outer, count, inner], whose items are its slices on the middle axis. */
typedef struct {
  const tfrt_tensor *tensor;
  int64_t outer, count, inner;
} item_list;

/* A single number's hash is its key, so that equal hashes settle the matter. Returns false if the
 * item holds a NaN, and so equals nothing. */
static TFRT_ALWAYS_INLINE bool hash_item(const item_list *list, int64_t item, uint64_t *out_hash) {
  const tfrt_tensor *tensor = list->tensor;
  uint64_t hash = 0;
  for (int64_t i = 0; i < list->outer; i++) {
    for (int64_t j = 0; j < list->inner; j++) {
      int64_t at = (i * list->count + item) * list->inner + j;
      uint64_t key = tensor->dtype == TFRT_STRING
                         ? tfrt_bytes_hash(((const tfrt_bytes *)tensor->data)[at])
                         : tfrt_key_at(tensor, at);
      if (key == TFRT_NAN_KEY && tfrt_dtype_in(tensor->dtype, TFRT_FLOAT_TYPES)) return false;
      hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9 + key;
    }
  }
  *out_hash = hash;
  return true;
}

static bool items_equal(const item_list *a, int64_t item_a, const item_list *b, int64_t item_b) {
  for (int64_t i = 0; i < a->outer; i++) {
    for (int64_t j = 0; j < a->inner; j++) {
      int64_t at_a = (i * a->count + item_a) * a->inner + j;
      int64_t at_b = (i * b->count + item_b) * b->inner + j;
      bool is_equal = a->tensor->dtype == TFRT_STRING
                          ? tfrt_bytes_equal(((const tfrt_bytes *)a->tensor->data)[at_a],
                                             ((const tfrt_bytes *)b->tensor->data)[at_b])
                          : tfrt_key_at(a->tensor, at_a) == tfrt_key_at(b->tensor, at_b);
      if (!is_equal) return false;
    }
  }
  return true;
}

typedef struct {
  item_list members;
  bool hashes_settle;
  tfrt_keyed *slots; /* A hash and its item; -1 if unused. */
  size_t mask;
} item_set;

static tfrt_status set_init(item_set *set, tfrt_context *context, item_list members) {
  size_t capacity = 4;
  TFRT_TRY(tfrt_require_fits(members.count, TFRT_INT32, "the number of items"));
  while (capacity < 2 * (size_t)members.count) capacity *= 2;
  bool is_one_number = members.outer * members.inner == 1 && members.tensor->dtype != TFRT_STRING;
  *set = (item_set){members, is_one_number, NULL, capacity - 1};
  TFRT_TRY(TFRT_SCRATCH(context, set->slots, capacity));
  memset(set->slots, 0xFF, capacity * sizeof *set->slots);
  return NULL;
}

/* The member that equals an item of `list`, else -1; the item then joins if it is of `members`. */
static int64_t set_find(item_set *set, const item_list *list, int64_t item) {
  uint64_t hash;
  if (!hash_item(list, item, &hash)) return -1;
  /* The table's address salts the hash, so that no fixed input makes every item collide. */
  uint64_t mixed = (hash ^ (uintptr_t)set->slots) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
  for (size_t place = mixed >> 32;; place++) {
    tfrt_keyed *slot = &set->slots[place & set->mask];
    if (slot->index < 0) {
      if (list == &set->members) *slot = (tfrt_keyed){hash, item};
      return -1;
    }
    if (slot->key == hash &&
        (set->hashes_settle || items_equal(list, item, &set->members, slot->index))) {
      return slot->index;
    }
  }
}

static tfrt_status read_unique_axis(const tfrt_context *context, int *out_axis) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  const tfrt_tensor *axes = tfrt_input_count(context) > 1 ? tfrt_input(context, 1) : NULL;
  TFRT_REQUIRE(!axes || (axes->rank == 1 && axes->count <= 1),
               "axis must be a vector of at most one number, but has shape %s",
               TFRT_SHAPE_TEXT(axes));
  if (axes && axes->count) {
    return tfrt_axis_normalize(tfrt_tensor_int_at(axes, 0), input->rank, out_axis);
  }
  TFRT_REQUIRE_RANK(input, 1, "the input");
  return NULL;
}

static tfrt_status unique_run(const void *state, tfrt_context *context) {
  tfrt_dtype index_dtype = *(const tfrt_dtype *)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  int axis = 0;
  TFRT_TRY(read_unique_axis(context, &axis));
  int64_t count = input->dims[axis], found = 0, *firsts;
  int64_t outer = input->count ? tfrt_dims_product(input->dims, 0, axis) : 0;
  int64_t inner = tfrt_dims_product(input->dims, axis + 1, input->rank);
  item_set set;
  tfrt_tensor *values, *ids, *counts;
  TFRT_TRY(set_init(&set, context, (item_list){input, outer, count, inner}));
  TFRT_TRY(TFRT_SCRATCH(context, firsts, (size_t)count));
  TFRT_TRY(tfrt_output_vector(context, 1, index_dtype, count, &ids));
  for (int64_t i = 0; i < count; i++) {
    int64_t earlier = set_find(&set, &set.members, i);
    tfrt_store_int(ids, i, earlier < 0 ? found : tfrt_tensor_int_at(ids, earlier));
    if (earlier < 0) firsts[found++] = i;
  }

  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  shape.dims[axis] = found;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, shape.rank, shape.dims, &values));
  for (int64_t i = 0; i < outer; i++) {
    tfrt_gather_rows(context, tfrt_element_at(values, i * found * inner),
                     tfrt_element_at(input, i * count * inner), tfrt_row_size(input, axis + 1),
                     firsts, (size_t)found);
  }
  if (tfrt_output_count(context) < 3) return NULL;
  TFRT_TRY(tfrt_output_zeros(context, 2, index_dtype, 1, &found, &counts));
  for (int64_t i = 0; i < count; i++) {
    int64_t id = tfrt_tensor_int_at(ids, i);
    tfrt_store_int(counts, id, tfrt_tensor_int_at(counts, id) + 1);
  }
  return NULL;
}

static tfrt_status list_diff_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *x = tfrt_input(context, 0), *y = tfrt_input(context, 1);
  TFRT_REQUIRE_RANK(x, 1, "x");
  TFRT_REQUIRE_RANK(y, 1, "y");
  item_set set;
  TFRT_TRY(set_init(&set, context, (item_list){y, 1, y->count, 1}));
  for (int64_t i = 0; i < y->count; i++) set_find(&set, &set.members, i);
  int64_t *kept, count = 0;
  TFRT_TRY(TFRT_SCRATCH(context, kept, (size_t)x->count));
  for (int64_t i = 0; i < x->count; i++) {
    if (set_find(&set, &(item_list){x, 1, x->count, 1}, i) < 0) kept[count++] = i;
  }
  tfrt_tensor *values;
  TFRT_TRY(tfrt_output_vector(context, 0, x->dtype, count, &values));
  tfrt_gather_rows(context, values->data, x->data, tfrt_row_size(x, 1), kept, (size_t)count);
  return tfrt_output_ints(context, 1, *(const tfrt_dtype *)state, kept, count);
}

#define SET_KERNEL(name, run_fn)                                                             \
  {                                                                                          \
    .op = (name), .dtypes = TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL) | TFRT_ONLY(TFRT_STRING), \
    TFRT_OUTPUT_DTYPE_STATE, .run = (run_fn)                                                 \
  }

const tfrt_kernel_def tfrt_set_kernels[] = {
    SET_KERNEL("Unique", unique_run),           SET_KERNEL("UniqueV2", unique_run),
    SET_KERNEL("UniqueWithCounts", unique_run), SET_KERNEL("UniqueWithCountsV2", unique_run),
    SET_KERNEL("ListDiff", list_diff_run),      {0},
};
