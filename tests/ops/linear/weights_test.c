/* Packing the weights of a product. */
#include "ops/linear/weights.h"

#include "support/numbers.h"

static tfrt_tensor *filled_with(int byte, size_t count) {
  tfrt_tensor *tensor = ZEROS(TFRT_FLOAT32, DIMS((int64_t)count));
  memset(tensor->data, byte, count * sizeof(float));
  return tensor;
}

START_TEST(workers_pack_the_same_bits_as_one_thread_and_leave_none_unset) {
  static const size_t shapes[][3] = {{1, 1, 1},    {1, 512, 1000}, {1, 1030, 333},
                                     {3, 513, 70}, {40, 9, 500},   {1, 9000, 3}};
  use_isa(_i);
  for (size_t i = 0; i < 4 * TFRT_COUNT_OF(shapes); i++) {
    const size_t *shape = shapes[i / 4];
    tfrt_weights_view view = tfrt_matrix_view(shape[1], shape[2], i & 1);
    view.count = shape[0];
    view.matrix_stride = shape[1] * shape[2];
    view.is_wide = i >> 1 & 1;
    tfrt_weights layout = tfrt_weights_layout(_i, &view);
    size_t count = view.count * view.matrix_stride, size = tfrt_weights_size(&layout);
    const tfrt_tensor *weights = test_random_tensor(TFRT_FLOAT32, DIMS((int64_t)count));
    tfrt_tensor *alone = filled_with(1, size), *shared = filled_with(2, size),
                *unpacked = filled_with(3, count);
    tfrt_weights_pack(_i, &view, weights->data, alone->data);
    tfrt_weights_pack_with_workers(test_environment()->engine, &view, weights->data, shared->data);
    ck_assert(memcmp(alone->data, shared->data, size * sizeof(float)) == 0);
    tfrt_weights_unpack(_i, &view, shared->data, unpacked->data);
    ck_assert(memcmp(unpacked->data, weights->data, count * sizeof(float)) == 0);
  }
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, workers_pack_the_same_bits_as_one_thread_and_leave_none_unset);
}
