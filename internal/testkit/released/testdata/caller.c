// A program that uses every name of layer.h, which the compiler is told to include.
#include <stdio.h>
#include <stdlib.h>

#if LAWLOOM_ABI != 1
#error "the interface has another version"
#endif

static void run(void *context, lawloom_task task, void *job, size_t count) {
  for (size_t index = 0; index < count; index++) task(job, index);
}

int main(void) {
  if (!layer_supported() || LAYER_WORKSPACE_SIZE(2) == 0 || LAYER_STACK_SIZE == 0) return 1;

  float x[6] = {1, 2, 3, 4, 5, 6}, scale = 3, total[2] = {1, 2}, y[4], square;
  lawloom_parallel parallel = {.threads = 2, .run = run, .context = NULL};
  size_t size = layer_workspace_size(parallel.threads);
  if (layer_run(x, &scale, total, y, &square, NULL, size, NULL) != 1) return 2;
  int code = layer_run(x, &scale, total, y, &square, malloc(size), size, &parallel);
  printf("%s: %g %g %g %g %g\n", layer_error(code), y[0], y[3], square, total[0], total[1]);

  layer_results results;
  layer_memref2_f32 matrix = {x, x, 0, {2, 3}, {3, 1}};
  layer_memref1_f32 vector = {total, total, 0, {2}, {1}};
  _mlir_ciface_layer(&results, &matrix, scale, &vector);
  float *first = results.result0.aligned + results.result0.offset;
  printf("%g %g %g %g %g\n", first[0], first[3], results.result1, total[0], total[1]);
  free(results.result0.allocated);
  return 0;
}
