/* A library of custom TensorFlow ops, on its C API for kernels: SwapPair(a, b) -> (second, first).
 * It finds that API at run time, so it builds without TensorFlow. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static struct {
  void *(*NewStatus)(void);
  void (*DeleteStatus)(void *status);
  void (*DeleteTensor)(void *tensor);
  void *(*NewOpDefinitionBuilder)(const char *op);
  void (*OpDefinitionBuilderAddInput)(void *builder, const char *input);
  void (*OpDefinitionBuilderAddOutput)(void *builder, const char *output);
  void (*RegisterOpDefinition)(void *builder, void *status);
  void *(*NewKernelBuilder)(const char *op, const char *device, void *(*create)(void *),
                            void (*compute)(void *, void *), void (*destroy)(void *));
  void (*RegisterKernelBuilder)(const char *name, void *builder, void *status);
  void (*GetInput)(void *context, int index, void **out_tensor, void *status);
  void (*SetOutput)(void *context, int index, const void *tensor, void *status);
} tf;

static void compute(void *kernel, void *context) {
  (void)kernel;
  void *status = tf.NewStatus(), *tensor;
  for (int i = 0; i < 2; i++) {
    tf.GetInput(context, i, &tensor, status);
    tf.SetOutput(context, 1 - i, tensor, status);
    tf.DeleteTensor(tensor);
  }
  tf.DeleteStatus(status);
}

#define FIND(name) \
  memcpy((void *)&tf.name, (void *)&(void *){dlsym(library, "TF_" #name)}, sizeof tf.name)

__attribute__((constructor)) static void register_op(void) {
  void *library = dlopen(getenv("TFRT_TEST_LIBTENSORFLOW"), RTLD_NOW);
  FIND(NewStatus);
  FIND(DeleteStatus);
  FIND(DeleteTensor);
  FIND(NewOpDefinitionBuilder);
  FIND(OpDefinitionBuilderAddInput);
  FIND(OpDefinitionBuilderAddOutput);
  FIND(RegisterOpDefinition);
  FIND(NewKernelBuilder);
  FIND(RegisterKernelBuilder);
  FIND(GetInput);
  FIND(SetOutput);
  void *status = tf.NewStatus(), *op = tf.NewOpDefinitionBuilder("SwapPair");
  tf.OpDefinitionBuilderAddInput(op, "a: float");
  tf.OpDefinitionBuilderAddInput(op, "b: int32");
  tf.OpDefinitionBuilderAddOutput(op, "second: int32");
  tf.OpDefinitionBuilderAddOutput(op, "first: float");
  tf.RegisterOpDefinition(op, status);
  tf.RegisterKernelBuilder("SwapPair", tf.NewKernelBuilder("SwapPair", "CPU", NULL, compute, NULL),
                           status);
  tf.DeleteStatus(status);
}
