/* TFE_Op: a NodeDef that grows by one message for each attribute, and the inputs. */
#pragma once

#include "messages.pb-c.h"
#include "status.h"

typedef struct {
  void *data;
  size_t size, capacity;
} compat_bytes;

struct TFE_Op {
  TFE_Context *context;
  compat_bytes node_def;
  compat_bytes inputs;         /* TF_Tensor *, each shared. */
  compat_bytes argument_sizes; /* int64_t, for each call that added inputs. */
  tfrt_status error;           /* The first from a function that has no status, for TFE_Execute. */
};

/* Protobuf reads messages that follow each other as one. */
tfrt_status compat_op_extend(TFE_Op *op, const Compat__NodeDef *part);
