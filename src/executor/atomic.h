/* The atomic steps of the lock-free protocols. Built with TFRT_CHAOS, a thread now and then gives
 * up its CPU before a step, so that tests meet interleavings that are otherwise rare. */
#pragma once

#include <stdatomic.h>

#ifdef TFRT_CHAOS
void tfrt_chaos(void);
#else
#define tfrt_chaos() ((void)0)
#endif

#define TFRT_LOAD(object, order) (tfrt_chaos(), atomic_load_explicit(object, memory_order_##order))
#define TFRT_STORE(object, value, order) \
  (tfrt_chaos(), atomic_store_explicit(object, value, memory_order_##order))
#define TFRT_EXCHANGE(object, value, order) \
  (tfrt_chaos(), atomic_exchange_explicit(object, value, memory_order_##order))

/* `operation` is add, sub, and or or. Yields the old value. */
#define TFRT_FETCH(operation, object, value, order) \
  (tfrt_chaos(), atomic_fetch_##operation##_explicit(object, value, memory_order_##order))

/* Strong, and sequentially consistent: neither x86-64 nor arm64 has a much cheaper form. */
#define TFRT_CAS(object, expected, desired) \
  (tfrt_chaos(), atomic_compare_exchange_strong(object, expected, desired))
