/* What the files share that raise StableHLO to "tf" ops. Its shapes are static. */
#pragma once

#include "compiler/raise/raise.h"

/* Fails unless the value's shape is static. */
tfrt_status tfrt_hlo_shape(const tfrt_value *value, tfrt_shape *out_shape);

/* The integers of a list attribute, of which there must be `count`, unless that is negative. */
tfrt_status tfrt_hlo_ints(const tfrt_op *op, const char *name, int count, tfrt_shape *out_ints);

/* Those of `field = [...]` or `field = N` in a structured attribute; none if the field is absent.
 */
tfrt_status tfrt_hlo_field(const tfrt_op *op, const char *name, const char *field,
                           tfrt_shape *out_ints);

/* Adds `axes` to the set of bits `*taken`. Fails if one is not below `rank`, or is taken. */
tfrt_status tfrt_hlo_take_axes(const tfrt_shape *axes, int rank, uint64_t *taken);

tfrt_value *tfrt_hlo_reshape(tfrt_builder *builder, tfrt_value *value, int rank,
                             const int64_t *dims);

/* Builds nothing if `order` changes nothing. */
tfrt_value *tfrt_hlo_transpose(tfrt_builder *builder, tfrt_value *value, const tfrt_shape *order);

/* Replaces an op that has one result. `value` gets that result's type, which may be quantised. */
tfrt_status tfrt_hlo_replace(tfrt_builder *builder, tfrt_op *op, tfrt_value *value);

/* The ops that only move data, in stablehlo_layout.c. */
extern const tfrt_raise_rule tfrt_hlo_layout_rules[];

tfrt_status tfrt_raise_dot_general(tfrt_builder *builder, tfrt_op *op);
