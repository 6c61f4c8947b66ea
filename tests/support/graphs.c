/* Loading GraphDefs from text, and compiling parts of them. */
#include "support/graphs.h"

#include "base/text.h"

tfrt_model *test_graph(const test_string *pieces, size_t count) {
  tfrt_text text = tfrt_text_make(test_memory());
  for (size_t i = 0; i < count; i++) tfrt_text_add(&text, pieces[i]);
  tfrt_model *model = test_program(test_runtime(TFRT_NO_WORKERS), tfrt_text_string(&text));
  tfrt_text_deinit(&text);
  return model;
}

tfrt_status test_try_cut(tfrt_model *model, tfrt_subgraph subgraph) {
  const tfrt_signature *signature;
  return tfrt_model_compile(model, &subgraph, &signature);
}

const tfrt_signature *test_cut(tfrt_model *model, tfrt_subgraph subgraph) {
  const tfrt_signature *signature;
  ASSERT_OK(tfrt_model_compile(model, &subgraph, &signature));
  return signature;
}
