/* The whole public API. common.h states its conventions. */
#ifndef TFRT_FALLBACK_H
#define TFRT_FALLBACK_H

#include "tfrt_fallback/batch.h"
#include "tfrt_fallback/dlpack.h"
#include "tfrt_fallback/future.h"
#include "tfrt_fallback/graph.h"
#include "tfrt_fallback/kernel.h"
#include "tfrt_fallback/model.h"
#include "tfrt_fallback/observe.h"
#include "tfrt_fallback/ops.h"
#include "tfrt_fallback/print.h"
#include "tfrt_fallback/resources.h"
#include "tfrt_fallback/runtime.h"
#include "tfrt_fallback/signature.h"
#include "tfrt_fallback/status.h"
#include "tfrt_fallback/task.h"
#include "tfrt_fallback/tensor.h"

#endif
