/* Reads a .npy file of numbers or strings, in either byte order and either element order. */
#include "npy.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "tensor_builder.h"

typedef struct {
  tfrt_dtype dtype;
  char letter;      /* NumPy's, for the kind of element. */
  size_t part_size; /* Of a real number or a character. */
  size_t part_count;
  bool is_big_endian, is_column_major;
} npy_layout;

static tfrt_status read_file(const char *path, buffer *bytes) {
  enum { CHUNK = 1 << 16 };
  FILE *file = fopen(path, "rbe");
  if (!file) return INVALID("%s", strerror(errno));
  size_t count;
  do {
    count = fread(buffer_reserve(bytes, CHUNK), 1, CHUNK, file);
    bytes->size += count;
  } while (count == CHUNK && memcmp(bytes->data, "\x93NUMPY", 6) == 0);
  tfrt_status status = ferror(file) ? INVALID("%s", strerror(errno)) : NULL;
  fclose(file);
  return status;
}

/* The text after a key of the header, which is a Python dictionary. */
static const char *header_value(const char *header, const char *key) {
  const char *at = strstr(header, key);
  return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static tfrt_status parse_element_type(const char *descr, npy_layout *layout) {
  static const struct {
    char letter;
    const char *prefix;
  } kinds[] = {{'f', "float"}, {'i', "int"}, {'u', "uint"}, {'c', "complex"}};
  if (descr[0] && strchr("<>|=", descr[0]) && descr[1]) {
    size_t size = strtoul(descr + 2, NULL, 10) & UINT32_MAX;
    char letter = descr[1], name[32] = "";
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
      if (kinds[i].letter == letter)
        snprintf(name, sizeof name, "%s%zu", kinds[i].prefix, 8 * size);
    }
    tfrt_dtype dtype = letter == 'b' ? TFRT_BOOL : tfrt_dtype_from_name(name);
    *layout =
        (npy_layout){dtype, letter, tfrt_dtype_size(part_dtype(dtype)), letter == 'c' ? 2 : 1};
    if (letter == 'S' || letter == 'U') {
      *layout = (npy_layout){TFRT_STRING, letter, letter == 'S' ? 1 : 4, size};
    }
    layout->is_big_endian = descr[0] == '>';
    if (layout->dtype) return NULL;
  }
  return INVALID("its elements (%.*s) are no plain numbers or strings: convert them with astype()",
                 descr[0] == '[' ? (int)strcspn(descr, "]") + 1 : (int)strcspn(descr, "'\""),
                 descr);
}

static tfrt_status parse_header(const char *header, npy_layout *layout, tensor_builder *tensor) {
  TRY(parse_element_type(header_value(header, "descr"), layout));
  layout->is_column_major = header_value(header, "fortran_order")[0] == 'T';
  const char *at = header_value(header, "shape");
  if (*at++ != '(') return INVALID("its header has no shape");
  while (*(at += strspn(at, " ,L")) != ')') {
    char *end;
    int64_t size = strtoll(at, &end, 10);
    if (end == at || size < 0) return INVALID("its header has a damaged shape");
    TRY(tensor_builder_add_dim(tensor, size));
    at = end;
  }
  return NULL;
}

/* Where a column-major file keeps the element of a row-major index. */
static size_t transposed_index(const tensor_builder *tensor, size_t index) {
  size_t position = 0;
  for (size_t axis = tensor->rank; axis-- > 0; index /= (size_t)tensor->dims[axis]) {
    position = position * (size_t)tensor->dims[axis] + index % (size_t)tensor->dims[axis];
  }
  return position;
}

static uint64_t load_part(const npy_layout *layout, const char *element, size_t index) {
  uint64_t bits = 0;
  memcpy(&bits, element + index * layout->part_size, layout->part_size);
  return layout->is_big_endian ? __builtin_bswap64(bits) >> (64 - 8 * layout->part_size) : bits;
}

/* Strings are padded with zeros to one length; the 'U' kind is UTF-32. */
static bool add_string(const npy_layout *layout, const char *element, tensor_builder *tensor) {
  size_t length = layout->part_count, start = tensor->bytes.size;
  while (length && !load_part(layout, element, length - 1)) length--;
  buffer_append(&tensor->bytes, element, layout->letter == 'S' ? length : 0);
  for (size_t i = 0; layout->letter == 'U' && i < length; i++) {
    uint8_t encoded[6];
    int size = u8_uctomb(encoded, (ucs4_t)load_part(layout, element, i), sizeof encoded);
    if (size < 0) return false;
    buffer_append(&tensor->bytes, encoded, (size_t)size);
  }
  tensor_builder_end_string(tensor, start);
  return true;
}

static bool add_element(const npy_layout *layout, const char *element, tensor_builder *tensor) {
  if (layout->dtype == TFRT_STRING) return add_string(layout, element, tensor);
  for (size_t i = 0; i < layout->part_count; i++) {
    uint64_t bits = load_part(layout, element, i);
    if (!tensor_builder_add_number(tensor, number_load(part_dtype(layout->dtype), &bits))) {
      return false;
    }
  }
  return true;
}

static tfrt_status add_elements(const npy_layout *layout, const char *data, size_t size,
                                tensor_builder *tensor) {
  if (!tensor->dtype) tensor->dtype = layout->dtype;
  dtype_kind from = kind_of(layout->dtype), to = kind_of(tensor->dtype);
  if (from != to && (from >= KIND_COMPLEX || to >= KIND_COMPLEX || to == KIND_OTHER)) {
    return INVALID("it holds %s, but the input takes %s", tfrt_dtype_name(layout->dtype),
                   tfrt_dtype_name(tensor->dtype));
  }
  size_t count, element_size = layout->part_size * layout->part_count;
  TRY(tensor_builder_count(tensor, &count));
  if (size != count * element_size) {
    return INVALID("its shape needs %zu bytes of data, but it has %zu", count * element_size, size);
  }
  for (size_t i = 0; i < count; i++) {
    size_t position = layout->is_column_major ? transposed_index(tensor, i) : i;
    if (!add_element(layout, data + position * element_size, tensor)) {
      return INVALID("%s cannot hold its element %zu", tfrt_dtype_name(tensor->dtype), i);
    }
  }
  return NULL;
}

static tfrt_status parse_file(const buffer *bytes, tensor_builder *tensor) {
  if (bytes->size < 12 || memcmp(bytes->data, "\x93NUMPY", 6) != 0) {
    return INVALID("it is no .npy file, as numpy.save writes");
  }
  size_t start = bytes->data[6] == 1 ? 10 : 12, header_size = 0;
  memcpy(&header_size, bytes->data + 8, start - 8);
  if (header_size > bytes->size - start) return INVALID("it ends within its header");
  npy_layout layout = {0};
  char *header = checked(strndup(bytes->data + start, header_size));
  tfrt_status status = parse_header(header, &layout, tensor);
  free(header);
  start += header_size;
  return status ? status : add_elements(&layout, bytes->data + start, bytes->size - start, tensor);
}

tfrt_status npy_read(tfrt_runtime *runtime, const char *path, tfrt_dtype dtype,
                     tfrt_tensor **out_tensor) {
  buffer bytes = {0};
  tensor_builder tensor = {.dtype = dtype};
  tfrt_status status = read_file(path, &bytes);
  if (!status) status = parse_file(&bytes, &tensor);
  free(bytes.data);
  if (!status) status = tensor_builder_finish(&tensor, runtime, out_tensor);
  tensor_builder_deinit(&tensor);
  return tfrt_status_annotate(status, "cannot read '%s'", path);
}
