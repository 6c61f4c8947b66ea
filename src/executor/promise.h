/* Futures that are completed by hand or by other futures. The public header has the rest. */
#pragma once

#include "executor/future.h"

/* tfrt_promise_create and tfrt_future_join, on a bare executor. */
tfrt_status tfrt_executor_promise(tfrt_executor *executor, tfrt_promise **out_promise,
                                  tfrt_future **out_future);
tfrt_status tfrt_executor_join(tfrt_executor *executor, tfrt_future *const *futures, size_t count,
                               tfrt_future **out_future);
