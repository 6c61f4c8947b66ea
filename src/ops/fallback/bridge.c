/* Making a model's context when it first needs one, and asking TensorFlow which kernels it has. */
#include "ops/fallback/bridge.h"

#include "fallback.pb-c.h"
#include "ops/fallback/encode.h"

#define HOW_TO_GET_IT                                                                             \
  "install TensorFlow's Python package or libtensorflow, and give the path of "                   \
  "libtensorflow_cc.so.2 or libtensorflow.so as --fallback, as the runtime's option `fallback`, " \
  "or in TFRT_FALLBACK_LIBTENSORFLOW"

/* Its key among what the model's kernels share. */
static const char SHARED_KEY[] = "the bridge to libtensorflow";

static void destroy_bridge(tfrt_object *object) {
  tfrt_bridge *bridge = (tfrt_bridge *)object;
  if (bridge->context) bridge->tf.TFE_DeleteContext(bridge->context);
  tfrt_module_destroy(bridge->definitions);
  tfrt_free(bridge);
}

static const tfrt_object_class bridge_class = {"bridge", destroy_bridge};

static void release_bridge(void *bridge) { tfrt_object_release(bridge); }

tfrt_bridge *tfrt_bridge_of(const tfrt_environment *environment) {
  return tfrt_map_get(&environment->shared, tfrt_bytes_of(SHARED_KEY));
}

static tfrt_status find_or_create(tfrt_environment *environment, tfrt_bridge **out_bridge) {
  tfrt_bridge *bridge = *out_bridge = tfrt_bridge_of(environment);
  if (bridge) return NULL;
  tfrt_memory *memory = environment->engine->memory;
  bridge = *out_bridge = tfrt_allocate_zeroed(memory, 1, sizeof *bridge);
  if (!bridge) return tfrt_out_of_memory();
  tfrt_object_init(&bridge->object, &bridge_class);
  TFRT_TRY(tfrt_arena_defer(&environment->arena, release_bridge, bridge));
  TFRT_TRY(tfrt_module_create(memory, &bridge->definitions));
  TFRT_TRY(
      tfrt_fallback_define_ops(tfrt_registry_fallback(environment->registry), bridge->definitions));
  return tfrt_map_put(&environment->shared, &environment->arena, tfrt_bytes_of(SHARED_KEY), bridge);
}

/* No GPU, whose memory a context would otherwise claim, and no more threads than we have. */
static tfrt_status encode_config(tfrt_arena *arena, const tfrt_engine *engine, tfrt_bytes *out) {
  Tfrt__ConfigProto__DeviceCount no_gpus = TFRT__CONFIG_PROTO__DEVICE_COUNT__INIT;
  no_gpus.key = (char *)"GPU";
  Tfrt__ConfigProto config = TFRT__CONFIG_PROTO__INIT;
  config.n_device_count = 1;
  config.device_count = (Tfrt__ConfigProto__DeviceCount *[]){&no_gpus};
  config.intra_op_parallelism_threads = config.inter_op_parallelism_threads =
      (int32_t)TFRT_MAX(tfrt_executor_worker_count(engine->executor), 1);
  return tfrt_encode_message(arena, &config.base, out);
}

static tfrt_status create_context(tfrt_bridge *bridge, const tfrt_environment *environment) {
  const tfrt_tensorflow *tf = &bridge->tf;
  tfrt_bytes config;
  TFRT_TRY(tfrt_fallback_open(tfrt_registry_fallback(environment->registry), &bridge->tf));
  TFRT_TRY(encode_config(&bridge->definitions->arena, environment->engine, &config));
  TF_Status *outcome = tf->TF_NewStatus();
  TFE_ContextOptions *options = tf->TFE_NewContextOptions();
  tf->TFE_ContextOptionsSetConfig(options, config.data, config.size, outcome);
  if (!tf->TF_GetCode(outcome)) bridge->context = tf->TFE_NewContext(options, outcome);
  tfrt_status status = tfrt_tensorflow_error(tf, outcome);
  tf->TFE_DeleteContextOptions(options);
  tf->TF_DeleteStatus(outcome);
  return status;
}

/* Afterwards the bridge has a context or a failure. */
static tfrt_status connect_once(tfrt_bridge *bridge, const tfrt_environment *environment) {
  if (bridge->context || bridge->failure) return NULL;
  tfrt_status error = create_context(bridge, environment);
  if (!error || tfrt_status_code(error) == TFRT_RESOURCE_EXHAUSTED) return error;
  bridge->failure = tfrt_arena_format(&bridge->definitions->arena, "%s; " HOW_TO_GET_IT,
                                      tfrt_status_message(error));
  tfrt_status_release(error);
  return bridge->failure ? NULL : tfrt_out_of_memory();
}

static bool is_registered(const tfrt_tensorflow *tf, const char *name) {
  TF_Status *outcome = tf->TF_NewStatus();
  TF_Buffer *kernels = tf->TF_GetRegisteredKernelsForOp(name, outcome);
  bool has_any = kernels && kernels->length;
  if (kernels) tf->TF_DeleteBuffer(kernels);
  tf->TF_DeleteStatus(outcome);
  return has_any;
}

tfrt_status tfrt_fallback_has_kernel(tfrt_environment *environment, const char *name,
                                     bool *out_has_kernel) {
  *out_has_kernel = false;
  if (!tfrt_registry_fallback(environment->registry)) return NULL;
  tfrt_bridge *bridge;
  TFRT_TRY(find_or_create(environment, &bridge));
  /* Of an op that only the model defines, we know neither its inputs nor what it may touch. */
  const tfrt_op_def *def;
  TFRT_TRY(tfrt_op_def_find(bridge->definitions, name, &def));
  if (def) TFRT_TRY(connect_once(bridge, environment));
  if (!def || !bridge->context) return NULL;
  bool *answer = tfrt_map_get(&bridge->kernels, tfrt_bytes_of(name));
  if (!answer) {
    tfrt_arena *arena = &bridge->definitions->arena;
    TFRT_TRY(TFRT_ARENA_NEW(arena, answer, 1));
    *answer = is_registered(&bridge->tf, name);
    TFRT_TRY(tfrt_map_put(&bridge->kernels, arena, tfrt_bytes_of(def->name), answer));
  }
  *out_has_kernel = *answer;
  return NULL;
}

bool tfrt_fallback_is_used_for(const tfrt_environment *environment, const char *name) {
  const tfrt_bridge *bridge = tfrt_bridge_of(environment);
  const bool *answer = bridge ? tfrt_map_get(&bridge->kernels, tfrt_bytes_of(name)) : NULL;
  return answer && *answer;
}

const char *tfrt_fallback_advice(const tfrt_environment *environment) {
  if (!tfrt_registry_fallback(environment->registry)) {
    return "the fallback to TensorFlow's own kernels is off; to use it, " HOW_TO_GET_IT;
  }
  const tfrt_bridge *bridge = tfrt_bridge_of(environment);
  if (bridge && bridge->failure) return bridge->failure;
  return "a custom op needs libtensorflow (--fallback) and its own library (--op-library, "
         "tfrt_runtime_load_op_library), or a kernel of the host's (--plugin)";
}
