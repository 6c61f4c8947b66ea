/* The hash map, against a plain array. */
#include "resources/key_map.h"

#include <stdio.h>

#include "support/test.h"

enum { KEYS = 300, ABSENT = -1 };

/* Bit 0 of the case chooses string keys, and bit 1 rows too wide to lie in a bucket. */
START_TEST(random_puts_and_removals_match_an_array) {
  static char texts[KEYS][24];
  static tfrt_bytes strings[KEYS];
  static int64_t integers[KEYS], expected[KEYS], found[KEYS * 2];
  for (int i = 0; i < KEYS; i++) {
    strings[i] = (tfrt_bytes){texts[i], (size_t)snprintf(texts[i], 24, "%.*d", i % 20, i)};
    integers[i] = (int64_t)(i - 7) * 4096;
    expected[i] = ABSENT;
  }
  tfrt_keys keys =
      _i & 1 ? (tfrt_keys){TFRT_STRING, strings, KEYS} : (tfrt_keys){TFRT_INT64, integers, KEYS};
  size_t width = _i & 2 ? 2 : 1;
  tfrt_key_map map;
  tfrt_key_map_init(&map, test_memory(), _i & 1, TFRT_INT64, width, false);
  for (int64_t step = 0; step < 3000; step++) {
    size_t key = (size_t)test_random_between(0, KEYS - 1), count = 0, wrong = 0;
    expected[key] = test_random_between(0, 2) ? step : ABSENT;
    if (expected[key] == ABSENT) {
      tfrt_key_map_remove(&map, keys, key);
    } else {
      ASSERT_OK(tfrt_key_map_reserve(&map, 1));
      ASSERT_OK(tfrt_key_map_put(&map, keys, key, (int64_t[]){step, step}));
    }
    tfrt_key_search search = {&map, keys, (char *)found, (char *)(int64_t[]){ABSENT, ABSENT}};
    tfrt_key_map_find(&search, 0, KEYS);
    for (size_t i = 0; i < KEYS * width; i++) wrong += found[i] != expected[i / width];
    for (size_t i = 0; i < KEYS; i++) count += expected[i] != ABSENT;
    if (wrong || count != map.count) ck_abort_msg("step %d went wrong", (int)step);
  }
  size_t visited = 0;
  tfrt_key_entry entry;
  for (size_t cursor = 0; tfrt_key_map_next(&map, &cursor, &entry);) visited++;
  ck_assert_uint_eq(visited, map.count);
  tfrt_key_map_deinit(&map);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, random_puts_and_removals_match_an_array, 0, 4);
}
