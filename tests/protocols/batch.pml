/* src/resources/batcher.c: each task ends exactly once, nothing touches it afterwards, and no slot
 * or timeout is lost, whenever its request stops. What happens under the lock is one step here.
 * Planted bugs: LEAVE_WHILE_GATHERING LAST_MAY_LEAVE IGNORE_RUNNING_HOOK NO_DISPATCH_AT_END */
#define TASKS 3
#define CAPACITY 2

mtype = { unborn, waiting, member, out, unset, set, firing };

mtype place[TASKS] = unborn;
mtype hook[TASKS] = unset;
bool is_stopped[TASKS], has_left[TASKS], one_has_ended[TASKS];
byte finishes[TASKS];

byte waiting_count;
bool has_timed_out, timer_is_set;
bool slot_is_taken, has_read_inputs; /* There is one slot. */
byte last;

inline touch(task) { assert(finishes[task] == 0) }
inline finish(task) { atomic { touch(task); finishes[task]++ } }

inline arrive(task) {
  atomic { touch(task); is_second = one_has_ended[task]; one_has_ended[task] = true }
  if :: is_second -> finish(task) :: else fi
}

inline drop_claim(task) {
  atomic { touch(task); was_set = (hook[task] == set); if :: was_set -> hook[task] = unset :: else fi }
#ifdef IGNORE_RUNNING_HOOK
  finish(task)
#else
  if :: was_set -> finish(task) :: else -> arrive(task) fi
#endif
}

inline dispatch() {
  if
  :: !slot_is_taken && (waiting_count >= CAPACITY || (waiting_count > 0 && has_timed_out)) ->
    slot_is_taken = true; has_read_inputs = false; has_timed_out = false; count = 0;
    for (j : 0 .. TASKS - 1) {
      if
      :: place[j] == waiting && count < CAPACITY -> place[j] = member; last = j; count++; waiting_count--
      :: else
      fi
    }
  :: else
  fi;
  timer_is_set = (waiting_count > 0 && !slot_is_taken);
  j = 0; count = 0
}

inline try_leave(task) {
  leaves = (place[task] == member && is_stopped[task] && !has_left[task]);
#ifndef LEAVE_WHILE_GATHERING
  leaves = leaves && has_read_inputs;
#endif
#ifndef LAST_MAY_LEAVE
  leaves = leaves && task != last;
#endif
  has_left[task] = has_left[task] || leaves
}

active [TASKS] proctype request() {
  byte j, count;
  bool leaves, was_set, is_second;
  atomic { place[_pid] = waiting; waiting_count++; hook[_pid] = set; dispatch() }
  if
  :: atomic { hook[_pid] == set -> hook[_pid] = firing }
    atomic {
      touch(_pid);
      is_stopped[_pid] = true;
      if
      :: place[_pid] == waiting -> place[_pid] = out; waiting_count--; leaves = true
      :: else -> try_leave(_pid)
      fi;
      dispatch()
    }
    if :: leaves -> drop_claim(_pid) :: else fi;
    arrive(_pid)
  :: skip
  fi
}

active proctype timer() {
  byte j, count;
end:
  do :: atomic { timer_is_set -> has_timed_out = true; dispatch() } od
}

active proctype batch() {
  byte i, j, count;
  bool leaves, was_set, is_second;
  bool owes[TASKS];
end:
  do
  :: slot_is_taken ->
    for (i : 0 .. TASKS - 1) { if :: place[i] == member -> touch(i) :: else fi } /* Gathers. */
    atomic { has_read_inputs = true; for (i : 0 .. TASKS - 1) { try_leave(i); owes[i] = leaves } }
    for (i : 0 .. TASKS - 1) { if :: owes[i] -> owes[i] = false; drop_claim(i) :: else fi }
    touch(last); /* Runs its function. */
    atomic {
      for (i : 0 .. TASKS - 1) {
        if :: place[i] == member -> place[i] = out; owes[i] = !has_left[i] :: else fi
      }
      slot_is_taken = false;
#ifndef NO_DISPATCH_AT_END
      dispatch()
#endif
    }
    for (i : 0 .. TASKS - 1) { if :: owes[i] -> owes[i] = false; drop_claim(i) :: else fi }
  od
}

active proctype at_rest() {
  byte i;
  timeout;
  for (i : 0 .. TASKS - 1) { assert(finishes[i] == 1) }
  assert(!slot_is_taken)
}
