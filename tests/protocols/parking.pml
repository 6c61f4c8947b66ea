/* src/executor/scheduler/parking.c: no task stays queued while a worker sleeps, even if the tasks
 * that have started never end.
 * Planted bugs: NO_SECOND_LOOK NO_WAKE_BY_LAST_SPINNER WAKE_BEFORE_PUSH */
#define WORKERS 3
#define SUBMITTERS 2
#define TASKS 3

byte queued, unsubmitted = TASKS;
byte spinners, sleepers = WORKERS;
bool awake[WORKERS];

inline reserve_sleeper() {
  atomic {
    done = (spinners == 0 && sleepers > 0);
    if :: done -> sleepers--; spinners++ :: else fi
  }
}

inline mark_awake(seat) { atomic { done = !awake[seat]; awake[seat] = true } }

inline wake_reserved() {
  do
  :: mark_awake(i); if :: done -> i = 0; break :: else -> i = (i + 1) % WORKERS fi
  od
}

inline wake_worker() { reserve_sleeper(); if :: done -> wake_reserved() :: else fi }

inline find_task() { atomic { done = (queued > 0); queued = (done -> queued - 1 : 0) } }

active [WORKERS] proctype worker() {
  byte i;
  bool done;
end_asleep:
  awake[_pid];
search:
  find_task();
  if :: done -> goto found :: else fi;

  awake[_pid] = false;
  atomic { spinners--; sleepers++ }
#ifndef NO_SECOND_LOOK
  if
  :: queued > 0 ->
    reserve_sleeper();
    if
    :: done -> mark_awake(_pid); if :: done -> goto search :: else -> wake_reserved() fi
    :: else
    fi
  :: else
  fi;
#endif
  goto end_asleep;

found:
  atomic { spinners--; done = (spinners == 0 && sleepers > 0) }
#ifndef NO_WAKE_BY_LAST_SPINNER
  if :: done && queued > 0 -> wake_worker() :: else fi;
#endif
  do
  :: find_task(); if :: done :: else -> spinners++; goto search fi
  :: break /* The task never ends. */
  od
}

active [SUBMITTERS] proctype submitter() {
  byte i;
  bool done;
end:
  do
  :: atomic { unsubmitted > 0 -> unsubmitted-- }
#ifdef WAKE_BEFORE_PUSH
    wake_worker(); queued++
#else
    queued++; wake_worker()
#endif
  od
}

active proctype at_rest() {
  timeout;
  assert(queued == 0 && spinners == 0)
}
