// Calls each object that programs.h lists. For each of its settings it prints
// the error message on a line, and then the results, which start as bytes of 1.
// The arguments come from standard input.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "programs.h"

#define REQUIRE(condition) \
  if (!(condition)) fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), exit(1)

// Rounds up, flushes subnormal numbers, and traps on every exception.
enum { ODD_MXCSR = 0xc040, DEFAULT_MXCSR = 0x1f80, MOST_THREADS = 7 };

struct task {
  pthread_t thread;
  lawloom_task run;
  void *job;
  size_t index;
};

static void *start(void *untyped) {
  struct task *task = untyped;
  _mm_setcsr(ODD_MXCSR);
  task->run(task->job, task->index);
  REQUIRE(_mm_getcsr() == ODD_MXCSR);
  return NULL;
}

static void on_threads(void *context, lawloom_task run, void *job, size_t count) {
  struct task tasks[MOST_THREADS];
  REQUIRE(1 < count && count <= *(size_t *)context);
  REQUIRE((uintptr_t)__builtin_frame_address(0) % 16 == 0);
  for (size_t i = 0; i < count; i++) {
    tasks[i] = (struct task){.run = run, .job = job, .index = i};
    REQUIRE(pthread_create(&tasks[i].thread, NULL, start, &tasks[i]) == 0);
  }
  for (size_t i = 0; i < count; i++) pthread_join(tasks[i].thread, NULL);
}

static void last_only(void *context, lawloom_task run, void *job, size_t count) { run(job, count - 1); }

static void none(void *context, lawloom_task run, void *job, size_t count) {}

// Returns memory that is full of one byte, and ends a little before an inaccessible page.
static char *guarded(size_t bytes, size_t slack, int fill) {
  size_t size = (bytes + slack) / 4096 * 4096 + 4096;
  char *pages = mmap(NULL, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED && mprotect(pages + size, 4096, PROT_NONE) == 0);
  return memset(pages + size - bytes - slack, fill, bytes);
}

static void call(const struct program *p, void **buffers, lawloom_parallel *parallel, size_t slack) {
  size_t size = p->workspace_size(parallel ? parallel->threads : 1);
  char *workspace = guarded(size, slack, 1);
  for (int i = p->args; i < p->ports; i++) buffers[i] = guarded(p->bytes[i], 0, 1);
  REQUIRE(p->run(buffers, NULL, size, parallel) == 1);
  REQUIRE(p->run(buffers, workspace, size - 1, parallel) == 1);

  _mm_setcsr(ODD_MXCSR);
  int code = p->run(buffers, workspace, size, parallel);
  REQUIRE(_mm_getcsr() == ODD_MXCSR);
  _mm_setcsr(DEFAULT_MXCSR);
  puts(p->error(code));
  for (int i = p->args; i < p->ports; i++) fwrite(buffers[i], 1, p->bytes[i], stdout);
}

int main(void) {
  size_t two = 2, most = MOST_THREADS;
  for (const struct program *p = programs; p->run; p++) {
    void *buffers[p->ports + 1];
    for (int i = 0; i < p->args; i++) {
      buffers[i] = guarded(p->bytes[i], 0, 0);
      REQUIRE(fread(buffers[i], 1, p->bytes[i], stdin) == p->bytes[i]);
    }
    REQUIRE(p->workspace_size(0) == p->workspace_size(1) && p->workspace_size(most) == p->size_for_7);
    REQUIRE(strcmp(p->error(-1), p->error(1 << 30)) == 0);
    call(p, buffers, NULL, 0);
    call(p, buffers, &(lawloom_parallel){two, on_threads, &two}, 63);
    call(p, buffers, &(lawloom_parallel){most, on_threads, &most}, 1);
    call(p, buffers, &(lawloom_parallel){3, last_only, NULL}, 0);
    call(p, buffers, &(lawloom_parallel){3, none, NULL}, 0);
    call(p, buffers, &(lawloom_parallel){0, NULL, NULL}, 0);
  }
}
