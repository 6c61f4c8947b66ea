/* Lets caches give way at the memory limit. */
#pragma once

#include "base/memory.h"

/* From now on an allocation that would pass the limit first calls `reclaim(object)`, which may free
 * but not allocate. NULL ends this, once no such call is under way. */
void tfrt_memory_set_reclaimer(tfrt_memory *memory, void (*reclaim)(void *object), void *object);
