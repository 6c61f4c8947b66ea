#include "plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static tfrt_status open_and_register(tfrt_runtime *runtime, const char *path) {
  /* A bare name means the file here, not one on the loader's search path. */
  char *file = realpath(path, NULL);
  if (!file) return tfrt_status_create(TFRT_NOT_FOUND, "%s", strerror(errno));
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  free(file);
  if (!library) return INVALID("%s", dlerror());
  void *symbol = dlsym(library, "tfrt_plugin_register");
  if (!symbol) return INVALID("it does not define tfrt_plugin_register");
  tfrt_status (*register_kernels)(tfrt_runtime *);
  memcpy(&register_kernels, &symbol, sizeof symbol);
  return register_kernels(runtime);
}

tfrt_status plugin_load(tfrt_runtime *runtime, const char *path) {
  return tfrt_status_annotate(open_and_register(runtime, path), "--plugin %s", path);
}
