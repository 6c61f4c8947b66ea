/* From TensorFlow's messages to the IR's types, tensors and attributes. The results are in `arena`,
 * which also holds the tensors, and borrow nothing from the messages unless that is said. */
#pragma once

#include "import/proto/unpack.h"
#include "ir/op_def.h"

/* A reference type gives its plain one. Fails with UNIMPLEMENTED for a dtype that we lack. */
tfrt_status tfrt_convert_dtype(Tfrt__DataType type, tfrt_dtype *out_dtype);

/* Sets the rank and dims of `type`. A NULL shape has an unknown rank. */
tfrt_status tfrt_convert_shape(tfrt_arena *arena, const Tfrt__TensorShapeProto *shape,
                               tfrt_type *type);

/* For the shape of a tensor, which is fully known. NULL is a scalar. */
tfrt_status tfrt_convert_known_shape(const Tfrt__TensorShapeProto *shape, tfrt_shape *out_shape,
                                     int64_t *out_count);

tfrt_status tfrt_convert_tensor(tfrt_arena *arena, const Tfrt__TensorProto *proto,
                                tfrt_tensor **out_tensor);

/* Leaves out the hints, whose names begin with '_', and borrows the names of the others. A
 * placeholder for a function's attribute becomes an OTHER, with that attribute's name. */
tfrt_status tfrt_convert_attrs(tfrt_arena *arena, Tfrt__AttrEntry *const *entries, size_t count,
                               tfrt_dict *out_attrs);

/* From a serialized OpDef. The op counts as stateful. */
tfrt_status tfrt_convert_op_def(tfrt_arena *arena, tfrt_bytes bytes, const tfrt_op_def **out_def);
