#include "base/huge_pages.h"
#include "base/map.h"
#include "base/pool.h"
#include "support/test.h"

START_TEST(blocks_are_counted_and_aligned) {
  void *plain = tfrt_allocate(test_memory(), 10, 10),
       *aligned = tfrt_allocate_aligned(test_memory(), 1, 1);
  ck_assert_uint_eq((uintptr_t)plain % 16, 0);
  ck_assert_uint_eq((uintptr_t)aligned % TFRT_CACHE_LINE, 0);
  ck_assert_uint_ge(tfrt_memory_in_use(test_memory()), 101);
  ck_assert_ptr_eq(tfrt_memory_of(aligned), test_memory());
  tfrt_free(plain);
  tfrt_free(aligned);
}
END_TEST

START_TEST(a_large_lasting_block_starts_a_huge_page_and_counts_like_any_other) {
  enum { SIZE = 3 * TFRT_HUGE_PAGE + 5 };
  tfrt_memory *memory;
  ASSERT_OK(tfrt_memory_create(&(tfrt_memory_options){.limit = SIZE + TFRT_HUGE_PAGE}, &memory));
  for (int round = 0; round < 2; round++) {
    char *block = tfrt_allocate_lasting(memory, SIZE, TFRT_HUGE_PAGE);
    ck_assert_uint_eq((uintptr_t)block % TFRT_HUGE_PAGE, TFRT_CACHE_LINE);
    ck_assert_ptr_eq(tfrt_memory_of(block), memory);
    ck_assert_ptr_null(tfrt_allocate_lasting(memory, TFRT_HUGE_PAGE, TFRT_HUGE_PAGE));
    memset(block, 1, SIZE);
    tfrt_discard(memory, block + 1, SIZE - 2);
    ck_assert(block[0] == 1 && block[SIZE / 2] == 0 && block[SIZE - 1] == 1);
    tfrt_free(block);
    ck_assert_uint_eq(tfrt_memory_in_use(memory), 0);
  }
  tfrt_memory_release(memory);
}
END_TEST

START_TEST(impossible_sizes_are_refused) {
  ck_assert_ptr_null(tfrt_allocate(test_memory(), SIZE_MAX / 2, 4));
  ck_assert_ptr_null(tfrt_allocate(test_memory(), 1, (size_t)1 << 50));
}
END_TEST

START_TEST(a_limit_holds_and_freed_bytes_come_back) {
  tfrt_memory *memory;
  ASSERT_OK(tfrt_memory_create(&(tfrt_memory_options){.limit = 1000}, &memory));
  void *first = tfrt_allocate(memory, 1, 600);
  ck_assert_ptr_nonnull(first);
  ck_assert_ptr_null(tfrt_allocate(memory, 1, 600));
  tfrt_free(first);
  void *second = tfrt_allocate(memory, 1, 600);
  ck_assert_ptr_nonnull(second);
  tfrt_memory_release(memory); /* The block keeps it alive. */
  void *late = tfrt_allocate(tfrt_memory_of(second), 1, 8);
  ck_assert_ptr_nonnull(late);
  tfrt_free(second);
  tfrt_free(late);
}
END_TEST

START_TEST(jemalloc_is_live_where_the_program_links_it) {
#ifdef TFRT_SANITIZED
  ck_assert_str_eq(tfrt_memory_allocator_name(test_memory()), "libc");
#else
  ck_assert_str_eq(tfrt_memory_allocator_name(test_memory()), "jemalloc");
#endif
}
END_TEST

START_TEST(a_size_class_is_the_smallest_that_fits) {
  for (int i = 0; i < 2000; i++) {
    size_t size = i < 1200 ? (size_t)i + 1 : (test_random() >> test_random_between(20, 60)) + 1;
    unsigned size_class = tfrt_pool_class(size);
    ck_assert_uint_ge(tfrt_pool_class_size(size_class), size);
    if (size_class) ck_assert_uint_lt(tfrt_pool_class_size(size_class - 1), size);
  }
}
END_TEST

START_TEST(a_pool_keeps_no_more_than_its_capacity) {
  tfrt_pool pool;
  tfrt_pool_init(&pool, test_memory(), 4096);
  void *blocks[100];
  for (size_t i = 0; i < 100; i++) blocks[i] = tfrt_pool_take(&pool, 1);
  for (size_t i = 0; i < 100; i++) tfrt_pool_give(&pool, blocks[i], 1);
  ck_assert_uint_le(tfrt_memory_in_use(test_memory()), 4096 + 32 * 16);
  tfrt_pool_flush(&pool);
}
END_TEST

static void append_digit(void *digit) {
  static int order;
  *(int *)digit = ++order;
}

START_TEST(an_arena_cleans_up_last_first) {
  tfrt_arena arena = tfrt_arena_make(test_memory());
  int first = 0, second = 0;
  ASSERT_OK(tfrt_arena_defer(&arena, append_digit, &first));
  ck_assert_ptr_nonnull(tfrt_arena_allocate(&arena, 1, 1 << 20));
  ASSERT_OK(tfrt_arena_defer(&arena, append_digit, &second));
  tfrt_arena_deinit(&arena);
  ck_assert_int_eq(first, second + 1);
}
END_TEST

START_TEST(vectors_and_maps_keep_what_they_are_given) {
  tfrt_arena arena = tfrt_arena_make(test_memory());
  TFRT_VECTOR(char *) names = {0};
  tfrt_map map = {0};
  ASSERT_OK(tfrt_map_put(&map, &arena, (tfrt_bytes){0}, &map));
  for (int i = 0; i < 1000; i++) {
    char *name = tfrt_arena_format(&arena, "%0*d", i % 20, i);
    ASSERT_OK(TFRT_PUSH(&arena, &names, name));
    ASSERT_OK(tfrt_map_put(&map, &arena, tfrt_bytes_of(name), name));
  }
  for (size_t i = 0; i < names.count; i++) {
    ck_assert_ptr_eq(tfrt_map_get(&map, tfrt_bytes_of(names.items[i])), names.items[i]);
  }
  ck_assert_ptr_eq(tfrt_map_get(&map, tfrt_bytes_of("")), &map);
  ck_assert_ptr_null(tfrt_map_get(&map, tfrt_bytes_of("absent")));
  tfrt_arena_deinit(&arena);
}
END_TEST

START_TEST(a_large_arena_wastes_little) {
  enum { PIECE = 1000, PIECES = 13000 };
  tfrt_arena arena = tfrt_arena_make(test_memory());
  char *previous = NULL;
  for (int i = 0; i < PIECES; i++) {
    char *piece = tfrt_arena_allocate(&arena, 1, PIECE);
    ck_assert(piece && (uintptr_t)piece % 16 == 0 && !piece[0] && !piece[PIECE - 1]);
    ck_assert(!previous || previous[PIECE - 1] == 1);
    previous = memset(piece, 1, PIECE);
  }
  ck_assert_uint_lt(tfrt_memory_in_use(test_memory()), (size_t)PIECE * PIECES / 4 * 5);
  tfrt_arena_deinit(&arena);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, blocks_are_counted_and_aligned);
  tcase_add_test(tests, a_large_lasting_block_starts_a_huge_page_and_counts_like_any_other);
  tcase_add_test(tests, impossible_sizes_are_refused);
  tcase_add_test(tests, a_limit_holds_and_freed_bytes_come_back);
  tcase_add_test(tests, jemalloc_is_live_where_the_program_links_it);
  tcase_add_test(tests, a_size_class_is_the_smallest_that_fits);
  tcase_add_test(tests, a_pool_keeps_no_more_than_its_capacity);
  tcase_add_test(tests, an_arena_cleans_up_last_first);
  tcase_add_test(tests, a_large_arena_wastes_little);
  tcase_add_test(tests, vectors_and_maps_keep_what_they_are_given);
}
