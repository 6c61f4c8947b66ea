/* Reads a slice of a tensor, from however the checkpoint has cut that up. */
#include <errno.h>
#include <stdlib.h>

#include "import/checkpoint/bundle.h"

enum { MAX_SLICES = 32768 }; /* Those that come out of order are compared in pairs. */

/* A part of the whole tensor. */
typedef struct {
  tfrt_shape shape;
  int64_t starts[TFRT_MAX_RANK];
} box;

static bool set_extent(box *part, const tfrt_shape *whole, int axis, int64_t start,
                       int64_t length) {
  part->starts[axis] = start;
  part->shape.dims[axis] = length;
  return start >= 0 && length >= 0 && length <= whole->dims[axis] - start;
}

static bool take_number(char **text, int64_t *out_number) {
  const char *start = *text;
  errno = 0;
  *out_number = strtoll(start, text, 10);
  return *text != start && !errno;
}

static bool take(char **text, char wanted) { return **text == wanted && ++*text; }

static bool parse_slice(char *text, const tfrt_shape *whole, box *part) {
  for (int axis = 0; axis < whole->rank; axis++) {
    int64_t size;
    if (!take_number(&text, &size) || size != whole->dims[axis] || !take(&text, ' ')) return false;
  }
  for (int axis = 0; axis < whole->rank; axis++) {
    if (axis > 0 && !take(&text, ':')) return false;
    if (take(&text, '-')) continue;
    int64_t start, length;
    if (!take_number(&text, &start) || !take(&text, ',') || !take_number(&text, &length) ||
        !set_extent(part, whole, axis, start, length)) {
      return false;
    }
  }
  return !*text;
}

/* The keys of slices, in an encoding that sorts as its parts do */

/* In as few bytes as hold it, big-endian, with as many of the top bits inverted. */
static char *put_signed(char *at, int64_t value) {
  int size = 1;
  while (size < 10 && (value < 0 ? ~value : value) >> (7 * size - 1)) size++;
  for (int i = 0; i < size; i++) {
    int shift = TFRT_MIN(8 * (size - 1 - i), 63), inverted = TFRT_MIN(TFRT_MAX(size - 8 * i, 0), 8);
    *at++ = (char)((uint64_t)(value >> shift) ^ (0xFF00U >> inverted));
  }
  return at;
}

static int64_t stored_length(const Tfrt__TensorSliceProto__Extent *extent) {
  return extent->has_length_case ? extent->length : -1;
}

static tfrt_status slice_key(tfrt_arena *arena, tfrt_bytes name,
                             const Tfrt__TensorSliceProto *slice, tfrt_bytes *out_key) {
  char *key;
  TFRT_TRY(TFRT_ARENA_NEW(arena, key, 2 * name.size + 5 + 20 * slice->n_extent));
  char *at = key + 1;
  for (size_t i = 0; i < name.size; i++) {
    *at++ = name.data[i];
    if (name.data[i] == '\0' || name.data[i] == '\xFF') *at++ = (char)~name.data[i];
  }
  *at++ = 0;
  *at++ = 1;
  *at++ = (char)(slice->n_extent > 0);
  if (slice->n_extent > 0) *at++ = (char)slice->n_extent;
  for (size_t i = 0; i < slice->n_extent; i++) {
    at = put_signed(put_signed(at, slice->extent[i]->start), stored_length(slice->extent[i]));
  }
  *out_key = (tfrt_bytes){key, (size_t)(at - key)};
  return NULL;
}

/* Copying */

/* Returns the number of elements that the two have in common. */
static int64_t intersect(const box *a, const box *b, box *out_common) {
  out_common->shape.rank = a->shape.rank;
  for (int axis = 0; axis < a->shape.rank; axis++) {
    int64_t start = TFRT_MAX(a->starts[axis], b->starts[axis]);
    int64_t end =
        TFRT_MIN(a->starts[axis] + a->shape.dims[axis], b->starts[axis] + b->shape.dims[axis]);
    out_common->starts[axis] = start;
    out_common->shape.dims[axis] = TFRT_MAX(end - start, 0);
  }
  return tfrt_dims_product(out_common->shape.dims, 0, a->shape.rank);
}

static void enclose(box *hull, const box *part) {
  for (int axis = 0; axis < part->shape.rank; axis++) {
    int64_t end = TFRT_MAX(hull->starts[axis] + hull->shape.dims[axis],
                           part->starts[axis] + part->shape.dims[axis]);
    hull->starts[axis] = TFRT_MIN(hull->starts[axis], part->starts[axis]);
    hull->shape.dims[axis] = end - hull->starts[axis];
  }
}

/* Where element `index` of `common` is within `part`. */
static size_t offset_in(const box *part, const box *common, int64_t index) {
  int64_t offset = 0, stride = 1;
  for (int axis = part->shape.rank; axis-- > 0;) {
    offset +=
        (common->starts[axis] - part->starts[axis] + index % common->shape.dims[axis]) * stride;
    index /= common->shape.dims[axis];
    stride *= part->shape.dims[axis];
  }
  return (size_t)offset;
}

static void copy_common(const box *common, const box *stored, const tfrt_tensor *from,
                        const box *wanted, tfrt_tensor *to) {
  const int64_t *dims = common->shape.dims;
  int64_t count = tfrt_dims_product(dims, 0, common->shape.rank), run = 1;
  for (int axis = common->shape.rank; axis-- > 0;) {
    run *= dims[axis];
    if (dims[axis] != stored->shape.dims[axis] || dims[axis] != wanted->shape.dims[axis]) break;
  }
  size_t size = tfrt_element_size(to->dtype);
  for (int64_t i = 0; i < count; i += run) {
    memcpy((char *)to->data + offset_in(wanted, common, i) * size,
           (const char *)from->data + offset_in(stored, common, i) * size, (size_t)run * size);
  }
}

typedef struct {
  tfrt_bundle_read *read;
  box wanted;
  tfrt_tensor *tensor;
  int64_t filled;
} assembly;

static tfrt_status add_stored(assembly *result, const Tfrt__BundleEntryProto *entry,
                              const box *stored) {
  const box *wanted = &result->wanted;
  box common;
  int64_t count = intersect(stored, wanted, &common);
  tfrt_tensor *part;
  tfrt_status status = tfrt_bundle_read_whole(result->read, entry, &stored->shape, &part);
  result->filled += count;
  if (!status && !result->tensor && count == part->count &&
      count == tfrt_dims_product(wanted->shape.dims, 0, wanted->shape.rank)) {
    result->tensor = part;
    return NULL;
  }
  if (!status && !result->tensor) {
    status = tfrt_tensor_allocate(result->read->pool, result->read->dtype, wanted->shape.rank,
                                  wanted->shape.dims, &result->tensor);
  }
  if (!status) copy_common(&common, stored, part, wanted, result->tensor);
  tfrt_tensor_release(part);
  return status;
}

static tfrt_status stored_box(const Tfrt__TensorSliceProto *slice, const tfrt_shape *whole,
                              box *out_box) {
  *out_box = (box){*whole};
  bool fits = slice->n_extent == (size_t)whole->rank;
  for (int axis = 0; fits && axis < whole->rank; axis++) {
    const Tfrt__TensorSliceProto__Extent *extent = slice->extent[axis];
    if (stored_length(extent) < 0) continue;
    fits = set_extent(out_box, whole, axis, extent->start, extent->length);
  }
  return fits ? NULL
              : tfrt_damaged("a stored slice lies outside the shape %s", TFRT_SHAPE_TEXT(whole));
}

/* Slices that do not overlap, and have as many elements as are wanted, leave no gap. */
static tfrt_status add_slices(assembly *result, tfrt_bytes name,
                              const Tfrt__BundleEntryProto *entry, const tfrt_shape *whole) {
  tfrt_arena *scratch = &result->read->scratch;
  TFRT_VECTOR(box) used = {0};
  box hull = {{whole->rank}}; /* Of those. Slices that come in order lie outside it. */
  if (entry->n_slices > MAX_SLICES) {
    return tfrt_damaged("it is stored in %zu slices; the limit is %d", entry->n_slices, MAX_SLICES);
  }
  for (size_t i = 0; i < entry->n_slices; i++) {
    box stored, common;
    TFRT_TRY(stored_box(entry->slices[i], whole, &stored));
    if (!intersect(&stored, &result->wanted, &common)) continue;
    size_t neighbours = intersect(&stored, &hull, &common) ? used.count : 0;
    for (size_t j = 0; j < neighbours; j++) {
      if (intersect(&stored, &used.items[j], &common)) return tfrt_damaged("stored slices overlap");
    }
    if (!used.count) hull = stored;
    enclose(&hull, &stored);
    TFRT_TRY(TFRT_PUSH(scratch, &used, stored));
    tfrt_bytes key;
    Tfrt__BundleEntryProto *part;
    TFRT_TRY(slice_key(scratch, name, entry->slices[i], &key));
    TFRT_TRY(tfrt_bundle_find(result->read, key, &part, &common.shape));
    TFRT_TRY(add_stored(result, part, &stored));
  }
  return NULL;
}

tfrt_status tfrt_bundle_read_slice(tfrt_bundle_read *read, tfrt_bytes key,
                                   const Tfrt__BundleEntryProto *entry, const tfrt_shape *shape,
                                   tfrt_bytes slice, tfrt_tensor **out_tensor) {
  assembly result = {read, {*shape}};
  const tfrt_shape *wanted = &result.wanted.shape;
  char *text = tfrt_arena_copy(&read->scratch, slice.data, slice.size);
  if (!text) return tfrt_out_of_memory();
  TFRT_REQUIRE(!slice.size || parse_slice(text, shape, &result.wanted),
               "'%.*s' is no slice of the stored shape %s", TFRT_BYTES_ARGS(slice),
               TFRT_SHAPE_TEXT(shape));
  int64_t count = tfrt_dims_product(wanted->dims, 0, wanted->rank);
  if (count == 0) {
    return tfrt_tensor_allocate(read->pool, read->dtype, wanted->rank, wanted->dims, out_tensor);
  }
  tfrt_status status = entry->n_slices ? add_slices(&result, key, entry, shape)
                                       : add_stored(&result, entry, &(box){*shape});
  *out_tensor = result.tensor;
  TFRT_TRY(status);
  TFRT_REQUIRE(result.filled == count, "the stored slices hold %lld of the %lld elements wanted",
               (long long)result.filled, (long long)count);
  return NULL;
}
