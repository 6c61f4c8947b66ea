/* Two models share one table of prices, which the host replaces while they are loaded. */
#include <stdio.h>
#include <string.h>
#include <tfrt_fallback/tfrt_fallback.h>

/* Its signature looks up the price of an item in the table "prices", which starts empty. */
static const char program[] =
    "func.func @main(%item: tensor<!tf_type.string>) -> tensor<f32> {\n"
    "  %prices = \"tf.MutableHashTableV2\"() {shared_name = \"prices\",\n"
    "      key_dtype = !tf_type.string, value_dtype = f32} : () -> tensor<!tf_type.resource>\n"
    "  %none = \"tf.Const\"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>\n"
    "  %price = \"tf.LookupTableFindV2\"(%prices, %item, %none)\n"
    "      : (tensor<!tf_type.resource>, tensor<!tf_type.string>, tensor<f32>) -> tensor<f32>\n"
    "  return %price : tensor<f32>\n"
    "}\n";

static tfrt_status print_price(tfrt_runtime *runtime, const tfrt_model *model, const char *name) {
  const tfrt_signature *signature = NULL;
  tfrt_tensor *item = NULL, *price = NULL;
  tfrt_status status = tfrt_model_find_signature(model, NULL, &signature);
  if (!status) status = tfrt_tensor_create_strings(runtime, NULL, 0, &name, NULL, 1, &item);
  if (!status) status = tfrt_signature_run(signature, NULL, &item, 1, &price, 1);
  if (!status) printf("%s costs %g\n", name, *(const float *)tfrt_tensor_data(price));
  tfrt_tensor_release(item);
  tfrt_tensor_release(price);
  return status;
}

static tfrt_status set_prices(tfrt_runtime *runtime, tfrt_resource_manager *shared) {
  const char *names[] = {"tea", "cake"};
  const float prices[] = {2.5F, 4};
  const int64_t count = 2;
  tfrt_tensor *keys = NULL, *values = NULL;
  tfrt_status status = tfrt_tensor_create_strings(runtime, &count, 1, names, NULL, 2, &keys);
  if (!status) {
    status = tfrt_tensor_create(runtime, TFRT_FLOAT32, &count, 1, prices, sizeof prices, &values);
  }
  if (!status) status = tfrt_resource_replace_table(shared, NULL, "prices", keys, values);
  tfrt_tensor_release(keys);
  tfrt_tensor_release(values);
  return status;
}

static tfrt_status print_resources(tfrt_resource_manager *manager) {
  tfrt_resource_list *list;
  tfrt_status status = tfrt_resource_list_create(manager, &list);
  for (size_t i = 0; !status && i < tfrt_resource_list_count(list); i++) {
    const tfrt_resource_info *resource = tfrt_resource_list_entry(list, i);
    printf("%s has %zu entries\n", resource->name, resource->entry_count);
  }
  tfrt_resource_list_release(list);
  return status;
}

int main(void) {
  tfrt_runtime *runtime = NULL;
  tfrt_model *models[2] = {NULL, NULL};
  tfrt_model_options options = {sizeof options, .shared_kinds = TFRT_RESOURCE_TABLE};

  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  if (!status) status = tfrt_resource_manager_create(runtime, &options.shared_manager);
  for (int i = 0; !status && i < 2; i++) {
    status = tfrt_model_load_from_memory(runtime, program, strlen(program), &options, &models[i]);
  }
  if (!status) status = print_price(runtime, models[0], "tea");
  if (!status) status = set_prices(runtime, options.shared_manager);
  if (!status) status = print_price(runtime, models[0], "tea");
  if (!status) status = print_price(runtime, models[1], "cake");
  if (!status) status = print_resources(options.shared_manager);

  if (status) fprintf(stderr, "%s\n", tfrt_status_message(status));
  int exit_code = status != NULL;
  tfrt_status_release(status);
  tfrt_model_release(models[0]);
  tfrt_model_release(models[1]);
  tfrt_resource_manager_release(options.shared_manager);
  tfrt_runtime_release(runtime);
  return exit_code;
}
