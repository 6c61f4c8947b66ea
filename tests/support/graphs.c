#include "support/graphs.h"

tfrt_model *test_graph(const char *text) { return test_program(test_runtime(TFRT_NO_WORKERS), text); }

tfrt_status test_try_cut(tfrt_model *model, tfrt_subgraph subgraph) {
  const tfrt_signature *signature;
  return tfrt_model_compile(model, &subgraph, &signature);
}

const tfrt_signature *test_cut(tfrt_model *model, tfrt_subgraph subgraph) {
  const tfrt_signature *signature;
  ASSERT_OK(tfrt_model_compile(model, &subgraph, &signature));
  return signature;
}
