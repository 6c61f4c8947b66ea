/* The parts of Concurrency Kit that the scheduler uses. ThreadSanitizer cannot see into assembly,
 * so under it they are built on the compiler's atomics. */
#pragma once

#ifdef TFRT_SANITIZED
#define CK_USE_CC_BUILTINS 1
#endif
#include <ck_pr.h>

#ifdef TFRT_SANITIZED
#define ck_pr_md_load_ptr(pointer) __atomic_load_n((void *const *)(pointer), __ATOMIC_SEQ_CST)
#define ck_pr_fas_ptr(pointer, value) \
  __atomic_exchange_n((void **)(pointer), value, __ATOMIC_SEQ_CST)
#endif
#include <ck_stack.h>
