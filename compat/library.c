/* Libraries of custom ops. They are loaded into the real libtensorflow, and run there. */
#include "runtime.h"

/* Ops stay registered for the whole process, so all handles can be one. */
struct TF_Library {
  TF_Buffer op_list;
};

TF_Library *TF_LoadLibrary(const char *path, TF_Status *status) {
  static const TF_Library loaded;
  return compat_report(status, compat_load_op_library(path)) ? (TF_Library *)&loaded : NULL;
}

/* Empty: the list serves to build graphs. */
TF_Buffer TF_GetOpList(TF_Library *library) { return library->op_list; }

void TF_DeleteLibraryHandle(TF_Library *library) { (void)library; }
