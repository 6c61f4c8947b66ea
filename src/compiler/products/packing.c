/* Weights are packed one at a time, and each is freed before the next, so that a load never holds
 * all of them twice. A frozen variable keeps only the packed form, and unpacks it if it is read.
 * Packed weights lie side by side in slabs, which are large enough for huge pages. */
#include "compiler/products/packing.h"

#include "base/huge_pages.h"
#include "compiler/resource_usage.h"
#include "resources/hoisted.h"
#include "resources/manager.h"
#include "resources/variable.h"

enum { SMALLEST_FREED_WEIGHTS = 4096, SLAB_BYTES = 8 * TFRT_HUGE_PAGE };

typedef struct {
  tfrt_tensor *tensor;
  tfrt_weights_view view;
  bool is_needed_unpacked;
  TFRT_VECTOR(tfrt_op *) constants;
  TFRT_VECTOR(tfrt_variable *) variables;
  int64_t packed_dims[2];
  size_t packed_bytes; /* In whole cache lines. */
} candidate;

typedef struct {
  tfrt_compilation *compilation;
  tfrt_map by_tensor;
  TFRT_VECTOR(candidate *) all;
} packer;

static candidate *candidate_for(const packer *self, const tfrt_tensor *tensor) {
  return tfrt_map_get(&self->by_tensor, (tfrt_bytes){(const char *)&tensor, sizeof(void *)});
}

/* Marks the op with its candidate. */
static tfrt_status add_user(packer *self, const tfrt_weights_user *user) {
  tfrt_arena *arena = &self->compilation->scratch;
  tfrt_tensor *tensor = tfrt_value_constant(tfrt_op_operand(user->op, 1));
  if (tensor->count < SMALLEST_FREED_WEIGHTS || tensor->flags) return NULL;
  candidate *found = candidate_for(self, tensor);
  if (!found) {
    TFRT_TRY(TFRT_ARENA_NEW(arena, found, 1));
    *found = (candidate){tensor, user->view};
    TFRT_TRY(tfrt_map_put(&self->by_tensor, arena,
                          (tfrt_bytes){(const char *)&found->tensor, sizeof(void *)}, found));
    TFRT_TRY(TFRT_PUSH(arena, &self->all, found));
  }
  found->is_needed_unpacked |= memcmp(&found->view, &user->view, sizeof found->view) != 0;
  user->op->mark.pointer = found;
  return NULL;
}

static tfrt_status find_constants(packer *self) {
  TFRT_FOR_EACH_NESTED_OP (op, &self->compilation->module->body) {
    for (size_t i = 0; i < op->attrs.count; i++) {
      const tfrt_attr *attr = &op->attrs.items[i].value;
      candidate *found =
          attr->kind == TFRT_ATTR_TENSOR ? candidate_for(self, attr->tensor.value) : NULL;
      if (!found) continue;
      if (op->result_count != 1 || tfrt_value_constant(op->results) != found->tensor) {
        found->is_needed_unpacked = true;
        continue;
      }
      TFRT_FOR_EACH_USE (use, op->results) {
        found->is_needed_unpacked |= tfrt_use_index(use) != 1 || use->user->mark.pointer != found;
      }
      TFRT_TRY(TFRT_PUSH(&self->compilation->scratch, &found->constants, op));
    }
  }
  return NULL;
}

/* Once they have all become constants, the hoisted values only keep the weights alive. */
static void drop_hoisted_values(const tfrt_compilation *compilation) {
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (tfrt_op_is(op, "tf._TfrtGetResource")) return;
  }
  tfrt_hoisted_clear(compilation->environment->hoisted);
}

static tfrt_status find_frozen_variables(packer *self) {
  tfrt_compilation *compilation = self->compilation;
  tfrt_resource_manager *manager = compilation->environment->resources;
  tfrt_resource **resources;
  size_t count;
  TFRT_TRY(tfrt_manager_list(manager, &compilation->scratch, &resources, &count));
  for (size_t i = 0; i < count; i++) {
    tfrt_resource *resource = resources[i];
    tfrt_resource_key key = {tfrt_resource_class_of(resource)->kind, resource->container.data,
                             resource->name.data};
    if ((key.kind != TFRT_RESOURCE_VARIABLE && key.kind != TFRT_RESOURCE_REF_VARIABLE) ||
        tfrt_resource_is_written(compilation->usage, key) ||
        tfrt_manager_may_change(manager, key.kind, key.container, key.name)) {
      continue;
    }
    tfrt_variable *variable = (tfrt_variable *)resource;
    candidate *found = candidate_for(self, tfrt_cell_peek(&variable->value));
    if (found) TFRT_TRY(TFRT_PUSH(&compilation->scratch, &found->variables, variable));
  }
  return NULL;
}

typedef struct {
  tfrt_stowage stowage;
  tfrt_isa isa;
  tfrt_weights_view view;
} packed_variable;

static void unpack_variable(const tfrt_stowage *stowage, void *out_elements) {
  const packed_variable *packed = (const packed_variable *)stowage;
  tfrt_weights_unpack(packed->isa, &packed->view, stowage->source->data, out_elements);
}

static tfrt_status stow(const tfrt_engine *engine, tfrt_variable *variable,
                        const candidate *weights, tfrt_tensor *packed) {
  packed_variable *kept = tfrt_allocate(engine->memory, 1, sizeof *kept);
  if (!kept) return tfrt_out_of_memory();
  *kept = (packed_variable){{.source = tfrt_tensor_retain(packed), .restore = unpack_variable},
                            engine->isa,
                            weights->view};
  tfrt_variable_stow(variable, &kept->stowage);
  return NULL;
}

static tfrt_status replace_constant(tfrt_module *module, tfrt_op *constant, tfrt_tensor *packed,
                                    tfrt_attr shape) {
  TFRT_FOR_EACH_USE (use, constant->results) {
    TFRT_TRY(tfrt_op_set_attr(module, use->user, "packed_shape", shape));
  }
  tfrt_value *value;
  TFRT_TRY(tfrt_const_create_before(module, constant, tfrt_tensor_retain(packed), &value));
  tfrt_op_replace(constant, &value);
  return NULL;
}

/* As many rows as before, from which the op's cost is estimated. */
static void lay_out(tfrt_isa isa, candidate *weights) {
  const tfrt_tensor *tensor = weights->tensor;
  tfrt_weights layout = tfrt_weights_layout(isa, &weights->view);
  int64_t *dims = weights->packed_dims;
  dims[0] = tensor->rank > 1 ? tensor->dims[tensor->rank - 2] : 1;
  dims[1] = TFRT_DIVIDE_UP((int64_t)tfrt_weights_size(&layout), dims[0]);
  weights->packed_bytes =
      TFRT_ROUND_UP((size_t)(dims[0] * dims[1]) * sizeof(float), TFRT_CACHE_LINE);
}

static tfrt_status pack(tfrt_compilation *compilation, const candidate *weights, tfrt_tensor *slab,
                        size_t offset) {
  tfrt_module *module = compilation->module;
  const tfrt_engine *engine = compilation->environment->engine;
  tfrt_tensor *tensor = weights->tensor, *packed;
  tfrt_attr *dims;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, dims, tensor->rank));
  for (int i = 0; i < tensor->rank; i++) dims[i] = tfrt_int_attr(tensor->dims[i]);

  TFRT_TRY(tfrt_tensor_view(tfrt_memory_pool(engine->memory), slab, offset, TFRT_FLOAT32, 2,
                            weights->packed_dims, &packed));
  tfrt_weights_pack_with_workers(engine, &weights->view, tensor->data, packed->data);
  tfrt_weights layout = tfrt_weights_layout(engine->isa, &weights->view);
  size_t filled = tfrt_weights_size(&layout);
  memset((float *)packed->data + filled, 0, ((size_t)packed->count - filled) * sizeof(float));
  TFRT_TRY(tfrt_module_hold(module, packed));

  for (size_t i = 0; i < weights->constants.count; i++) {
    TFRT_TRY(replace_constant(module, weights->constants.items[i], packed,
                              tfrt_list_attr(dims, tensor->rank)));
  }
  for (size_t i = 0; i < weights->variables.count; i++) {
    TFRT_TRY(stow(engine, weights->variables.items[i], weights, packed));
  }
  /* No slab can take the old weights' place. */
  if (tfrt_tensor_size(slab) >= TFRT_HUGE_PAGE && tfrt_tensor_is_unique(tensor))
    tfrt_discard(engine->memory, tensor->data, tfrt_tensor_size(tensor));
  tfrt_module_let_go(module, tensor);
  return NULL;
}

/* Packs candidates from `*next` on into one slab. */
static tfrt_status fill_slab(const packer *self, size_t *next) {
  tfrt_pool *pool = tfrt_memory_pool(self->compilation->environment->engine->memory);
  candidate *const *all = self->all.items;
  size_t end = *next + 1, bytes = all[*next]->packed_bytes;
  size_t most = TFRT_MIN(SLAB_BYTES, pool->largest_tensor);
  while (end < self->all.count && bytes + all[end]->packed_bytes <= most)
    bytes += all[end++]->packed_bytes;
  tfrt_tensor *slab;
  TFRT_TRY(tfrt_tensor_allocate_lasting(pool, TFRT_UINT8, 1, &(int64_t){(int64_t)bytes}, &slab));
  tfrt_status status = NULL;
  for (size_t offset = 0; !status && *next < end; offset += all[(*next)++]->packed_bytes) {
    status = pack(self->compilation, all[*next], slab, offset);
  }
  tfrt_tensor_release(slab);
  return status;
}

tfrt_status tfrt_pack_weights(tfrt_compilation *compilation, const tfrt_weights_user *users,
                              size_t count) {
  /* Plans that are compiled later want the weights as they were. */
  if (!count || !compilation->usage || compilation->compiles_more_later) return NULL;
  packer self = {compilation};
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) op->mark.pointer = NULL;
  /* In the order of the text, so that a product's last prefetches reach the next one's weights. */
  for (size_t i = count; i-- > 0;) TFRT_TRY(add_user(&self, &users[i]));
  TFRT_TRY(find_constants(&self));
  TFRT_TRY(find_frozen_variables(&self));
  drop_hoisted_values(compilation);
  size_t kept = 0;
  for (size_t i = 0; i < self.all.count; i++) {
    candidate *weights = self.all.items[i];
    /* One reference is the module's. */
    size_t references = atomic_load_explicit(&weights->tensor->references, memory_order_relaxed);
    if (weights->is_needed_unpacked || references != 1 + weights->variables.count) continue;
    lay_out(compilation->environment->engine->isa, weights);
    self.all.items[kept++] = weights;
  }
  self.all.count = kept;
  for (size_t next = 0; next < kept;) TFRT_TRY(fill_slab(&self, &next));
  return NULL;
}
