/* The `show` command: what a model takes, gives and is made of. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sample.h"

/* Names come from the model's file, and must not steer the terminal. */
static void print_name(const char *name, int width) {
  for (; *name; name++, width--) putchar((unsigned char)*name < ' ' || *name == 0x7F ? '?' : *name);
  printf("%*s", width > 0 ? width : 0, "");
}

static void print_port(const char *role, const tfrt_port *port, size_t index, int width) {
  printf("  %-7s ", role);
  if (port->name) {
    print_name(port->name, width);
  } else {
    printf("%-*zu", width, index);
  }
  printf("  %-8s ", port->dtype ? tfrt_dtype_name(port->dtype) : "any");
  fputs(port->rank == TFRT_UNKNOWN_RANK ? "any shape" : "[", stdout);
  for (int32_t i = 0; i < port->rank; i++) {
    if (i) fputs(", ", stdout);
    if (port->dims[i] < 0) putchar('?');
    if (port->dims[i] >= 0) printf("%" PRId64, port->dims[i]);
  }
  printf("%s%s\n", port->rank == TFRT_UNKNOWN_RANK ? "" : "]",
         port->has_default ? "  optional" : "");
}

static int wider(int width, const char *name) {
  return name && strlen(name) <= 60 && (int)strlen(name) > width ? (int)strlen(name) : width;
}

static void print_ports_and_sample(const host *owner, const tfrt_signature *signature) {
  const tfrt_port *port;
  int width = 2;
  for (size_t i = 0; (port = tfrt_signature_input(signature, i)); i++)
    width = wider(width, port->name);
  for (size_t i = 0; (port = tfrt_signature_output(signature, i)); i++)
    width = wider(width, port->name);
  for (size_t i = 0; (port = tfrt_signature_input(signature, i)); i++)
    print_port("input", port, i, width);
  for (size_t i = 0; (port = tfrt_signature_output(signature, i)); i++)
    print_port("output", port, i, width);

  char *sample;
  tfrt_status status = sample_request(owner, signature, &sample);
  printf("  sample  %s\n", sample);
  if (status) {
    fputs("          It needs real values; with these it fails: ", stdout);
    print_name(tfrt_status_message(status), 0);
    putchar('\n');
  }
  putchar('\n');
  tfrt_status_release(status);
  free(sample);
}

static void print_signature(const host *owner, const tfrt_signature *signature) {
  fputs("Signature ", stdout);
  print_name(tfrt_signature_name(signature), 0);
  putchar('\n');
  print_ports_and_sample(owner, signature);
}

static size_t list_names(const tfrt_model *model,
                         const char *(*name_at)(const tfrt_model *, size_t), buffer *names) {
  size_t count = 0;
  for (const char *name; (name = name_at(model, count)); count++)
    buffer_append(names, &name, sizeof name);
  return count;
}

/* A graph declares no signature, so the part from its placeholders to its last nodes stands for
 * one. Its names are in the two buffers. */
static tfrt_subgraph whole_graph(const tfrt_model *model, buffer *feeds, buffer *fetches) {
  tfrt_subgraph whole = {sizeof whole};
  whole.feed_count = list_names(model, tfrt_model_placeholder, feeds);
  whole.fetch_count = list_names(model, tfrt_model_last_node, fetches);
  whole.feeds = (const char *const *)feeds->data;
  whole.fetches = (const char *const *)fetches->data;
  return whole;
}

static tfrt_status draw(const host *owner) {
  buffer feeds = {0}, fetches = {0};
  tfrt_subgraph whole = whole_graph(owner->model, &feeds, &fetches);
  const tfrt_signature *signature;
  tfrt_status status =
      whole.fetch_count && !tfrt_model_signature_count(owner->model)
          ? tfrt_model_compile(owner->model, &whole, &signature)
          : tfrt_model_find_signature(owner->model, owner->given->signature, &signature);
  free(feeds.data);
  free(fetches.data);
  return status ? status : tfrt_signature_draw(signature, write_to_file, stdout);
}

static void print_graph(const host *owner) {
  buffer feeds = {0}, fetches = {0};
  tfrt_subgraph whole = whole_graph(owner->model, &feeds, &fetches);
  const tfrt_signature *signature = NULL;
  tfrt_status status =
      whole.fetch_count ? tfrt_model_compile(owner->model, &whole, &signature) : NULL;
  puts("No signatures: a request may feed and fetch any of the graph's tensors");
  if (signature) {
    print_ports_and_sample(owner, signature);
  } else {
    for (size_t i = 0; i < whole.feed_count + whole.fetch_count; i++) {
      fputs(i < whole.feed_count ? "  input   " : "  output  ", stdout);
      print_name(i < whole.feed_count ? whole.feeds[i] : whole.fetches[i - whole.feed_count], 0);
      putchar('\n');
    }
    if (status) fputs("  Not all of these can be fetched: ", stdout);
    print_name(tfrt_status_message(status), 0);
    puts(status ? "\n" : "");
  }
  tfrt_status_release(status);
  free(feeds.data);
  free(fetches.data);
}

static void print_ops(const tfrt_model *model) {
  const tfrt_op_info *op;
  int width = 2;
  for (size_t i = 0; (op = tfrt_model_op(model, i)); i++) width = wider(width, op->name);
  printf("%-*s  %6s  %s\n", width + 2, "Ops", "nodes", "kernel");
  for (size_t i = 0; (op = tfrt_model_op(model, i)); i++) {
    fputs("  ", stdout);
    print_name(op->name, width);
    printf("  %6zu  %s\n", op->node_count, op->kernel);
  }
}

static const char *kind_name(tfrt_resource_kind kind) {
  switch (kind) {
    case TFRT_RESOURCE_VARIABLE: return "variable";
    case TFRT_RESOURCE_REF_VARIABLE: return "ref variable";
    case TFRT_RESOURCE_TABLE: return "table";
    default: return "batch queue";
  }
}

static void print_resource(const tfrt_resource_info *resource, int width) {
  printf("  %-12s  ", kind_name(resource->kind));
  print_name(resource->name, width);
  if (resource->key_dtype) printf("  %s to", tfrt_dtype_name(resource->key_dtype));
  if (resource->dtype) {
    printf("%s%s [", resource->key_dtype ? " " : "  ", tfrt_dtype_name(resource->dtype));
    for (size_t i = 0; i < resource->rank; i++) {
      printf("%s%" PRId64, i ? ", " : "", resource->dims[i]);
    }
    putchar(']');
  }
  if (resource->key_dtype) printf(", %zu entries", resource->entry_count);
  if (!resource->is_initialized && resource->kind != TFRT_RESOURCE_BATCH_QUEUE) {
    fputs("  not initialised", stdout);
  }
  if (strcmp(resource->container, "localhost") != 0) {
    fputs("  in container ", stdout);
    print_name(resource->container, 0);
  }
  putchar('\n');
}

static void print_resources(const tfrt_resource_list *list) {
  const tfrt_resource_info *resource;
  int width = 2;
  for (size_t i = 0; (resource = tfrt_resource_list_entry(list, i)); i++) {
    width = wider(width, resource->name);
  }
  if (tfrt_resource_list_count(list)) puts("\nResources");
  for (size_t i = 0; (resource = tfrt_resource_list_entry(list, i)); i++) {
    print_resource(resource, width);
  }
}

static tfrt_status describe(const host *owner) {
  const tfrt_signature *chosen = NULL;
  if (owner->given->signature) {
    TRY(tfrt_model_find_signature(owner->model, owner->given->signature, &chosen));
  }
  tfrt_resource_list *resources; /* As loaded, before the sample requests change them. */
  TRY(tfrt_resource_list_create(tfrt_model_resources(owner->model), &resources));
  const tfrt_signature *signature;
  for (size_t i = 0; (signature = tfrt_model_signature(owner->model, i)); i++) {
    if (!chosen || signature == chosen) print_signature(owner, signature);
  }
  if (!tfrt_model_signature_count(owner->model)) print_graph(owner);
  print_ops(owner->model);
  print_resources(resources);
  tfrt_resource_list_release(resources);
  return NULL;
}

int show_command(const settings *given) {
  host owner;
  tfrt_status status = host_init(&owner, given);
  if (status) return report(status, EXIT_CANNOT_RUN);
  status = given->dot ? draw(&owner) : describe(&owner);
  host_deinit(&owner);
  return status ? report(status, EXIT_CANNOT_RUN) : EXIT_OK;
}
