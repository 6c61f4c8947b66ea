/* src/executor/scheduler/parking.c: no task stays queued while a worker sleeps, even if the tasks
 * that have started never end. Offers may stay until their owner insists, as no CPU is spare here.
 * Planted bugs: NO_SECOND_LOOK NO_WAKE_BY_LAST_SPINNER WAKE_BEFORE_PUSH WAKE_BEFORE_MARK LOOK_BEFORE_WATCH_ENDS */
#define WORKERS 3
#define CPUS 1
#define TASKS 3

byte queued, unsubmitted = TASKS;
byte in_deque; /* The guest's. */
bool holds_only_offers;
byte owed; /* How many of the oldest there have been insisted on. */
byte spinners, sleepers = WORKERS;
bool awake[WORKERS], is_watching;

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

inline wake_or_watch() {
  if
  :: spinners == 0 && sleepers > 0 && WORKERS - sleepers >= CPUS -> is_watching = true
  :: else -> wake_worker()
  fi
}

inline find_task() {
  atomic {
    if
    :: queued > 0 -> queued--; done = true
    :: in_deque > 0 -> in_deque--; owed = (owed > 0 -> owed - 1 : 0); done = true
    :: else -> done = false
    fi
  }
}

inline look_for_tasks_worth_a_wake() {
  if
  :: queued > 0 -> done = true
  :: else -> done = (in_deque > 0); done = done && !holds_only_offers
  fi
}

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
  look_for_tasks_worth_a_wake();
  if
  :: done ->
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
  if :: done -> look_for_tasks_worth_a_wake() :: else fi;
  if :: done -> wake_or_watch() :: else fi;
#endif
  do
  :: find_task(); if :: done :: else -> spinners++; goto search fi
  :: break /* The task never ends. */
  od
}

active proctype submitter() {
  byte i;
  bool done;
end:
  do
  :: atomic { unsubmitted > 0 -> unsubmitted-- }
#ifdef WAKE_BEFORE_PUSH
    wake_or_watch(); queued++
#else
    queued++; wake_or_watch()
#endif
  od
}

inline insist() {
  owed = in_deque;
#ifdef WAKE_BEFORE_MARK
  wake_or_watch(); holds_only_offers = false
#else
  holds_only_offers = false; wake_or_watch()
#endif
}

active proctype guest() {
  byte i;
  bool done;
end:
  do
  :: atomic { unsubmitted > 0 -> unsubmitted-- }
    if :: in_deque == 0 -> holds_only_offers = true :: else fi;
    in_deque++;
    if :: insist() :: skip fi
  :: atomic { unsubmitted > 0 -> unsubmitted-- }
    in_deque++; insist()
  od
}

/* It may find that the workers have moved on, and watch again. */
active proctype watcher() {
  byte i;
  bool done;
end:
  do
  :: is_watching ->
#ifdef LOOK_BEFORE_WATCH_ENDS
    look_for_tasks_worth_a_wake(); is_watching = false;
#else
    is_watching = false; look_for_tasks_worth_a_wake();
#endif
    if :: done -> wake_worker() :: done -> wake_or_watch() :: else fi
  od
}

active proctype at_rest() {
  timeout;
  assert(queued == 0 && spinners == 0 && owed == 0)
}
