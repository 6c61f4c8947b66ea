/* Making pages resident ahead of their first write. */
#include "executor/prefault.h"

#include <unistd.h>

#include "base/huge_pages.h"
#include "support/threads.h"

enum { AREA = 5 * TFRT_HUGE_PAGE };

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static bool is_resident(char *page) {
  unsigned char state;
  ck_assert_int_eq(mincore(page, page_size(), &state), 0);
  return state & 1;
}

static char *map_small_pages(void) {
  char *area = tfrt_huge_pages_map(AREA, 0);
  ck_assert_ptr_nonnull(area);
  madvise(area, AREA, MADV_NOHUGEPAGE);
  return area;
}

/* Old kernels and emulators do not. */
static bool system_populates(void) {
  char *area = map_small_pages();
  madvise(area, page_size(), MADV_POPULATE_WRITE);
  bool populates = is_resident(area);
  tfrt_huge_pages_unmap(area, AREA);
  return populates;
}

START_TEST(only_the_pages_of_the_range_become_resident_and_keep_their_bytes) {
  tfrt_executor *executor = test_executor(_i);
  size_t page = page_size();
  bool populates = system_populates();
  for (int round = 0; round < 6; round++) {
    char *area = map_small_pages();
    size_t start = (size_t)test_random_between(0, TFRT_HUGE_PAGE);
    size_t size = (size_t)test_random_between(200000, round % 2 ? 1000000 : AREA - TFRT_HUGE_PAGE);
    size_t written = start + size / 2;
    area[written] = 42;
    tfrt_prefault(executor, area + start, size);
    size_t wrong_pages = 0;
    for (size_t at = 0; at < AREA; at += page) {
      bool is_inside = at >= start && at + page <= start + size;
      wrong_pages +=
          is_resident(area + at) != ((is_inside && populates) || at / page == written / page);
    }
    ck_assert_uint_eq(wrong_pages, 0);
    ck_assert_int_eq(area[written], 42);
    tfrt_huge_pages_unmap(area, AREA);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, only_the_pages_of_the_range_become_resident_and_keep_their_bytes, 0,
                      EXECUTOR_KINDS);
}
