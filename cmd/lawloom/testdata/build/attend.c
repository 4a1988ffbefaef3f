// Reads the input of the sizes on the command line, and prints the result of each entry.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "attend.h"

enum { spare = 4096 };

// Memory is dirty, and followed by some that nothing may write.
static void *fenced(size_t bytes) { return memset(malloc(bytes + spare), 0xff, bytes + spare); }

static void check(void *memory, size_t bytes) {
  for (size_t i = 0; i < spare; i++) assert(((unsigned char *)memory)[bytes + i] == 0xff);
}

static void run(void *context, lawloom_task task, void *job, size_t count) {
#pragma omp parallel for num_threads(2)
  for (size_t i = 0; i < count; i++) task(job, i);
}

int main(int argc, char **argv) {
  int64_t batch = atoi(argv[1]), length = atoi(argv[2]), shape[3];
  size_t count = attend_result_shape(batch, length, 0, shape), size = attend_workspace_size(batch, length, 3);
  assert(shape[0] == batch && shape[1] == length && shape[2] == 24 && count == batch * length * 24);
  float *x = fenced(4 * count), *y = fenced(4 * count);
  void *workspace = fenced(size);
  assert(fread(x, 4, count, stdin) == count);
  assert(attend_run(batch, length, x, y, workspace, size - 1, &(lawloom_parallel){3, run, NULL}) == 1);
  assert(attend_run(batch, length, x, y, workspace, size, &(lawloom_parallel){3, run, NULL}) == 0);
  check(workspace, size);
  check(y, 4 * count);
  fwrite(y, 4, count, stdout);

  attend_results results;
  _mlir_ciface_attend(&results, &(attend_memref3_f32){x, x, 0, {batch, length, 24}, {length * 24, 24, 1}});
  assert(!memcmp(results.result0.sizes, shape, sizeof shape) && results.result0.strides[0] == length * 24);
  fwrite(results.result0.aligned, 4, count, stdout);
}
