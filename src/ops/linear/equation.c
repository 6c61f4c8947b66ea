/* Parses Einsum's equations. */
#include "ops/linear/equation.h"

static bool skip(tfrt_bytes *text, const char *token) {
  size_t size = strlen(token);
  if (text->size < size || memcmp(text->data, token, size) != 0) return false;
  *text = (tfrt_bytes){text->data + size, text->size - size};
  return true;
}

static tfrt_status parse_subscripts(tfrt_bytes *text, tfrt_equation *equation, bool is_output,
                                    tfrt_subscripts *out) {
  out->ellipsis = -1;
  while (text->size && text->data[0] != ',' && text->data[0] != '-') {
    if (text->data[0] == '.') {
      TFRT_REQUIRE(out->ellipsis < 0 && skip(text, "..."), "a term may have one \"...\"");
      out->ellipsis = out->count;
      continue;
    }
    TFRT_REQUIRE(out->count < TFRT_MAX_RANK, "a term may have %d labels", TFRT_MAX_RANK);
    int label = 0;
    while (label < equation->label_count && equation->letters[label] != text->data[0]) label++;
    if (label == equation->label_count) {
      TFRT_REQUIRE(!is_output, "the output's label '%c' is in no input", text->data[0]);
      equation->letters[equation->label_count++] = text->data[0];
    }
    out->labels[out->count++] = (uint8_t)label;
    *text = (tfrt_bytes){text->data + 1, text->size - 1};
  }
  return NULL;
}

static tfrt_status parse(tfrt_bytes text, tfrt_equation *equation) {
  do {
    TFRT_REQUIRE(equation->input_count < 2, "expected one or two inputs");
    TFRT_TRY(parse_subscripts(&text, equation, false, &equation->inputs[equation->input_count++]));
  } while (skip(&text, ","));
  TFRT_REQUIRE(skip(&text, "->"), "expected \"->\" after the inputs");
  TFRT_TRY(parse_subscripts(&text, equation, true, &equation->output));
  TFRT_REQUIRE(!text.size, "expected one output");
  return NULL;
}

tfrt_status tfrt_equation_parse(tfrt_bytes text, tfrt_equation *out_equation) {
  *out_equation = (tfrt_equation){0};
  return tfrt_status_annotate(parse(text, out_equation), "in the equation \"%.*s\"",
                              TFRT_BYTES_ARGS(text));
}

int tfrt_equation_dense_axes(const tfrt_equation *equation) {
  const tfrt_subscripts *a = &equation->inputs[0], *b = &equation->inputs[1];
  const tfrt_subscripts *output = &equation->output;
  int summed = a->count + b->count - equation->label_count, kept = a->count - summed;
  if (equation->input_count != 2 || summed <= 0 || kept < 0 || summed > b->count ||
      b->ellipsis >= 0 || a->ellipsis > kept || output->ellipsis != a->ellipsis ||
      output->count != equation->label_count - summed) {
    return 0;
  }
  for (int i = 0; i < a->count; i++) {
    if (a->labels[i] != i) return 0;
  }
  for (int i = 0; i < b->count; i++) {
    if (b->labels[i] != kept + i) return 0;
  }
  for (int i = 0; i < output->count; i++) {
    if (output->labels[i] != (i < kept ? i : i + summed)) return 0;
  }
  return summed;
}
