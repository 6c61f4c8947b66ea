#include "ops/array/taped_moves.h"

#include <limits.h>

/* A kernel copies more pieces faster than a list of them does. */
enum { MOST_PIECES = 64, MOST_PIECES_FOR_EACH_INPUT = 8 };

typedef struct {
  const tfrt_bytes *pieces;
  char *output;
} pieces_job;

static void copy_pieces(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const pieces_job *job = argument;
  char *to = job->output;
  for (const tfrt_bytes *piece = job->pieces + begin, *stop = job->pieces + end; piece < stop;
       piece++) {
    size_t size = piece->size;
    /* Most pieces are one element, which tfrt_move comes to last. */
    if (size == sizeof(float)) {
      memcpy(to, piece->data, sizeof(float));
    } else {
      memcpy(to, piece->data, size);
    }
    to += size;
  }
}

bool tfrt_tape_pieces(tfrt_taping *taping, const tfrt_bytes *pieces, size_t count, void *output) {
  pieces_job job = {tfrt_tape_keep(taping, pieces, count * sizeof *pieces), output};
  return job.pieces && tfrt_tape_range(taping, copy_pieces, count, &job, sizeof job);
}

/* The elements of the moved inputs are numbered in a row, from 1. A zero has the number 0. */
typedef uint16_t element_number;

typedef struct {
  tfrt_taping *taping;
  size_t first, end; /* The moved inputs. */
  size_t element_size;
  size_t *starts;           /* For each of them and one more, its first number. */
  element_number **numbers; /* For each output, those of its elements. */
  tfrt_tensor **tensors;    /* The inputs of a trial, and then its outputs. */
} probe;

static tfrt_status make_numbered_inputs(const probe *self, unsigned shift) {
  for (size_t i = self->first; i < self->end; i++) {
    const tfrt_tensor *form = tfrt_taped_input(self->taping, i);
    TFRT_TRY(tfrt_tensor_allocate(tfrt_taping_context(self->taping)->pool, form->dtype, form->rank,
                                  form->dims, &self->tensors[i]));
    char *data = self->tensors[i]->data;
    for (size_t number = self->starts[i]; number < self->starts[i + 1]; number++) {
      memset(data, (uint8_t)(number >> shift), self->element_size);
      data += self->element_size;
    }
  }
  return NULL;
}

/* Finds one byte of each number, as an element may have no more. */
static bool try_byte(const probe *self, unsigned shift) {
  size_t inputs = tfrt_taped_input_count(self->taping);
  size_t count = inputs + tfrt_taped_output_count(self->taping);
  tfrt_tensor **tensors = self->tensors;
  tfrt_status status = make_numbered_inputs(self, shift);
  if (!status) status = tfrt_taping_try(self->taping, tensors, tensors + inputs);
  for (size_t i = inputs; !status && i < count; i++) {
    const uint8_t *data = tensors[i]->data;
    for (size_t at = 0; at < (size_t)tensors[i]->count; at++)
      self->numbers[i - inputs][at] |= (element_number)(data[at * self->element_size] << shift);
  }
  for (size_t i = self->first; i < count; i++) {
    if (i >= self->end && i < inputs) continue;
    tfrt_tensor_release(tensors[i]);
    tensors[i] = NULL;
  }
  tfrt_status_release(status);
  return !status;
}

static bool find_numbers(probe *self) {
  tfrt_taping *taping = self->taping;
  size_t inputs = tfrt_taped_input_count(taping), outputs = tfrt_taped_output_count(taping);
  self->starts = tfrt_taping_scratch(taping, inputs + 1, sizeof *self->starts);
  self->numbers = tfrt_taping_scratch(taping, outputs, sizeof *self->numbers);
  self->tensors = tfrt_taping_scratch(taping, inputs + outputs, sizeof(tfrt_tensor *));
  if (!self->starts || !self->numbers || !self->tensors) return false;
  self->starts[0] = 1;
  for (size_t i = 0; i < inputs; i++) {
    const tfrt_tensor *input = tfrt_taped_input(taping, i);
    bool is_moved = i >= self->first && i < self->end;
    self->starts[i + 1] = self->starts[i] + (is_moved ? (size_t)input->count : 0);
    if (!is_moved) self->tensors[i] = (tfrt_tensor *)input;
  }
  for (size_t i = 0; i < outputs; i++) {
    self->numbers[i] = tfrt_taping_scratch(taping, (size_t)tfrt_taped_output(taping, i)->count,
                                           sizeof(element_number));
    if (!self->numbers[i]) return false;
  }
  return self->starts[inputs] <= UINT16_MAX && try_byte(self, 0) && try_byte(self, CHAR_BIT);
}

/* The input that has the element, which is no zero. The search starts at `near`. */
static size_t find_input(const probe *self, size_t number, size_t near) {
  if (number < self->starts[near]) near = self->first;
  while (number >= self->starts[near + 1]) near++;
  return near;
}

static bool tape_output(const probe *self, size_t output) {
  tfrt_taping *taping = self->taping;
  const tfrt_tensor *form = tfrt_taped_output(taping, output);
  const element_number *numbers = self->numbers[output];
  size_t count = (size_t)form->count, piece_count = 0, input = self->first;
  size_t most = MOST_PIECES + MOST_PIECES_FOR_EACH_INPUT * (self->end - self->first);
  tfrt_bytes *pieces = tfrt_taping_scratch(taping, TFRT_MIN(count, most), sizeof *pieces);
  for (size_t at = 0, length; at < count; at += length) {
    if (!pieces || piece_count == most) return false;
    size_t number = numbers[at], longest = count - at;
    if (number) input = find_input(self, number, input);
    if (number) longest = TFRT_MIN(longest, self->starts[input + 1] - number);
    length = 1;
    while (length < longest && numbers[at + length] == (number ? number + length : 0)) length++;
    size_t first = number - self->starts[input], size = length * self->element_size;
    if (number && length == count) {
      tfrt_tape_view(taping, output, input, first);
      return true;
    }
    const char *data =
        number ? (const char *)tfrt_taped_input(taping, input)->data + first * self->element_size
               : tfrt_tape_allocate(taping, size);
    if (!data) return false;
    pieces[piece_count++] = (tfrt_bytes){data, size};
  }
  return tfrt_tape_pieces(taping, pieces, piece_count, form->data);
}

static bool tape_moves(tfrt_taping *taping, size_t first, size_t end) {
  if (!tfrt_taped_inputs_vary_only(taping, first, end)) return false;
  probe self = {taping, first, end, tfrt_element_size(tfrt_taped_input(taping, first)->dtype)};
  bool is_written = find_numbers(&self);
  for (size_t i = 0; is_written && i < tfrt_taped_output_count(taping); i++)
    is_written = tape_output(&self, i);
  return is_written;
}

bool tfrt_tape_moves_first(const void *state, tfrt_taping *taping) {
  (void)state;
  return tape_moves(taping, 0, 1);
}

bool tfrt_tape_moves_all(const void *state, tfrt_taping *taping) {
  (void)state;
  return tape_moves(taping, 0, tfrt_taped_input_count(taping));
}

bool tfrt_tape_moves_all_but_first(const void *state, tfrt_taping *taping) {
  (void)state;
  return tape_moves(taping, 1, tfrt_taped_input_count(taping));
}

bool tfrt_tape_moves_all_but_last(const void *state, tfrt_taping *taping) {
  (void)state;
  return tape_moves(taping, 0, tfrt_taped_input_count(taping) - 1);
}
