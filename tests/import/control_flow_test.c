/* TF1's control flow: loops that TensorFlow wrote, and random graphs against plain evaluation. */
#include "base/text.h"
#include "support/graphs.h"

static tfrt_tensor *run_frames(tfrt_model *model, const char *fetch, int32_t n) {
  return CALL(CUT(model, FEEDS("n"), FETCHES(fetch)), INPUTS(I32(SCALAR, n)))[0];
}

START_TEST(loops_and_conditionals_nest) {
  tfrt_model *model = test_model(test_runtime(test_worker_setting(_i)), "frames.pb", NULL);
  ASSERT_TENSOR(run_frames(model, "collatz", 27), I32(SCALAR, 111));
  ASSERT_TENSOR(run_frames(model, "collatz", 1), I32(SCALAR, 0));
  ASSERT_TENSOR(run_frames(model, "triangle", 6), I32(SCALAR, 20));
  ASSERT_TENSOR(run_frames(model, "guarded", 10), I32(SCALAR, 1024));
  ASSERT_TENSOR(run_frames(model, "guarded", -3), I32(SCALAR, -1));
  ASSERT_TENSOR(run_frames(model, "last_square", 50), I32(SCALAR, 64));
  ASSERT_FAILS(TRY_CUT(model, FEEDS("n"), FETCHES("while/Merge")), TFRT_INVALID_ARGUMENT,
               "inside the loop");
}
END_TEST

#define X PLACEHOLDER("x", "DT_INT32") PLACEHOLDER("p", "DT_BOOL")

START_TEST(a_write_in_a_branch_happens_only_there) {
  tfrt_model *model = GRAPH(
      X,
      NODE("v", "VariableV2", "",
           NODE_ATTR("dtype", "type: DT_INT32") NODE_ATTR("shape", "shape {}")),
      NODE("set", "Assign", "'v', 'x'", T_INT32), NODE("s", "RefSwitch", "'set', 'p'", T_INT32),
      NODE("add", "AssignAdd", "'s:1', 'x'", T_INT32), NODE("done", "ControlTrigger", "'^add'", ""),
      NODE("y", "Identity", "'v', '^done'", T_INT32));
  const tfrt_signature *cut = CUT(model, FEEDS("x", "p"), FETCHES("y"));
  ASSERT_TENSOR(CALL(cut, INPUTS(I32(SCALAR, 3), BOOLS(SCALAR, true)))[0], I32(SCALAR, 6));
  ASSERT_TENSOR(CALL(cut, INPUTS(I32(SCALAR, 3), BOOLS(SCALAR, false)))[0], I32(SCALAR, 3));
  ASSERT_FAILS(TRY_CALL(cut, INPUTS(I32(SCALAR, 3), BOOLS(DIMS(1), false))), TFRT_INVALID_ARGUMENT,
               "[1]");
}
END_TEST

START_TEST(malformed_loops_are_refused) {
  tfrt_model *model =
      GRAPH(X, NODE("stray", "Exit", "'x'", T_INT32),
            NODE("in", "Enter", "'x'", T_INT32 NODE_ATTR("frame_name", "s: 'f'")),
            NODE("c", "Const", "", INT32_VALUE("1")), NODE("mixed", "AddV2", "'in', 'c'", T_INT32),
            NODE("early", "Exit", "'in'", T_INT32));
  ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES("stray")), TFRT_INVALID_ARGUMENT,
               "outside any loop");
  ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES("mixed")), TFRT_INVALID_ARGUMENT,
               "the frames 'f' and ''");
  ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES("early")), TFRT_UNIMPLEMENTED, "node 'early'");
}
END_TEST

/* Random graphs of int32 scalars. Each node is evaluated, as it is made, for every value of x. */

enum { X_VALUES = 12, NODE_COUNT = 24, MAX_TENSORS = 1 + 3 * NODE_COUNT, PREDICATES = 3 };

typedef struct {
  int32_t value;
  bool is_live;
  bool is_racy; /* It depends on which of two live inputs a Merge takes. */
} outcome;

typedef struct {
  char name[16];
  outcome outcomes[X_VALUES];
} tensor_record;

typedef struct {
  tfrt_text text;
  tensor_record tensors[MAX_TENSORS];
  int count;
} random_graph;

static const tensor_record *pick(const random_graph *graph) {
  return &graph->tensors[test_random_between(TFRT_MAX(graph->count - 8, 0), graph->count - 1)];
}

static outcome *add_tensor(random_graph *graph, int node, int output) {
  tensor_record *record = &graph->tensors[graph->count++];
  tfrt_snprintf(record->name, sizeof record->name, "n%d:%d", node, output);
  return record->outcomes;
}

static outcome both(outcome a, outcome b, int32_t value) {
  return (outcome){value, a.is_live && b.is_live, a.is_racy || b.is_racy};
}

/* On a bit of x, on x as an index, or on a value that may itself be dead. */
static void add_switch(random_graph *graph, int node) {
  const tensor_record *data = pick(graph), *other = pick(graph);
  int kind = (int)test_random_between(0, PREDICATES + 1), outputs = kind == PREDICATES ? 3 : 2;
  tfrt_text *text = &graph->text;
  if (kind < PREDICATES) {
    tfrt_text_format(text, NODE("n%d", "Switch", "'%s', 'p%d'", T_INT32), node, data->name, kind);
  } else if (kind == PREDICATES) {
    tfrt_text_format(text,
                     NODE("n%d", "_SwitchN", "'%s', 'x'", T_INT32 NODE_ATTR("num_outs", "i: 3")),
                     node, data->name);
  } else {
    tfrt_text_format(text,
                     NODE("c%d", "Greater", "'%s', 'five'", T_INT32)
                         NODE("n%d", "Switch", "'%s', 'c%d'", T_INT32),
                     node, other->name, node, data->name, node);
  }
  for (int output = 0; output < outputs; output++) {
    outcome *outcomes = add_tensor(graph, node, output);
    for (int x = 0; x < X_VALUES; x++) {
      outcome chooser = kind > PREDICATES ? other->outcomes[x] : (outcome){x, true};
      int taken = kind < PREDICATES    ? x >> kind & 1
                  : kind == PREDICATES ? TFRT_MIN(x, 2)
                                       : chooser.value > 5;
      outcomes[x] = both(data->outcomes[x], chooser, data->outcomes[x].value);
      outcomes[x].is_live &= taken == output;
    }
  }
}

static void add_merge(random_graph *graph, int node) {
  const tensor_record *inputs[] = {pick(graph), pick(graph), pick(graph)};
  int count = (int)test_random_between(2, 3);
  tfrt_text_format(&graph->text, "node { name: 'n%d' op: 'Merge' " T_INT32 NODE_ATTR("N", "i: %d"),
                   node, count);
  for (int i = 0; i < count; i++) tfrt_text_format(&graph->text, "input: '%s' ", inputs[i]->name);
  tfrt_text_add(&graph->text, "}\n");
  outcome *values = add_tensor(graph, node, 0), *indices = add_tensor(graph, node, 1);
  for (int x = 0; x < X_VALUES; x++) {
    outcome merged = {0};
    for (int i = 0; i < count; i++) {
      outcome input = inputs[i]->outcomes[x];
      merged.is_racy |= input.is_racy || (input.is_live && merged.is_live);
      if (input.is_live)
        merged = (outcome){input.value, true, merged.is_racy}, indices[x].value = i;
    }
    values[x] = merged;
    indices[x] = both(merged, merged, indices[x].value);
  }
}

/* The second input counts by its value, or else only by a control edge. */
static void add_plain(random_graph *graph, int node) {
  const tensor_record *a = pick(graph), *b = pick(graph);
  bool is_sum = test_random() % 2;
  tfrt_text_format(&graph->text, NODE("i%d", "Identity", "'%s'", T_INT32), node, b->name);
  tfrt_text_format(&graph->text, NODE("n%d", "%s", "'%s', '%si%d'", T_INT32), node,
                   is_sum ? "AddV2" : "Neg", a->name, is_sum ? "" : "^", node);
  outcome *outcomes = add_tensor(graph, node, 0);
  for (int x = 0; x < X_VALUES; x++) {
    outcome first = a->outcomes[x], second = b->outcomes[x];
    outcomes[x] = both(first, second, is_sum ? first.value + second.value : -first.value);
  }
}

static void make_graph(random_graph *graph) {
  tfrt_text_add(&graph->text, PLACEHOLDER("x", "DT_INT32"));
  tfrt_text_add(&graph->text, NODE("five", "Const", "", INT32_VALUE("5")));
  tfrt_text_add(&graph->text, NODE("n0", "Identity", "'x'", T_INT32));
  for (int i = 0; i < PREDICATES; i++)
    tfrt_text_format(&graph->text, PLACEHOLDER("p%d", "DT_BOOL"), i);
  outcome *outcomes = add_tensor(graph, 0, 0);
  for (int x = 0; x < X_VALUES; x++) outcomes[x] = (outcome){x, true};
  void (*const kinds[])(random_graph *, int) = {add_switch, add_merge, add_plain};
  for (int node = 1; node <= NODE_COUNT; node++)
    kinds[node == 1 ? 0 : test_random() % 3](graph, node);
}

START_TEST(random_switches_and_merges_match_plain_evaluation) {
  int live = 0, dead = 0;
  for (int trial = 0; trial < 25; trial++) {
    random_graph graph = {tfrt_text_make(test_memory())};
    make_graph(&graph);
    tfrt_model *model = GRAPH(tfrt_text_string(&graph.text));
    tfrt_text_deinit(&graph.text);
    for (int i = (int)test_random_between(0, 3); i < graph.count; i += 4) {
      const tfrt_signature *cut =
          CUT(model, FEEDS("x", "p0", "p1", "p2"), FETCHES(graph.tensors[i].name));
      for (int x = 0; x < X_VALUES; x++) {
        outcome expected = graph.tensors[i].outcomes[x];
        if (expected.is_racy) continue;
        test_call call = {cut, INPUTS(I32(SCALAR, x), BOOLS(SCALAR, x & 1), BOOLS(SCALAR, x & 2),
                                      BOOLS(SCALAR, x & 4))};
        if (expected.is_live) {
          ASSERT_TENSOR(test_run_call(&call, __FILE__, __LINE__)[0], I32(SCALAR, expected.value));
        } else {
          ASSERT_FAILS(test_try_call(&call, NULL), TFRT_INVALID_ARGUMENT, "is dead");
        }
        (*(expected.is_live ? &live : &dead))++;
      }
    }
  }
  ck_assert(live > 200 && dead > 200);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, loops_and_conditionals_nest, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, a_write_in_a_branch_happens_only_there);
  tcase_add_test(tests, malformed_loops_are_refused);
  tcase_add_test(tests, random_switches_and_merges_match_plain_evaluation);
}
