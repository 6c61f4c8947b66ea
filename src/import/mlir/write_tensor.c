/* Prints tensor constants, exactly. */
#include <inttypes.h>
#include <math.h>

#include "import/mlir/writer.h"
#include "import/write_node.h"
#include "tensor/values.h"

enum { MOST_LISTED_ELEMENTS = 100 }; /* More are printed as hex, as MLIR does. */

static void write_real(tfrt_text *out, const tfrt_tensor *tensor, int64_t index) {
  size_t size = tfrt_element_size(tensor->dtype);
  tfrt_attr number = tfrt_float_attr(tfrt_tensor_real_at(tensor, index));
  number.dtype = tensor->dtype;
  uint64_t bits = 0;
  memcpy(&bits, (const char *)tensor->data + (size_t)index * size, size);
  /* Widening may change a NaN's bits, and the host's mode may flush a denormal. */
  if (isnan(number.real) || (number.real == 0 && bits << (65 - 8 * size))) {
    tfrt_text_format(out, "0x%0*" PRIX64, 2 * (int)size, bits);
  } else {
    tfrt_write_scalar(out, &number);
  }
}

static tfrt_dtype storage_dtype(tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_QINT8: return TFRT_INT8;
    case TFRT_QINT16: return TFRT_INT16;
    case TFRT_QINT32: return TFRT_INT32;
    case TFRT_QUINT8: return TFRT_UINT8;
    case TFRT_QUINT16: return TFRT_UINT16;
    case TFRT_COMPLEX64: return TFRT_FLOAT32;
    case TFRT_COMPLEX128: return TFRT_FLOAT64;
    default: return dtype;
  }
}

void tfrt_write_element(tfrt_text *out, const tfrt_tensor *tensor, int64_t index) {
  const tfrt_tensor stored = {.data = tensor->data, .dtype = (uint8_t)storage_dtype(tensor->dtype)};
  if (tensor->dtype == TFRT_STRING) {
    tfrt_write_string(out, ((const tfrt_bytes *)tensor->data)[index]);
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_COMPLEX_TYPES)) {
    tfrt_text_add(out, "(");
    write_real(out, &stored, 2 * index);
    tfrt_text_add(out, ",");
    write_real(out, &stored, 2 * index + 1);
    tfrt_text_add(out, ")");
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_FLOAT_TYPES)) {
    write_real(out, tensor, index);
  } else {
    int64_t integer = tfrt_tensor_int_at(&stored, index);
    tfrt_attr number =
        tensor->dtype == TFRT_BOOL ? tfrt_bool_attr(integer) : tfrt_int_attr(integer);
    number.dtype = stored.dtype;
    tfrt_write_scalar(out, &number);
  }
}

static void write_hex(tfrt_text *out, const void *data, size_t size) {
  char digits[512];
  for (size_t done = 0; done < size;) {
    size_t length = 0;
    for (; done < size && length < sizeof digits; done++) {
      uint8_t byte = ((const uint8_t *)data)[done];
      digits[length++] = "0123456789ABCDEF"[byte >> 4];
      digits[length++] = "0123456789ABCDEF"[byte & 15];
    }
    tfrt_text_append(out, digits, length);
  }
}

static void write_raw_bytes(tfrt_text *out, const tfrt_tensor *tensor) {
  tfrt_text_add(out, "\"0x");
  if (tensor->dtype != TFRT_BOOL) write_hex(out, tensor->data, tfrt_tensor_size(tensor));
  for (int64_t first = 0; tensor->dtype == TFRT_BOOL && first < tensor->count; first += 8) {
    uint8_t bits = 0;
    for (int64_t i = first; i < TFRT_MIN(first + 8, tensor->count); i++) {
      bits |= (uint8_t)(((const uint8_t *)tensor->data)[i] << (i - first));
    }
    write_hex(out, &bits, 1);
  }
  tfrt_text_add(out, "\"");
}

static bool is_splat(const tfrt_tensor *tensor) {
  if (tensor->dtype != TFRT_STRING) {
    size_t size = tfrt_element_size(tensor->dtype);
    return memcmp(tensor->data, (const char *)tensor->data + size,
                  tfrt_tensor_size(tensor) - size) == 0;
  }
  const tfrt_bytes *strings = tensor->data;
  for (int64_t i = 1; i < tensor->count; i++) {
    if (!tfrt_bytes_equal(strings[0], strings[i])) return false;
  }
  return true;
}

/* Writes a bracket for each dimension that begins, or ends, at element `index`. */
static void write_brackets(tfrt_text *out, const tfrt_tensor *tensor, int64_t index,
                           const char *bracket) {
  for (int axis = tensor->rank - 1; axis >= 0 && index % tensor->dims[axis] == 0; axis--) {
    tfrt_text_add(out, bracket);
    index /= tensor->dims[axis];
  }
}

static void write_elements(tfrt_text *out, const tfrt_tensor *tensor) {
  if (is_splat(tensor)) {
    tfrt_write_element(out, tensor, 0);
  } else if (tensor->count > MOST_LISTED_ELEMENTS && tensor->dtype != TFRT_STRING) {
    write_raw_bytes(out, tensor);
  } else {
    for (int64_t i = 0; i < tensor->count; i++) {
      if (i) tfrt_text_add(out, ", ");
      write_brackets(out, tensor, i, "[");
      tfrt_write_element(out, tensor, i);
      write_brackets(out, tensor, i + 1, "]");
    }
  }
}

/* What MLIR has no elements for is a TensorProto in the text format. */
static void write_proto(tfrt_text *out, const tfrt_tensor *tensor) {
  tfrt_text proto = tfrt_text_make(out->memory);
  tfrt_text_add(&proto, "tftensor$");
  tfrt_write_tensor_text(tensor, &proto);
  tfrt_text_add(out, "#tf_type<tensor_proto : \"0x");
  write_hex(out, proto.data, proto.size);
  tfrt_text_add(out, "\">");
  out->failed |= proto.failed;
  tfrt_text_deinit(&proto);
}

void tfrt_write_tensor(tfrt_text *out, const tfrt_attr *attr) {
  const tfrt_tensor *tensor = attr->tensor.value;
  if (tfrt_dtype_in(tensor->dtype, TFRT_QUANTIZED_TYPES | TFRT_OBJECT_TYPES)) {
    write_proto(out, tensor);
  } else {
    tfrt_text_add(out, "dense<");
    if (tensor->count) write_elements(out, tensor);
    tfrt_text_add(out, ">");
  }
  tfrt_text_add(out, " : ");
  tfrt_mlir_print_type(attr->tensor.type
                           ? *attr->tensor.type
                           : tfrt_tensor_type(tensor->dtype, tensor->rank, tensor->dims),
                       out);
}
