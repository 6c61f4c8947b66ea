/* The shapes on this project's executor. As in a blocking request, the caller is a guest. */
#include <stdlib.h>

#include "contender.h"
#include "executor/future.h"

typedef struct {
  tfrt_task task;
  tfrt_future future;
  tfrt_waiter waiter;
  size_t runs;
} node;

typedef struct fork_node {
  tfrt_task task;
  struct fork_node *parent;
  atomic_int unfinished;
  int depth;
  size_t leaves;
} fork_node;

static tfrt_memory *memory;
static tfrt_executor *executor;
static node nodes[NODES];
static fork_node forks[2 << FORK_DEPTH]; /* The children of i are 2i and 2i + 1. */
static _Alignas(TFRT_CACHE_LINE) tfrt_future done;
static _Alignas(TFRT_CACHE_LINE) atomic_size_t unfinished;

static void set_up(size_t threads) {
  tfrt_executor_options options = {.worker_count = threads - 1};
  if (tfrt_memory_create(NULL, &memory) || tfrt_executor_create(memory, &options, &executor))
    abort();
}

static void tear_down(void) {
  tfrt_executor_destroy(executor);
  tfrt_memory_release(memory);
}

static void finish(void) { tfrt_future_complete(&done, NULL, NULL, NULL); }

static void run_as_guest(void (*start)(void)) {
  tfrt_guest guest;
  tfrt_executor_enter(executor, &guest);
  tfrt_future_init(&done, executor, NULL);
  start();
  tfrt_future_await(&done, TFRT_NEVER);
  tfrt_executor_leave(executor, &guest);
}

static size_t run_nodes(void (*start)(void)) {
  run_as_guest(start);
  size_t runs = 0;
  for (size_t i = 0; i < NODES; i++) {
    runs += nodes[i].runs;
    nodes[i].runs = 0;
  }
  return runs;
}

static void submit(node *next, void (*run)(tfrt_task *task)) {
  next->task.run = run;
  tfrt_executor_submit(executor, &next->task);
}

static void run_link(tfrt_task *task) {
  node *link = TFRT_CONTAINER_OF(task, node, task);
  link->runs++;
  if (link == &nodes[NODES - 1]) {
    finish();
  } else {
    submit(link + 1, run_link);
  }
}

static void start_task_chain(void) { submit(nodes, run_link); }
static size_t task_chain(void) { return run_nodes(start_task_chain); }

static void continue_link(tfrt_waiter *waiter) {
  node *link = TFRT_CONTAINER_OF(waiter, node, waiter);
  link->runs++;
  tfrt_future_complete(link == &nodes[NODES - 1] ? &done : &link[1].future, NULL, NULL, NULL);
}

static void start_future_chain(void) {
  for (size_t i = 0; i < NODES; i++) {
    tfrt_future_init(&nodes[i].future, executor, NULL);
    nodes[i].waiter.run = continue_link;
    tfrt_future_add_waiter(&nodes[i].future, &nodes[i].waiter);
  }
  tfrt_future_complete(&nodes[0].future, NULL, NULL, NULL);
}

static size_t future_chain(void) { return run_nodes(start_future_chain); }

static void end_branch(node *branch) {
  branch->runs++;
  if (atomic_fetch_sub_explicit(&unfinished, 1, memory_order_acq_rel) == 1) finish();
}

static void run_branch(tfrt_task *task) { end_branch(TFRT_CONTAINER_OF(task, node, task)); }

static void start_task_fan(void) {
  atomic_store_explicit(&unfinished, NODES, memory_order_relaxed);
  for (size_t i = 0; i < NODES; i++) submit(&nodes[i], run_branch);
}

static size_t task_fan(void) { return run_nodes(start_task_fan); }

static void continue_branch(tfrt_waiter *waiter) {
  end_branch(TFRT_CONTAINER_OF(waiter, node, waiter));
}

static void start_future_fan(void) {
  atomic_store_explicit(&unfinished, NODES, memory_order_relaxed);
  tfrt_future_init(&nodes[0].future, executor, NULL);
  for (size_t i = 0; i < NODES; i++) {
    nodes[i].waiter.run = continue_branch;
    tfrt_future_add_waiter(&nodes[0].future, &nodes[i].waiter);
  }
  tfrt_future_complete(&nodes[0].future, NULL, NULL, NULL);
}

static size_t future_fan(void) { return run_nodes(start_future_fan); }

static fork_node *children_of(const fork_node *fork) { return &forks[2 * (fork - forks)]; }

/* Submits one half and goes down the other. Whoever ends a fork's second half does its join. */
static void run_fork(tfrt_task *task) {
  fork_node *fork = TFRT_CONTAINER_OF(task, fork_node, task);
  for (; fork->depth > 0; fork = children_of(fork)) {
    fork_node *children = children_of(fork);
    atomic_store_explicit(&fork->unfinished, 2, memory_order_relaxed);
    children[0] = (fork_node){.parent = fork, .depth = fork->depth - 1};
    children[1] = (fork_node){{run_fork}, fork, .depth = fork->depth - 1};
    tfrt_executor_submit(executor, &children[1].task);
  }
  fork->leaves = 1;
  while ((fork = fork->parent)) {
    if (atomic_fetch_sub_explicit(&fork->unfinished, 1, memory_order_acq_rel) != 1) return;
    fork->leaves = children_of(fork)[0].leaves + children_of(fork)[1].leaves;
  }
  finish();
}

static void start_fork_join(void) {
  forks[1] = (fork_node){.depth = FORK_DEPTH};
  run_fork(&forks[1].task);
}

static size_t fork_join(void) {
  run_as_guest(start_fork_join);
  return forks[1].leaves;
}

static void run_range(void *total, size_t begin, size_t end, size_t participant) {
  (void)participant;
  atomic_fetch_add_explicit((atomic_size_t *)total, run_items(begin, end), memory_order_relaxed);
}

static size_t loop(void) {
  atomic_size_t total = 0;
  tfrt_executor_parallel_for(executor, LOOP_ITEMS, 1, run_range, &total);
  return total;
}

static const contender contenders[] = {
    {CHAIN, "tasks", task_chain},
    {CHAIN, "continuations", future_chain},
    {FAN_OUT, "tasks", task_fan},
    {FAN_OUT, "continuations", future_fan},
    {FORK_JOIN, "tasks", fork_join},
    {LOOP, "parallel_for", loop},
    {0},
};

const team our_team = {set_up, tear_down, contenders};
