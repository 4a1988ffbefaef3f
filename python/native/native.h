// The structs that python/lawloom/_native.py fills. It declares them again, field for field.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
  char element[16]; // as in MLIR, such as f32 or ui8, and ended by a zero
  int64_t rank;
  int64_t shape[32];
} lawloom_layout;

// Row-major arrays in the caller's memory.
typedef struct {
  int64_t count;
  lawloom_layout *layouts;
  void **data;
} lawloom_arrays;

typedef struct {
  uintptr_t program; // or a state
  lawloom_arrays arrays; // the inputs, and then the results if the caller has room for them
  int64_t inputs;
  uintptr_t running; // zero at first, and then the library's
} lawloom_call;
