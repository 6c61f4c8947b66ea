/* Lowering one function to instructions. */
#pragma once

#include "compiler/linker.h"

/* Fills in the callable of `builder->current`. */
tfrt_status tfrt_lower_function(tfrt_plan_builder *builder);

/* Chooses what an op's instruction does: all but its operands. Gives its need of shape cache. */
tfrt_status tfrt_select_instruction(tfrt_plan_builder *builder, const tfrt_op *op,
                                    tfrt_instruction *instruction, size_t *out_cache_size);
