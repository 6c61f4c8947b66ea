// The shapes on oneTBB, in each of the forms that it offers. Graphs are built once, ahead.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>
#include <deque>
#include <memory>
#include <utility>

#include "contender.h"

namespace {

using tbb::flow::continue_msg;

struct alignas(64) Counter {
  size_t runs;
} counters[NODES];

size_t take_runs() {
  size_t runs = 0;
  for (Counter &counter : counters) runs += std::exchange(counter.runs, 0);
  return runs;
}

template <typename Policy>
class Graph {
 public:
  explicit Graph(shape kind) {
    for (size_t i = 0; i < NODES; i++) {
      // A body that may throw is never lightweight.
      nodes_.emplace_back(graph_, [i](continue_msg) noexcept { counters[i].runs++; });
      if (kind == CHAIN && i > 0) {
        tbb::flow::make_edge(nodes_[i - 1], nodes_[i]);
      } else {
        tbb::flow::make_edge(start_, nodes_[i]);
      }
    }
  }

  size_t run() {
    start_.try_put({});
    graph_.wait_for_all();
    return take_runs();
  }

 private:
  tbb::flow::graph graph_;
  tbb::flow::broadcast_node<continue_msg> start_{graph_};
  std::deque<tbb::flow::continue_node<continue_msg, Policy>> nodes_;
};

struct State {
  explicit State(size_t threads) : limit(tbb::global_control::max_allowed_parallelism, threads) {}
  tbb::global_control limit;
  Graph<tbb::flow::queueing> chain{CHAIN}, fan{FAN_OUT};
  Graph<tbb::flow::lightweight> light_chain{CHAIN}, light_fan{FAN_OUT};
  tbb::task_group group;
  tbb::affinity_partitioner affinity;
};

std::unique_ptr<State> state;

void start_link(size_t i) {
  state->group.run([i] {
    counters[i].runs++;
    if (i + 1 < NODES) start_link(i + 1);
  });
}

size_t task_chain() {
  start_link(0);
  state->group.wait();
  return take_runs();
}

size_t task_fan() {
  for (size_t i = 0; i < NODES; i++) state->group.run([i] { counters[i].runs++; });
  state->group.wait();
  return take_runs();
}

size_t fork_in_group(int depth) {
  if (depth == 0) return 1;
  size_t left = 0;
  tbb::task_group group;
  group.run([&] { left = fork_in_group(depth - 1); });
  size_t right = fork_in_group(depth - 1);
  group.wait();
  return left + right;
}

size_t fork_by_invoke(int depth) {
  if (depth == 0) return 1;
  size_t left = 0, right = 0;
  tbb::parallel_invoke([&] { left = fork_by_invoke(depth - 1); },
                       [&] { right = fork_by_invoke(depth - 1); });
  return left + right;
}

template <typename Partitioner>
size_t loop(Partitioner &&partitioner) {
  std::atomic<size_t> total{0};
  tbb::parallel_for(
      tbb::blocked_range<size_t>(0, LOOP_ITEMS),
      [&](const auto &range) {
        total.fetch_add(run_items(range.begin(), range.end()), std::memory_order_relaxed);
      },
      partitioner);
  return total;
}

const contender contenders[] = {
    {CHAIN, "task_group", task_chain},
    {CHAIN, "flow graph", [] { return state->chain.run(); }},
    {CHAIN, "lightweight flow graph", [] { return state->light_chain.run(); }},
    {FAN_OUT, "task_group", task_fan},
    {FAN_OUT, "flow graph", [] { return state->fan.run(); }},
    {FAN_OUT, "lightweight flow graph", [] { return state->light_fan.run(); }},
    {FORK_JOIN, "task_group", [] { return fork_in_group(FORK_DEPTH); }},
    {FORK_JOIN, "parallel_invoke", [] { return fork_by_invoke(FORK_DEPTH); }},
    {LOOP, "auto_partitioner", [] { return loop(tbb::auto_partitioner()); }},
    {LOOP, "affinity_partitioner", [] { return loop(state->affinity); }},
    {LOOP, "static_partitioner", [] { return loop(tbb::static_partitioner()); }},
    {},
};

}  // namespace

const team onetbb_team = {[](size_t threads) { state = std::make_unique<State>(threads); },
                          [] { state.reset(); }, contenders};
