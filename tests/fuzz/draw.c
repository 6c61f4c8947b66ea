#include "fuzz/draw.h"

#include <math.h>

#include "ops/math/convert.h"

enum { MOST_ITEMS = 8, MOST_RANK = 5 };

unsigned fuzz_draw(fuzz_source *from, size_t bound) {
  if (!from->rest.size) return 0;
  from->rest.size--;
  return (uint8_t)*from->rest.data++ % bound;
}

static bool is_unusual(fuzz_source *from) { return fuzz_draw(from, 8) == 7; }

static int64_t draw_integer(fuzz_source *from) {
  static const int64_t small[] = {-2, -3, 4, 5, 7, 8, 17, 64, 255, 1000};
  static const int64_t large[] = {INT32_MAX,        INT32_MIN, (int64_t)1 << 32,
                                  (int64_t)1 << 62, INT64_MAX, INT64_MIN};
  const int64_t usual[] = {1, 0, 1, 2, from->usual_size, 0, -1, 3};
  unsigned choice = 127 - fuzz_draw(from, 128);
  if (choice < TFRT_COUNT_OF(large)) return large[choice];
  choice -= TFRT_COUNT_OF(large);
  return choice < TFRT_COUNT_OF(small) ? small[choice] : usual[(121 - choice) % 8];
}

static double draw_real(fuzz_source *from) {
  static const double edges[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 1e-40, 3e9, 1e19};
  unsigned choice = fuzz_draw(from, 128);
  if (choice >= 128 - TFRT_COUNT_OF(edges)) return edges[127 - choice];
  return 0.5 + (choice % 2 ? -1.0 : 1.0) * (choice >> 1) / 8;
}

/* The words that suit an attribute, by its name. The last are for all others, and for tensors. */
static const struct {
  const char *attr, *words[MOST_ITEMS];
} vocabularies[] = {
    {"padding", {"SAME", "VALID", "EXPLICIT"}},
    {"data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW", "CHANNELS_LAST"}},
    {"mode", {"REFLECT", "SYMMETRIC", "SCALED", "MIN_FIRST", "MIN_COMBINED"}},
    {"round_mode", {"HALF_TO_EVEN", "HALF_UP", "HALF_AWAY_FROM_ZERO"}},
    {"encoding", {"UTF-8", "UTF-16-BE", "UTF-32-BE", "utf-8", "latin1"}},
    {"errors", {"strict", "replace", "ignore"}},
    {"unit", {"BYTE", "UTF8_CHAR"}},
    {"equation", {"ab,bc->ac", "...a->a", "aa->a", "...ab,...cb->...ac", "abc,acd->dba", "a,b->"}},
    {"pattern", {"(a*)b", "\\s+|\\pL", "[^1-9]{2,3}", "(?i)(A)|$", ""}},
    {"row_partition_types", {"ROW_SPLITS", "FIRST_DIM_SIZE", "VALUE_ROWIDS"}},
    {"set_operation", {"a-b", "b-a", "intersection", "union"}},
    {"align", {"LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"}},
    {"method", {"bilinear", "nearest"}},
    {"fused_ops", {"BiasAdd", "Relu", "BiasAdd", "FusedBatchNorm", "Add", "LeakyRelu", "Mul"}},
    {"policy", {"IGNORE", "ERROR"}},
    {"input_order", {"R", "RD", "DS", "SRD"}},
    {"", {"", "a b", "12", "-1.5e3", "{} %s", "\\1", "farmhash64", "\xC3\xA9\xF0\x9F\x99\x82\xFF"}},
};

static tfrt_bytes draw_string(fuzz_source *from, const char *attr) {
  size_t kind = 0, count = 1;
  while (!strstr(attr, vocabularies[kind].attr)) kind++;
  while (count < MOST_ITEMS && vocabularies[kind].words[count]) count++;
  unsigned choice = fuzz_draw(from, 64);
  if (choice < 56) return tfrt_bytes_of(vocabularies[kind].words[choice % count]);
  size_t size = fuzz_draw(from, 24);
  size = TFRT_MIN(size, from->rest.size);
  const char *copy = tfrt_arena_copy(&from->module->arena, from->rest.data, size);
  from->rest = (tfrt_bytes){from->rest.data + size, from->rest.size - size};
  return copy ? (tfrt_bytes){copy, size} : tfrt_bytes_of("");
}

static tfrt_dtype draw_dtype(fuzz_source *from, tfrt_dtype_set allowed) {
  allowed = (allowed ? allowed : TFRT_ALL_TYPES) & ~TFRT_OBJECT_TYPES;
  unsigned first = fuzz_draw(from, 4) == 3 ? fuzz_draw(from, TFRT_DTYPE_COUNT) : from->usual_dtype;
  for (unsigned i = 0; i < TFRT_DTYPE_COUNT; i++) {
    tfrt_dtype dtype = (tfrt_dtype)((first + i) % TFRT_DTYPE_COUNT);
    if (tfrt_dtype_in(dtype, allowed)) return dtype;
  }
  return TFRT_FLOAT32;
}

void fuzz_draw_usuals(fuzz_source *from) {
  static const int64_t sizes[] = {2, 1, 3, 1, 2, 4, 0, 9};
  from->usual_rank = (int)fuzz_draw(from, MOST_RANK + 1);
  from->usual_size = sizes[fuzz_draw(from, TFRT_COUNT_OF(sizes))];
  unsigned choice = fuzz_draw(from, 64);
  from->usual_dtype = choice < TFRT_DTYPE_COUNT ? (tfrt_dtype)choice
                      : choice % 4              ? TFRT_FLOAT32
                                                : TFRT_INT64;
}

static int draw_dims(fuzz_source *from, int64_t *dims) {
  static const int ranks[] = {0, 0, 1, 1, 2, 3};
  int rank = fuzz_draw(from, 2) ? ranks[fuzz_draw(from, TFRT_COUNT_OF(ranks))] : from->usual_rank;
  for (int i = 0; i < rank; i++) {
    dims[i] = is_unusual(from) ? draw_integer(from) : from->usual_size;
    dims[i] = TFRT_MAX(dims[i], -1);
  }
  return rank;
}

static void draw_any_element(fuzz_source *from, tfrt_dtype dtype, void *out_element) {
  if (dtype == TFRT_STRING) {
    *(tfrt_bytes *)out_element = draw_string(from, "");
  } else if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) {
    tfrt_convert(1, TFRT_FLOAT64, &(double){draw_real(from)}, dtype, out_element);
  } else if (tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES)) {
    double parts[2];
    for (size_t i = 0; i < 2; i++) parts[i] = draw_real(from);
    tfrt_convert(2, TFRT_FLOAT64, parts, dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : TFRT_FLOAT64,
                 out_element);
  } else {
    int64_t value = dtype == TFRT_BOOL ? !fuzz_draw(from, 2) : draw_integer(from);
    memcpy(out_element, &value, tfrt_element_size(dtype));
  }
}

/* The shape and the integers that an input is likely to need, by its name. In a shape, n is the
 * usual size, r the usual rank, and s two less. The value is a digit, n, or ? for any. */
typedef struct {
  const char *op, *inputs, *shape;
  char value;
} hint;

static const hint hints[] = {
    {"", " axis concat_dim split_dim index ", "", '0'},
    {"", " alg k max_output_size max_output_size_per_class max_total_size num_samples ", "", '1'},
    {"", " num_segments num_elements num_rows num_cols num_buckets maxval ", "", 'n'},
    {"", " minval constant_values default_value padding_value flow_in sep strong_hash ", "", '?'},
    {"", " iou_threshold score_threshold soft_nms_sigma method serialized prefix ", "", '?'},
    {"", " lr beta1 beta2 beta1_power beta2_power epsilon empty_key deleted_key ", "", '?'},
    {"", " seed counter salt crop_size ", "2", 'n'},
    {"", " key ", "1", '?'},
    {"", " box_ind segment_ids ", "n", '0'},
    {"", " offset scale mean variance args size_splits ", "n", '1'},
    {"", " block_shape ", "s", '1'},
    {"", " ksize strides ", "r", '1'},
    {"Combined", " boxes ", "nn14", '?'},
    {"Combined", " scores ", "nnn", '?'},
    {"", " boxes ", "n4", '?'},
    {"", " scores ", "n", '?'},
    {"Space", " paddings crops ", "s2", '0'},
    {"", " paddings ", "r2", '1'},
    {"Resize", " size ", "2", '?'},
    {"Slice", " begin start ", "r", '0'},
    {"Slice", " size end ", "r", '1'},
    {"", " size ", "", 'n'},
    {"FFT", " fft_length ", "r", 'n'},
    {"SparseSegment", " indices ", "n", '0'},
    {"Sparse", " indices input_indices a_indices sparse_indices ", "nr", '0'},
    {"Sparse", " values input_values a_values sparse_values weights ", "n", '1'},
    {"Nd", " indices ", "r", '0'},
    {"TensorScatter", " indices ", "r", '0'},
    {"Tensor", " indices ", "n", '0'},
    {"", " shape shapes dense_shape input_shape a_shape new_shape output_shape ", "r", 'n'},
    {"", " element_shape input_sizes ", "r", 'n'},
};

static const hint *find_hint(const char *op, const char *input) {
  for (const hint *each = hints; each < hints + TFRT_COUNT_OF(hints); each++) {
    if (!strstr(op, each->op)) continue;
    for (const char *name = each->inputs; (name = strstr(name + 1, input));) {
      if (name[-1] == ' ' && name[strlen(input)] == ' ') return each;
    }
  }
  return NULL;
}

static int64_t hinted_number(const fuzz_source *from, char letter) {
  if (letter == 'n') return from->usual_size;
  if (letter == 'r') return from->usual_rank;
  return letter == 's' ? TFRT_MAX(from->usual_rank - 2, 0) : letter - '0';
}

static void draw_element(fuzz_source *from, tfrt_dtype dtype, const hint *likely,
                         void *out_element) {
  if (likely && likely->value != '?' && tfrt_dtype_in(dtype, TFRT_INTEGER_TYPES) &&
      !is_unusual(from)) {
    memcpy(out_element, &(int64_t){hinted_number(from, likely->value)}, tfrt_element_size(dtype));
  } else {
    draw_any_element(from, dtype, out_element);
  }
}

tfrt_status fuzz_draw_tensor(fuzz_source *from, const char *op, const char *input, tfrt_dtype dtype,
                             tfrt_tensor **out_tensor) {
  TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_ALL_TYPES & ~TFRT_OBJECT_TYPES),
               "a %s tensor cannot be drawn", tfrt_dtype_name(dtype));
  const hint *likely = find_hint(op, input);
  int64_t dims[MOST_RANK];
  int rank = 0;
  if (likely && !is_unusual(from)) {
    for (; likely->shape[rank]; rank++) dims[rank] = hinted_number(from, likely->shape[rank]);
  } else {
    rank = draw_dims(from, dims);
  }
  for (int i = 0; i < rank; i++) dims[i] = dims[i] < 0 ? rank : dims[i];
  tfrt_pool *pool = tfrt_memory_pool(from->module->arena.memory);
  TFRT_TRY(tfrt_tensor_allocate(pool, dtype, rank, dims, out_tensor));
  tfrt_tensor *tensor = *out_tensor;
  TFRT_TRY(tfrt_module_hold(from->module, tensor));
  /* Only the first elements are drawn, so that a large tensor leaves bytes for the next. */
  enum { MOST_DRAWN = 16 };
  char *data = tensor->data;
  size_t step = tfrt_element_size(dtype), size = tfrt_tensor_size(tensor);
  size_t done = TFRT_MIN(size, MOST_DRAWN * step);
  for (size_t i = 0; i < done; i += step) draw_element(from, dtype, likely, data + i);
  for (; done < size; done *= 2) memcpy(data + done, data, TFRT_MIN(done, size - done));
  return tfrt_tensor_seal(pool, tensor);
}

static tfrt_status draw_item(fuzz_source *from, const tfrt_attr_def *rule, tfrt_attr *out_attr) {
  int64_t *dims;
  switch (rule->kind) {
    case TFRT_ATTR_BOOL: *out_attr = tfrt_bool_attr(fuzz_draw(from, 2)); return NULL;
    case TFRT_ATTR_INT: *out_attr = tfrt_int_attr(draw_integer(from)); return NULL;
    case TFRT_ATTR_FLOAT: *out_attr = tfrt_float_attr(draw_real(from)); return NULL;
    case TFRT_ATTR_TYPE: *out_attr = tfrt_dtype_attr(draw_dtype(from, rule->allowed)); return NULL;
    case TFRT_ATTR_STRING:
      *out_attr = (tfrt_attr){TFRT_ATTR_STRING, .string = draw_string(from, rule->name)};
      return NULL;
    case TFRT_ATTR_SHAPE:
      TFRT_TRY(TFRT_ARENA_NEW(&from->module->arena, dims, MOST_RANK));
      *out_attr = tfrt_shape_attr(draw_dims(from, dims), dims);
      return NULL;
    default: return tfrt_invalid("the attribute '%s' cannot be drawn", rule->name);
  }
}

tfrt_status fuzz_draw_attr(fuzz_source *from, const tfrt_attr_def *rule, tfrt_attr *out_attr) {
  if (rule->has_default && !fuzz_draw(from, 2)) {
    *out_attr = rule->default_value;
    return NULL;
  }
  if (!rule->is_list) return draw_item(from, rule, out_attr);
  size_t count = fuzz_draw(from, 2) ? fuzz_draw(from, MOST_ITEMS + 1) : (size_t)from->usual_rank;
  /* A window has an entry for each dimension, and does not move over the first and the last. */
  bool is_window = rule->kind == TFRT_ATTR_INT &&
                   strstr("ksizes strides dilations rates", rule->name) && !is_unusual(from);
  if (is_window) count = (size_t)from->usual_rank;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&from->module->arena, items, count));
  for (size_t i = 0; i < count; i++) {
    bool is_inner = i > 0 && i + 1 < count;
    items[i] = tfrt_int_attr(is_window && is_inner ? 1 + fuzz_draw(from, 3) : 1);
    if (!is_window || (is_inner && is_unusual(from))) TFRT_TRY(draw_item(from, rule, &items[i]));
  }
  *out_attr = tfrt_list_attr(items, count);
  return NULL;
}
