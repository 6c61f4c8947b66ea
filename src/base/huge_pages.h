/* Memory straight from the system, in huge pages where it has them. Weights that every request
 * reads from end to end span more small pages than the CPU can keep track of. */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Older C libraries lack the name. */
#endif

enum { TFRT_HUGE_PAGE = 2 << 20 };

/* `size` zeroed bytes, or NULL. Only the first `used_size` get huge pages, each of which is
 * resident as a whole from its first use. */
void *tfrt_huge_pages_map(size_t size, size_t used_size);
void tfrt_huge_pages_unmap(void *start, size_t size);

/* Hands the whole pages within a range back to the system. What they held is lost. */
void tfrt_pages_discard(void *start, size_t size);

/* Makes the whole pages within a range resident, in one call and not a fault for each. Linux does
 * so from 5.14 on. */
void tfrt_pages_populate(void *start, size_t size);
