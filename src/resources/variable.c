/* Replacing and updating a variable's value under readers that take no lock. */
#include "resources/variable.h"

/* Up to this many bytes, a copy costs less than the books of a spare. */
enum { SMALL_VALUE = 2048 };

static tfrt_pool *shared_pool(const tfrt_variable *variable) {
  return tfrt_memory_pool(tfrt_memory_of(variable));
}

static void drop_spare(tfrt_variable *variable, tfrt_pool *pool) {
  if (variable->spare) tfrt_tensor_recycle(pool, variable->spare);
  variable->spare = NULL;
}

void tfrt_variable_publish(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor *moved) {
  tfrt_tensor *old = tfrt_cell_replace(&variable->value, moved);
  if (old) tfrt_tensor_recycle(pool, old);
  drop_spare(variable, pool);
}

void tfrt_variable_stow(tfrt_variable *variable, tfrt_stowage *moved) {
  tfrt_resource_lock(&variable->resource);
  moved->dtype = tfrt_variable_value(variable)->dtype;
  tfrt_tensor_get_shape(tfrt_variable_value(variable), &moved->shape);
  variable->stowage = moved;
  tfrt_variable_publish(variable, shared_pool(variable), NULL);
  tfrt_resource_unlock(&variable->resource);
}

tfrt_tensor *tfrt_variable_unstow(tfrt_variable *variable) {
  const tfrt_stowage *stowage = variable->stowage;
  tfrt_resource_lock(&variable->resource);
  tfrt_tensor *value = tfrt_variable_value(variable);
  if (!value) {
    tfrt_status_release(tfrt_tensor_allocate(shared_pool(variable), stowage->dtype,
                                             stowage->shape.rank, stowage->shape.dims, &value));
    if (value) stowage->restore(stowage, value->data);
    tfrt_variable_publish(variable, shared_pool(variable), value);
  }
  if (value) tfrt_tensor_retain(value);
  tfrt_resource_unlock(&variable->resource);
  return value;
}

tfrt_status tfrt_variable_draft(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor **out_draft) {
  const tfrt_tensor *value = tfrt_variable_value(variable);
  if (variable->spare && tfrt_tensor_is_writable(variable->spare)) {
    size_t size = tfrt_element_size(value->dtype);
    for (size_t i = 0; i < variable->stale.count; i++) {
      size_t offset = (size_t)variable->stale.starts[i] * size;
      memcpy((char *)variable->spare->data + offset, (const char *)value->data + offset,
             (size_t)variable->stale.length * size);
    }
    *out_draft = variable->spare;
    variable->spare = NULL;
    return NULL;
  }
  drop_spare(variable, pool);
  TFRT_TRY(tfrt_tensor_allocate(pool, value->dtype, value->rank, value->dims, out_draft));
  tfrt_copy((*out_draft)->data, value->data, tfrt_tensor_size(value));
  return NULL;
}

/* False if a fresh copy would do as well, or if there is no memory for the note. */
static bool note_stale(tfrt_variable *variable, const tfrt_tensor *value, tfrt_runs changed) {
  if (!tfrt_dtype_in(value->dtype, TFRT_PLAIN_TYPES) || tfrt_tensor_size(value) <= SMALL_VALUE) {
    return false;
  }
  if (changed.length && changed.count > (size_t)(value->count / 2 / changed.length)) return false;
  if (!changed.length) changed.count = 0;
  int64_t *starts = (int64_t *)variable->stale.starts;
  if (changed.count > variable->stale_capacity) {
    starts = tfrt_allocate(tfrt_memory_of(variable), 2 * changed.count, sizeof *starts);
    if (!starts) return false;
    tfrt_free((void *)variable->stale.starts);
    variable->stale_capacity = 2 * changed.count;
  }
  tfrt_copy(starts, changed.starts, changed.count * sizeof *starts);
  variable->stale = (tfrt_runs){starts, changed.count, changed.length};
  return true;
}

tfrt_status tfrt_variable_publish_draft(tfrt_variable *variable, tfrt_pool *pool,
                                        tfrt_tensor *moved, tfrt_runs changed) {
  tfrt_status status = tfrt_tensor_seal(pool, moved);
  if (status) {
    tfrt_tensor_recycle(pool, moved);
    return status;
  }
  variable->spare = tfrt_cell_replace(&variable->value, moved);
  if (!note_stale(variable, moved, changed)) drop_spare(variable, pool);
  return NULL;
}

tfrt_status tfrt_variable_declare(tfrt_variable *variable, tfrt_dtype dtype, int rank,
                                  const int64_t *dims) {
  if (atomic_load_explicit(&variable->is_declared, memory_order_relaxed)) return NULL;
  tfrt_shape *shape = tfrt_allocate_zeroed(tfrt_memory_of(variable), 1, sizeof *shape);
  if (!shape) return tfrt_out_of_memory();
  tfrt_status status = tfrt_shape_append(shape, dims, rank);
  tfrt_resource_lock(&variable->resource);
  if (!status && !variable->declared_shape) {
    variable->declared_dtype = dtype;
    variable->declared_shape = shape;
    shape = NULL;
    /* Relaxed: it only spares later runs the lock, under which the rest is read. */
    atomic_store_explicit(&variable->is_declared, true, memory_order_relaxed);
  }
  tfrt_resource_unlock(&variable->resource);
  tfrt_free(shape);
  return status;
}

static tfrt_status check_assignment(const tfrt_variable *variable, const tfrt_tensor *value,
                                    bool validates_shape) {
  const tfrt_tensor *old = tfrt_variable_value(variable);
  const tfrt_shape *declared = variable->declared_shape;
  if (!old && !declared) return NULL;
  tfrt_dtype dtype = old ? old->dtype : variable->declared_dtype;
  TFRT_REQUIRE(value->dtype == dtype, "%s holds %s, but is assigned %s",
               TFRT_RESOURCE_TEXT(variable), tfrt_dtype_name(dtype), tfrt_dtype_name(value->dtype));
  int rank = old ? old->rank : declared->rank;
  const int64_t *dims = old ? old->dims : declared->dims;
  TFRT_REQUIRE(!validates_shape || tfrt_dims_equal(rank, dims, value->rank, value->dims),
               "%s has shape %s, but is assigned shape %s", TFRT_RESOURCE_TEXT(variable),
               tfrt_dims_format(rank, dims).text, TFRT_SHAPE_TEXT(value));
  return NULL;
}

tfrt_status tfrt_variable_assign(tfrt_variable *variable, tfrt_pool *pool, tfrt_tensor *value,
                                 bool validates_shape) {
  /* It could be given its own handle, and nothing would ever free it. */
  TFRT_REQUIRE(!variable->resource.is_anonymous || value->dtype != TFRT_RESOURCE,
               "an anonymous variable cannot hold a resource handle");
  tfrt_tensor *kept;
  TFRT_TRY(tfrt_tensor_keep(pool, value, &kept));
  tfrt_resource_lock(&variable->resource);
  tfrt_status status = check_assignment(variable, kept, validates_shape);
  if (!status) tfrt_variable_publish(variable, pool, kept);
  tfrt_resource_unlock(&variable->resource);
  if (status) tfrt_tensor_recycle(pool, kept);
  return status;
}

tfrt_status tfrt_variable_uninitialized(const tfrt_variable *variable, tfrt_code code) {
  if (variable->stowage) return tfrt_out_of_memory();
  return tfrt_status_create(code,
                            "%s is not initialised: no checkpoint or initialiser has given it a "
                            "value, or it has been destroyed since",
                            TFRT_RESOURCE_TEXT(variable));
}

tfrt_status tfrt_variable_check_dtype(const tfrt_variable *variable, const tfrt_tensor *value,
                                      tfrt_dtype dtype) {
  TFRT_REQUIRE(value->dtype == dtype, "%s holds %s, but is used as %s",
               TFRT_RESOURCE_TEXT(variable), tfrt_dtype_name(value->dtype), tfrt_dtype_name(dtype));
  return NULL;
}

/* The class */

static bool clear(tfrt_resource *resource) {
  tfrt_variable *variable = (tfrt_variable *)resource;
  bool existed = tfrt_variable_value(variable);
  tfrt_variable_publish(variable, shared_pool(variable), NULL);
  return existed;
}

static void deinit(tfrt_resource *resource) {
  tfrt_variable *variable = (tfrt_variable *)resource;
  tfrt_free((void *)variable->stale.starts);
  tfrt_free(variable->declared_shape);
  if (variable->stowage) tfrt_tensor_release(variable->stowage->source);
  tfrt_free(variable->stowage);
}

static tfrt_status check_join(tfrt_resource *live, tfrt_resource *incoming) {
  const tfrt_tensor *held = tfrt_variable_value((tfrt_variable *)live);
  const tfrt_tensor *brought = tfrt_variable_value((tfrt_variable *)incoming);
  if (!held || !brought || tfrt_tensor_equal(held, brought)) return NULL;
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "its live value (%s %s) differs from this model's (%s %s)",
                            tfrt_dtype_name(held->dtype), TFRT_SHAPE_TEXT(held),
                            tfrt_dtype_name(brought->dtype), TFRT_SHAPE_TEXT(brought));
}

static void join(tfrt_resource *live, tfrt_resource *incoming) {
  tfrt_variable *to = (tfrt_variable *)live, *from = (tfrt_variable *)incoming;
  if (!tfrt_variable_value(to))
    tfrt_variable_publish(to, shared_pool(to), tfrt_variable_read(from));
  if (!to->declared_shape) {
    to->declared_dtype = from->declared_dtype;
    to->declared_shape = from->declared_shape;
    from->declared_shape = NULL;
  }
}

static void describe(tfrt_resource *resource, tfrt_resource_info *info, int64_t *dims) {
  const tfrt_tensor *value = tfrt_variable_value((tfrt_variable *)resource);
  const tfrt_stowage *stowage = ((tfrt_variable *)resource)->stowage;
  if (!value && !stowage) return;
  info->is_initialized = true;
  info->dtype = value ? value->dtype : stowage->dtype;
  info->rank = value ? value->rank : (size_t)stowage->shape.rank;
  tfrt_copy(dims, value ? value->dims : stowage->shape.dims, info->rank * sizeof *dims);
}

#define VARIABLE_CLASS(name, kind_)                                                                \
  {                                                                                                \
    .object = {name, tfrt_resource_destroy}, .kind = (kind_), .size = sizeof(tfrt_variable),       \
    .clear = clear, .deinit = deinit, .check_join = check_join, .join = join, .describe = describe \
  }

const tfrt_resource_class tfrt_variable_class = VARIABLE_CLASS("variable", TFRT_RESOURCE_VARIABLE);
const tfrt_resource_class tfrt_ref_variable_class =
    VARIABLE_CLASS("reference variable", TFRT_RESOURCE_REF_VARIABLE);
