#include "base/huge_pages.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <unistd.h>

#include "base/macros.h"

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *tfrt_huge_pages_map(size_t size, size_t used_size) {
  size = TFRT_ROUND_UP(size, page_size());
  char *area =
      mmap(NULL, size + TFRT_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED) return NULL;
  size_t lead = -(uintptr_t)area % TFRT_HUGE_PAGE;
  char *start = area + lead;
  if (lead) munmap(area, lead);
  munmap(start + size, TFRT_HUGE_PAGE - lead);
  /* It is only advice: small pages work too. */
  madvise(start, used_size / TFRT_HUGE_PAGE * TFRT_HUGE_PAGE, MADV_HUGEPAGE);
  return start;
}

void tfrt_huge_pages_unmap(void *start, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(start, size);
  munmap(start, size);
}

static void advise_whole_pages(void *start, size_t size, int advice) {
  size_t page = page_size(), lead = -(uintptr_t)start % page;
  if (size > lead) madvise((char *)start + lead, (size - lead) / page * page, advice);
}

void tfrt_pages_discard(void *start, size_t size) {
  advise_whole_pages(start, size, MADV_DONTNEED);
}

void tfrt_pages_populate(void *start, size_t size) {
  advise_whole_pages(start, size, MADV_POPULATE_WRITE);
}
