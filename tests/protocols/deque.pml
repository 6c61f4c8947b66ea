/* src/executor/scheduler/deque.h: each task is run exactly once.
 * Planted bugs: TOP_BEFORE_BOTTOM SLOT_AFTER_CAS */
#define SIZE 2
#define TASKS 4
#define THIEVES 2

short top, bottom;
byte slots[SIZE];
byte runs[TASKS];

inline run_task(task) { atomic { runs[task]++; assert(runs[task] == 1) } }
inline move_top(from) { atomic { won = (top == from); top = (won -> from + 1 : top) } }

inline take() {
  last = bottom - 1;
  t = top;
  if
  :: t > last
  :: t == last -> task = slots[last % SIZE]; move_top(t); if :: won -> run_task(task) :: else fi
  :: t < last ->
    task = slots[last % SIZE];
#ifdef TOP_BEFORE_BOTTOM
    t = top; bottom = last;
#else
    bottom = last; t = top;
#endif
    if
    :: t < last -> run_task(task)
    :: t == last -> move_top(t); bottom = last + 1; if :: won -> run_task(task) :: else fi
    :: t > last -> bottom = last + 1
    fi
  fi
}

active proctype owner() {
  short t, last;
  byte next, task;
  bool won;
  do
  :: next < TASKS ->
    t = top;
    if
    :: bottom - t < SIZE -> slots[bottom % SIZE] = next; bottom++; next++
    :: else
    fi
  :: take()
  :: next == TASKS && top >= bottom -> break
  od;
  timeout;
  for (next : 0 .. TASKS - 1) { assert(runs[next] == 1) }
}

active [THIEVES] proctype thief() {
  short t;
  byte task;
  bool won;
end:
  do
  :: top < bottom ->
    t = top;
    if
    :: t < bottom ->
#ifdef SLOT_AFTER_CAS
      move_top(t); task = slots[t % SIZE];
#else
      task = slots[t % SIZE]; move_top(t);
#endif
      if :: won -> run_task(task) :: else fi
    :: else
    fi;
    atomic { t = 0; task = 0; won = false }
  od
}
