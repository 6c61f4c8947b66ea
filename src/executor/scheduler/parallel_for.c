/* Parallel loops. The caller posts its loop on a board that spinners watch. The board outlives
 * every loop, so a helper that comes late does no harm, and the caller waits only for those who
 * have joined. Each participant works through a share of its own from the front, and then takes
 * from the back of the others'. */
#include "base/cpu.h"
#include "executor/scheduler/scheduler.h"

enum {
  MAX_UNITS = 1 << 30,
  /* A loop that finds every CPU just taken looks again after each of so many parts. */
  SERIAL_PARTS = 4,
  /* Each participant wakes at most so many more, since a wake costs the waker microseconds. */
  WAKES_EACH = 2,
  CALLER_SLEEPS = 1 << 30, /* A flag in `departures`. */
};

typedef struct {
  tfrt_range_fn *body;
  void *context;
  size_t begin, end;
  size_t unit; /* Shares are counted in these. */
} job;

typedef struct {
  _Alignas(TFRT_CACHE_LINE) _Atomic uint64_t units; /* The first in the high half; the end. */
} share;

typedef struct tfrt_loop {
  /* All that a helper needs comes with the one line that it watches. */
  _Alignas(TFRT_CACHE_LINE) _Atomic uint64_t vacancies; /* A bit for each share with no thread. */
  job job;
  tfrt_float_mode float_mode;
  unsigned width;
  _Atomic uint32_t departures;
  _Alignas(TFRT_CACHE_LINE) atomic_bool is_taken;
  share shares[];
} tfrt_loop;

static size_t loop_size(const tfrt_executor *executor) {
  return sizeof(tfrt_loop) + (size_t)executor->width * sizeof(share);
}

static tfrt_loop *loop_at(const tfrt_executor *executor, unsigned index) {
  return (tfrt_loop *)((char *)executor->loops + index * loop_size(executor));
}

tfrt_status tfrt_loops_create(tfrt_executor *executor) {
  executor->loops =
      tfrt_allocate_aligned(executor->memory, (size_t)executor->width, loop_size(executor));
  return executor->loops ? NULL : tfrt_out_of_memory();
}

/* Runs half of what is left of a share: few calls, and yet fine steps at the end. */
static bool run_part(const job *work, share *from, bool is_own, unsigned participant) {
  uint64_t units = TFRT_LOAD(&from->units, relaxed), first, count;
  do {
    uint64_t front = units >> 32, back = (uint32_t)units;
    if (front == back) return false;
    count = (back - front + 1) / 2;
    first = is_own ? front : back - count;
  } while (!TFRT_CAS(&from->units, &units, is_own ? units + (count << 32) : units - count));
  size_t begin = work->begin + first * work->unit, rest = work->end - begin;
  bool is_last = count > (rest - 1) / work->unit;
  work->body(work->context, begin, is_last ? work->end : begin + count * work->unit, participant);
  return true;
}

static void take_part(tfrt_loop *loop, const job *work, unsigned width, unsigned participant,
                      const tfrt_future *awaited) {
  for (unsigned i = 0; i < width; i++) {
    share *from = &loop->shares[(participant + i) % width];
    while (run_part(work, from, i == 0, participant)) {
      if (awaited && tfrt_future_is_ready(awaited)) return;
    }
  }
}

static void recruit(tfrt_executor *executor, int vacancies, int spinners) {
  for (int i = 0; i < WAKES_EACH && spinners + i < vacancies; i++) {
    tfrt_wake_worker(executor, vacancies);
  }
}

bool tfrt_help_loop(tfrt_executor *executor, tfrt_guest *self, const tfrt_future *awaited) {
  unsigned used = TFRT_LOAD(&executor->loops_used, relaxed);
  for (unsigned i = 0; i < used; i++) {
    tfrt_loop *loop = loop_at(executor, i);
    uint64_t vacancies = TFRT_LOAD(&loop->vacancies, relaxed);
    if (!vacancies) continue;
    unsigned participant =
        vacancies >> self->share & 1 ? self->share : (unsigned)__builtin_ctzll(vacancies);
    uint64_t others = vacancies & ~((uint64_t)1 << participant);
    /* Acquire, with the store in run_together. Only now is the job sure to stay as it is. */
    if (!TFRT_CAS(&loop->vacancies, &vacancies, others)) continue;
    job work = loop->job;
    unsigned width = loop->width;
    self->share = (uint8_t)participant;
    tfrt_stop_spinning(executor, self);
    if (others)
      recruit(executor, __builtin_popcountll(others), tfrt_take_census(executor).spinners);

    tfrt_float_mode own_mode = tfrt_float_mode_get();
    tfrt_float_mode_set(loop->float_mode);
    int64_t start = tfrt_event_start(&executor->recorder);
    take_part(loop, &work, width, participant, awaited);
    tfrt_event_end(executor, start, TFRT_EVENT_HELP, "help", NULL);
    tfrt_float_mode_set(own_mode);

    /* Before the caller can go on, so that its next loop counts us as free. */
    tfrt_start_spinning(executor, self);
    /* Release, with wait_for_helpers: what the body wrote. */
    if (TFRT_FETCH(add, &loop->departures, 1, release) & CALLER_SLEEPS) {
      tfrt_futex_wake_all(&loop->departures);
    }
    return true;
  }
  return false;
}

static void wait_for_helpers(const tfrt_executor *executor, tfrt_loop *loop, uint32_t count) {
  tfrt_spin spin = {0};
  for (;;) {
    uint32_t seen = TFRT_LOAD(&loop->departures, acquire);
    if ((seen & ~(uint32_t)CALLER_SLEEPS) == count) return;
    if (seen & CALLER_SLEEPS) {
      tfrt_futex_wait(&loop->departures, seen, TFRT_NEVER);
    } else if (!tfrt_keep_spinning(executor, &spin, 0)) {
      TFRT_FETCH(or, &loop->departures, CALLER_SLEEPS, relaxed);
    }
  }
}

static tfrt_loop *claim_loop(tfrt_executor *executor) {
  for (unsigned i = 0; i < (unsigned)executor->width; i++) {
    tfrt_loop *loop = loop_at(executor, i);
    /* Acquire, with the store in run_together: the last loop's helpers have left. */
    if (TFRT_LOAD(&loop->is_taken, relaxed) || TFRT_EXCHANGE(&loop->is_taken, true, acquire)) {
      continue;
    }
    tfrt_raise_mark(&executor->loops_used, i + 1);
    return loop;
  }
  return NULL;
}

static size_t units_of(const job *work) { return (work->end - work->begin - 1) / work->unit + 1; }

static void run_together(tfrt_executor *executor, tfrt_loop *loop, const job *work,
                         tfrt_census census) {
  uint64_t units = units_of(work);
  int threads = TFRT_MIN(tfrt_free_hands(census) + 1, executor->width);
  unsigned width = (unsigned)TFRT_MIN((uint64_t)threads, units);
  /* Rounded up, so that a spare unit goes to the caller, who starts first. */
  for (uint64_t i = 0, first = 0; i < width; i++) {
    uint64_t end = TFRT_DIVIDE_UP(units * (i + 1), width);
    TFRT_STORE(&loop->shares[i].units, first << 32 | end, relaxed);
    first = end;
  }
  loop->float_mode = tfrt_float_mode_get();
  loop->job = *work;
  loop->width = width;
  TFRT_STORE(&loop->departures, 0, relaxed);
  TFRT_STORE(&loop->vacancies, (UINT64_MAX >> (64 - width)) - 1, release);
  recruit(executor, (int)width - 1, census.spinners);

  take_part(loop, work, width, 0, NULL);

  uint64_t unfilled =
      TFRT_LOAD(&loop->vacancies, relaxed) ? TFRT_EXCHANGE(&loop->vacancies, 0, relaxed) : 0;
  wait_for_helpers(executor, loop, width - 1 - (unsigned)__builtin_popcountll(unfilled));
  TFRT_STORE(&loop->is_taken, false, release);
}

static void run(tfrt_executor *executor, job work) {
  size_t part = TFRT_DIVIDE_UP(units_of(&work), SERIAL_PARTS);
  while (units_of(&work) > part) {
    tfrt_census census = tfrt_take_census(executor);
    if (census.spare_cpus < 0) break;
    tfrt_loop *loop = tfrt_free_hands(census) > 0 ? claim_loop(executor) : NULL;
    if (loop) {
      run_together(executor, loop, &work, census);
      return;
    }
    work.body(work.context, work.begin, work.begin + part * work.unit, 0);
    work.begin += part * work.unit;
  }
  work.body(work.context, work.begin, work.end, 0);
}

void tfrt_executor_parallel_for(tfrt_executor *executor, size_t count, size_t grain,
                                tfrt_range_fn *body, void *context) {
  if (count == 0) return;
  if (grain == 0) grain = 1;
  if (count <= grain || executor->width == 1) {
    body(context, 0, count, 0);
    return;
  }
  tfrt_guest guest;
  tfrt_executor_enter(executor, &guest);
  run(executor, (job){body, context, 0, count, grain * (count / grain / MAX_UNITS + 1)});
  tfrt_executor_leave(executor, &guest);
}

size_t tfrt_executor_width(const tfrt_executor *executor) { return (size_t)executor->width; }
