#include "compiler/traits.h"

static const struct {
  const char *name;
  unsigned traits;
} listed[] = {
    {"PartitionedCall", TFRT_CONTROL_CALL},
    {"StatefulPartitionedCall", TFRT_CONTROL_CALL},
    {"If", TFRT_CONTROL_IF},
    {"StatelessIf", TFRT_CONTROL_IF},
    {"Case", TFRT_CONTROL_CASE},
    {"StatelessCase", TFRT_CONTROL_CASE},
    {"While", TFRT_CONTROL_WHILE},
    {"StatelessWhile", TFRT_CONTROL_WHILE},
    {"tfrt.while", TFRT_CONTROL_LOOP},
    {"BatchFunction", TFRT_CONTROL_BATCH},
    {"Identity", TFRT_TRAIT_IDENTITY},
    {"IdentityN", TFRT_TRAIT_IDENTITY},
    {"RefIdentity", TFRT_TRAIT_IDENTITY},
    {"Snapshot", TFRT_TRAIT_IDENTITY},
    {"StopGradient", TFRT_TRAIT_IDENTITY},
    {"PreventGradient", TFRT_TRAIT_IDENTITY},
    {"PlaceholderWithDefault", TFRT_TRAIT_IDENTITY},
    {"NoOp", TFRT_TRAIT_IDENTITY},
    {"ReadVariableOp", TFRT_TRAIT_ONLY_READS},
    {"tfrt.read_ref", TFRT_TRAIT_ONLY_READS},
    {"ResourceGather", TFRT_TRAIT_ONLY_READS},
    {"ResourceGatherNd", TFRT_TRAIT_ONLY_READS},
    {"VariableShape", TFRT_TRAIT_ONLY_READS},
    {"VarIsInitializedOp", TFRT_TRAIT_ONLY_READS},
    {"IsVariableInitialized", TFRT_TRAIT_ONLY_READS},
    {"DisableCopyOnRead", TFRT_TRAIT_ONLY_READS},
    {"LookupTableFind", TFRT_TRAIT_ONLY_READS},
    {"LookupTableFindV2", TFRT_TRAIT_ONLY_READS},
    {"LookupTableSize", TFRT_TRAIT_ONLY_READS},
    {"LookupTableSizeV2", TFRT_TRAIT_ONLY_READS},
    {"LookupTableExport", TFRT_TRAIT_ONLY_READS},
    {"LookupTableExportV2", TFRT_TRAIT_ONLY_READS},
    {"_TfrtGetResource", TFRT_TRAIT_ONLY_READS},
    {"fused.vocabulary_lookup", TFRT_TRAIT_ONLY_READS},
    {"VarHandleOp", TFRT_TRAIT_HANDLE},
    {"VariableV2", TFRT_TRAIT_HANDLE},
    {"Variable", TFRT_TRAIT_HANDLE},
    {"HashTable", TFRT_TRAIT_HANDLE},
    {"HashTableV2", TFRT_TRAIT_HANDLE},
    {"MutableHashTable", TFRT_TRAIT_HANDLE},
    {"MutableHashTableV2", TFRT_TRAIT_HANDLE},
    {"MutableHashTableOfTensors", TFRT_TRAIT_HANDLE},
    {"MutableHashTableOfTensorsV2", TFRT_TRAIT_HANDLE},
};

/* By parts of the name, which also serves for the host's ops and libtensorflow's. */
static bool multiplies(const char *name) {
  return strcasestr(name, "matmul") || strcasestr(name, "conv") || strcasestr(name, "einsum") ||
         strcmp(name, "fused.attention") == 0 || strcmp(name, "fused.Dense") == 0;
}

unsigned tfrt_traits_of(const char *op_name) {
  const char *name = tfrt_op_short_name(&(tfrt_op){.name = op_name});
  for (size_t i = 0; i < TFRT_COUNT_OF(listed); i++) {
    if (tfrt_same_name(name, listed[i].name)) return TFRT_TRAIT_KNOWN | listed[i].traits;
  }
  return TFRT_TRAIT_KNOWN | (multiplies(name) ? TFRT_TRAIT_MULTIPLIES : 0);
}

unsigned tfrt_module_traits(const tfrt_module *module) {
  unsigned traits = 0;
  for (tfrt_op_kind *kind = tfrt_module_kinds(module); kind; kind = kind->next) {
    if (kind->count) traits |= tfrt_kind_traits(kind);
  }
  return traits;
}
