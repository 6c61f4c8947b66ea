/* Futures, promises, forwarding and joins. */
#include <stdlib.h>

#include "executor/promise.h"
#include "support/threads.h"

enum { LONG_CHAIN = 1000000 };

typedef struct {
  tfrt_promise *promise;
  tfrt_future *future;
} pair;

static pair make_pair(tfrt_executor *executor) {
  pair made;
  ASSERT_OK(tfrt_executor_promise(executor, &made.promise, &made.future));
  return made;
}

static void count_call(void *counter) { ++*(int *)counter; }

static void append_digit(void *user_data, tfrt_future *future) {
  int *digits = tfrt_future_value(future);
  *digits = *digits * 10 + *(int *)user_data;
}

START_TEST(callbacks_run_in_order_and_a_late_one_at_once) {
  pair p = make_pair(test_executor(NO_WORKERS));
  int digits = 0, names[] = {1, 2, 3};
  ASSERT_OK(tfrt_future_on_ready(p.future, append_digit, &names[0]));
  ASSERT_OK(tfrt_future_on_ready(p.future, append_digit, &names[1]));
  ck_assert_ptr_null(tfrt_future_value(p.future));
  tfrt_promise_set_value(p.promise, &digits, NULL);
  ck_assert_int_eq(digits, 12);
  ASSERT_OK(tfrt_future_on_ready(p.future, append_digit, &names[2]));
  ck_assert_int_eq(digits, 123);
  tfrt_future_release(p.future);
}
END_TEST

START_TEST(a_forwarded_value_lives_until_its_last_future_goes) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  pair source = make_pair(executor), early = make_pair(executor), late = make_pair(executor);
  int destroyed = 0;
  tfrt_promise_forward(early.promise, source.future);
  tfrt_future_release(source.future);
  tfrt_promise_set_value(source.promise, &destroyed, count_call);
  tfrt_promise_forward(late.promise, early.future);
  tfrt_future_release(early.future);
  ck_assert_ptr_eq(tfrt_future_value(late.future), &destroyed);
  ck_assert_int_eq(destroyed, 0);
  tfrt_future_release(late.future);
  ck_assert_int_eq(destroyed, 1);
}
END_TEST

START_TEST(a_promise_forwarded_to_itself_fails) {
  pair p = make_pair(test_executor(NO_WORKERS));
  tfrt_promise_forward(p.promise, p.future);
  ASSERT_FAILS(tfrt_future_wait(p.future), TFRT_INVALID_ARGUMENT, "its own future");
  tfrt_future_release(p.future);
}
END_TEST

START_TEST(a_cancellation_reaches_a_source_that_comes_later) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  pair source = make_pair(executor), follower = make_pair(executor);
  tfrt_future_cancel(follower.future);
  ck_assert(!tfrt_promise_is_cancelled(source.promise));
  tfrt_promise_forward(follower.promise, source.future);
  ck_assert(tfrt_promise_is_cancelled(source.promise));
  tfrt_promise_set_error(source.promise, tfrt_cancelled());
  ASSERT_FAILS(tfrt_future_wait(follower.future), TFRT_CANCELLED, "");
  tfrt_future_release(source.future);
  tfrt_future_release(follower.future);
}
END_TEST

START_TEST(a_join_waits_for_all_and_fails_with_the_first_error_in_order) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  pair parts[] = {make_pair(executor), make_pair(executor), make_pair(executor)};
  tfrt_future *futures[] = {parts[0].future, parts[1].future, parts[2].future, NULL}, *join;
  ASSERT_FAILS(tfrt_executor_join(executor, futures, 4, &join), TFRT_INVALID_ARGUMENT, "future 3");
  ASSERT_OK(tfrt_executor_join(executor, futures, 3, &join));
  for (int i = 0; i < 3; i++) tfrt_future_release(futures[i]);
  tfrt_promise_set_error(parts[2].promise, tfrt_invalid("third"));
  tfrt_promise_set_error(parts[1].promise, tfrt_invalid("second"));
  ck_assert(!tfrt_future_is_ready(join));
  tfrt_future_cancel(join);
  ck_assert(tfrt_promise_is_cancelled(parts[0].promise));
  tfrt_promise_set_value(parts[0].promise, NULL, NULL);
  ASSERT_FAILS(tfrt_future_wait(join), TFRT_INVALID_ARGUMENT, "second");
  tfrt_future_release(join);

  ASSERT_OK(tfrt_executor_join(executor, NULL, 0, &join));
  ck_assert(tfrt_future_is_ready(join));
  tfrt_future_release(join);
}
END_TEST

START_TEST(a_wait_that_times_out_holds_no_memory) {
  pair p = make_pair(test_executor(_i));
  size_t held = tfrt_memory_in_use(test_memory());
  int64_t start = tfrt_now();
  ck_assert(!tfrt_future_wait_for(p.future, TFRT_NO_WAIT));
  ck_assert(!tfrt_future_wait_for(p.future, 0));
  ck_assert(!tfrt_future_wait_for(p.future, 1000000));
  ck_assert_int_ge(tfrt_now() - start, 1000000);
  ck_assert_uint_eq(tfrt_memory_in_use(test_memory()), held);
  tfrt_promise_set_value(p.promise, NULL, NULL);
  ck_assert(tfrt_future_wait_for(p.future, TFRT_NO_WAIT));
  tfrt_future_release(p.future);
}
END_TEST

START_TEST(a_promise_outlives_its_executor) {
  tfrt_executor *executor = test_executor_create(_i);
  pair p = make_pair(executor);
  tfrt_executor_destroy(executor);
  int digits = 0, name = 7;
  ck_assert(!tfrt_future_wait_for(p.future, 100000));
  ASSERT_OK(tfrt_future_on_ready(p.future, append_digit, &name));
  tfrt_future_release(p.future);
  tfrt_promise_set_value(p.promise, &digits, NULL);
  ck_assert_int_eq(digits, 7);
}
END_TEST

typedef struct {
  tfrt_future future;
  tfrt_waiter waiter;
  uintptr_t stack_position;
} chain_link;

static void complete_link(tfrt_waiter *waiter) {
  chain_link *link = TFRT_CONTAINER_OF(waiter, chain_link, waiter);
  link->stack_position = (uintptr_t)__builtin_frame_address(0);
  tfrt_future_complete(&link->future, NULL, NULL, NULL);
}

START_TEST(a_million_continuations_do_not_grow_the_stack) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  chain_link *links = calloc(LONG_CHAIN + 1, sizeof *links);
  for (size_t i = 0; i <= LONG_CHAIN; i++) {
    tfrt_future_init(&links[i].future, executor, NULL);
    links[i].waiter.run = complete_link;
    if (i > 0) tfrt_future_add_waiter(&links[i - 1].future, &links[i].waiter);
  }
  tfrt_future_complete(&links[0].future, NULL, NULL, NULL);
  ck_assert(tfrt_future_is_ready(&links[LONG_CHAIN].future));
  ck_assert_uint_eq(links[LONG_CHAIN].stack_position, links[1].stack_position);
  free(links);
}
END_TEST

/* Builds, cancels, completes and frees a chain of forwards, or of joins. */
static void *run_long_chain(void *argument) {
  tfrt_executor *executor = test_executor(NO_WORKERS);
  bool forwards = *(int *)argument;
  pair first = make_pair(executor);
  tfrt_future *last = first.future;
  for (size_t i = 0; i < LONG_CHAIN / 50; i++) {
    pair next;
    if (forwards ? tfrt_executor_promise(executor, &next.promise, &next.future)
                 : tfrt_executor_join(executor, &last, 1, &next.future)) {
      abort();
    }
    if (forwards) tfrt_promise_forward(next.promise, last);
    tfrt_future_release(last);
    last = next.future;
  }
  tfrt_future_cancel(last);
  ck_assert(tfrt_promise_is_cancelled(first.promise));
  tfrt_promise_set_error(first.promise, tfrt_invalid("at the start"));
  ASSERT_FAILS(tfrt_future_wait(last), TFRT_INVALID_ARGUMENT, "at the start");
  tfrt_future_release(last);
  return NULL;
}

START_TEST(long_chains_of_forwards_and_joins_fit_a_small_stack) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, (size_t)256 * 1024);
  pthread_t thread;
  ck_assert_int_eq(pthread_create(&thread, &small, run_long_chain, &_i), 0);
  pthread_join(thread, NULL);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, callbacks_run_in_order_and_a_late_one_at_once);
  tcase_add_test(tests, a_forwarded_value_lives_until_its_last_future_goes);
  tcase_add_test(tests, a_promise_forwarded_to_itself_fails);
  tcase_add_test(tests, a_cancellation_reaches_a_source_that_comes_later);
  tcase_add_test(tests, a_join_waits_for_all_and_fails_with_the_first_error_in_order);
  tcase_add_loop_test(tests, a_wait_that_times_out_holds_no_memory, 0, EXECUTOR_KINDS);
  tcase_add_loop_test(tests, a_promise_outlives_its_executor, 0, EXECUTOR_KINDS);
  tcase_add_test(tests, a_million_continuations_do_not_grow_the_stack);
  tcase_add_loop_test(tests, long_chains_of_forwards_and_joins_fit_a_small_stack, 0, 2);
}
