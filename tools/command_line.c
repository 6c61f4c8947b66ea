/* The tables of commands and flags, and the parser and the help that they drive. */
#include "command_line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A command takes the flags of some of these groups. */
enum {
  LOADING = 1 << 0,
  REQUESTS = 1 << 1,
  RUN = 1 << 2,
  BENCH = 1 << 3,
  OPT = 1 << 4,
  SHOW = 1 << 5,
};

static const command commands[] = {
    {"run", "MODEL", LOADING | REQUESTS | RUN, run_command, "Answer JSON requests",
     "Requests are TensorFlow Serving's predict bodies, such as {\"inputs\": {\"x\": [[1, 2]]}}.\n"
     "Each gets one line of JSON, in order. Without --requests, --input or --fetch they are read\n"
     "from standard input."},
    {"bench", "MODEL", LOADING | REQUESTS | BENCH, bench_command, "Measure throughput and latency",
     "Each client is a thread that sends the requests in turn, one at a time, after a warm-up."},
    {"show", "MODEL", LOADING | SHOW, show_command, "Describe a model, with a request to try",
     "Lists the signatures and the ops. Each sample request is run before it is printed."},
    {"opt", "MODEL", LOADING | OPT, opt_command, "Print a model as MLIR, as it is or compiled",
     "With neither --passes nor --emit it only parses and prints, and needs no kernels."},
    {"ops", NULL, 0, ops_command, "List the native kernels and their dtypes",
     "\"any\" stands for the dtypes that the op itself allows."},
};

typedef enum { SWITCH, TEXT, LIST, INTEGER, SECONDS } flag_kind;

typedef struct {
  const char *name;
  const char *value_name;
  unsigned groups;
  flag_kind kind;
  size_t offset;
  const char *help;
  int64_t least, most; /* Of an INTEGER. */
} flag;

/* Each level may take 1 kB of the main thread's stack, which usually has 8 MB. */
enum { DEEPEST_NESTING = 4096 };

#define FIELD(name) offsetof(settings, name)

static const flag flags[] = {
    {"--requests", "FILE", REQUESTS, TEXT, FIELD(requests), "JSON requests; - is standard input"},
    {"--input", "NAME=VALUE", REQUESTS, LIST, FIELD(inputs),
     "An input of a single request: JSON or a .npy file (repeatable)"},
    {"--fetch", "TENSOR", REQUESTS, LIST, FIELD(fetches),
     "A graph's tensor for that request to compute (repeatable)"},
    {"--signature", "NAME", REQUESTS | SHOW, TEXT, FIELD(signature),
     "The one to show, or for requests that name none (default: serving_default)"},
    {"--timeout", "SECONDS", REQUESTS, SECONDS, FIELD(timeout), "Fail a request that takes longer"},
    {"--batch-requests", NULL, REQUESTS, SWITCH, FIELD(batch_requests),
     "Join concurrent requests to a signature into batches"},
    {"--batch-rows", "N", REQUESTS, INTEGER, FIELD(batch_rows),
     "Likewise, with at most so many rows (default: 64)", 1, INT32_MAX},
    {"--batch-wait", "SECONDS", REQUESTS, SECONDS, FIELD(batch_wait),
     "Likewise, waiting so long for a batch to fill (default: not at all)"},
    {"--batch-counters", NULL, REQUESTS, SWITCH, FIELD(batch_counters),
     "At the end, report on every batch queue to standard error"},
    {"--trace", "FILE", REQUESTS, TEXT, FIELD(trace), "Write a trace for Perfetto"},
    {"--metrics", "FILE", REQUESTS, TEXT, FIELD(metrics),
     "At the end, write the counters as Prometheus text"},
    {"--profile", NULL, BENCH, SWITCH, FIELD(profile), "Print the time by op"},
    {"--dot", NULL, SHOW, SWITCH, FIELD(dot), "Draw a signature's plan for Graphviz instead"},
    {"--typed", NULL, RUN, SWITCH, FIELD(typed), "Write tensors with their dtype and shape"},
    {"--concurrency", "N", RUN, INTEGER, FIELD(concurrency),
     "Requests to keep in flight (default: 1)", 1, 1000000},
    {"--clients", "N", BENCH, INTEGER, FIELD(clients), "Calling threads (default: 1)", 1, 4096},
    {"--seconds", "SECONDS", BENCH, SECONDS, FIELD(seconds), "How long to measure (default: 3)"},
    {"--json", NULL, BENCH, SWITCH, FIELD(json), "Print the figures as one JSON object"},
    {"--passes", "A,B", OPT, TEXT, FIELD(passes), "Run these passes, in this order"},
    {"--emit", "tf|tfrt|mlrt", OPT, TEXT, FIELD(emit), "Then compile, and print in that dialect"},
    {"--split-input-file", NULL, OPT, SWITCH, FIELD(split_input_file),
     "Treat the parts between '// -----' lines apart"},
    {"--threads", "N", LOADING, INTEGER, FIELD(threads),
     "Workers; 0 starts no thread (default: one for each CPU)", 0, 1024},
    {"--tags", "A,B", LOADING, TEXT, FIELD(tags), "The SavedModel's graph (default: serve)"},
    {"--fallback", "auto|off|PATH", LOADING, TEXT, FIELD(fallback),
     "libtensorflow, for ops with no native kernel (default: auto)"},
    {"--op-library", "FILE", LOADING, LIST, FIELD(op_libraries),
     "Custom TensorFlow ops, for the fallback (repeatable)"},
    {"--prefer-fallback", NULL, LOADING, SWITCH, FIELD(prefer_fallback),
     "Run every stateless op in libtensorflow, to compare answers"},
    {"--plugin", "FILE", LOADING, LIST, FIELD(plugins),
     "A shared library with kernels (repeatable)"},
    {"--instruction-set", "NAME", LOADING, TEXT, FIELD(instruction_set),
     "portable, avx2 or avx512 (default: the CPU's best)"},
    {"--no-fusion", NULL, LOADING, SWITCH, FIELD(no_fusion), "Run each op by itself"},
    {"--keep-whole-graph", NULL, LOADING, SWITCH, FIELD(keep_whole_graph),
     "Let requests feed and fetch any node of a SavedModel"},
    {"--allow-any-file", NULL, LOADING, SWITCH, FIELD(allow_any_file),
     "Let the model use files outside its folder"},
    {"--batch-override", "NAME=VALUE", LOADING, LIST, FIELD(batch_overrides),
     "Replace an attribute of every BatchFunction (repeatable)"},
    {"--inline-batch-functions", NULL, LOADING, SWITCH, FIELD(inline_batch_functions),
     "Call batch functions at once, without their queues"},
    {"--memory-limit", "BYTES", LOADING, INTEGER, FIELD(memory_limit),
     "The most memory that the model and its requests may hold", 1, INT64_MAX},
    {"--max-tensor-bytes", "BYTES", LOADING, INTEGER, FIELD(max_tensor_bytes), "The largest tensor",
     1, INT64_MAX},
    {"--max-rank", "N", LOADING, INTEGER, FIELD(max_rank), "The most dimensions of a tensor", 1,
     UINT32_MAX},
    {"--max-call-depth", "N", LOADING, INTEGER, FIELD(max_call_depth),
     "The most calls, branches and loops within each other", 1, UINT32_MAX},
    {"--max-regex-steps", "N", LOADING, INTEGER, FIELD(max_regex_steps),
     "The most work for a regular expression in one string", 1, UINT32_MAX},
    {"--max-nesting", "N", LOADING, INTEGER, FIELD(max_nesting),
     "The most levels within each other in the model's file", 1, DEEPEST_NESTING},
    {"--help", NULL, ~0U, SWITCH, FIELD(help), "Print this text"},
};

static const settings defaults = {
    .fallback = "auto", .threads = -1, .concurrency = 1, .clients = 1, .seconds = 3};

tfrt_status find_command(const char *name, const command **out_command) {
  for (size_t i = 0; i < COUNT_OF(commands); i++) {
    *out_command = &commands[i];
    if (strcmp(commands[i].name, name) == 0) return NULL;
  }
  *out_command = NULL;
  return INVALID("unknown command '%s'; 'tfrt-fallback --help' lists the commands", name);
}

static const flag *find_flag(const command *chosen, const char *name, size_t size) {
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    const flag *f = &flags[i];
    if (strlen(f->name) != size || memcmp(f->name, name, size) != 0) continue;
    if (f->groups == ~0U || f->groups & chosen->flag_groups) return f;
  }
  return NULL;
}

static tfrt_status set_flag(const flag *f, const char *value, settings *given) {
  void *field = (char *)given + f->offset;
  char *end;
  switch (f->kind) {
    case SWITCH: *(bool *)field = true; break;
    case TEXT: *(const char **)field = value; break;
    case LIST: {
      text_list *list = field;
      list->items = checked(reallocarray(list->items, list->count + 1, sizeof *list->items));
      list->items[list->count++] = value;
      break;
    }
    case INTEGER: {
      int64_t number = strtoll(value, &end, 10);
      if (end == value || *end || number < f->least || number > f->most) {
        return INVALID("%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", f->name,
                       f->least, f->most, value);
      }
      *(int64_t *)field = number;
      break;
    }
    case SECONDS: {
      double seconds = strtod(value, &end);
      if (*end || !(seconds >= 1e-9 && seconds <= 1e9)) {
        return INVALID("%s takes a positive number of seconds, such as 0.5, not '%s'", f->name,
                       value);
      }
      *(double *)field = seconds;
      break;
    }
  }
  return NULL;
}

/* Reads "--name", "--name=value" or "--name value", leaving `*words` at the last word used. */
static tfrt_status parse_flag(const command *chosen, char ***words, settings *given) {
  const char *word = strcmp(**words, "-h") == 0 ? "--help" : **words;
  size_t size = strcspn(word, "=");
  const flag *f = find_flag(chosen, word, size);
  if (!f) {
    return INVALID("%s has no flag '%.*s'; 'tfrt-fallback %s --help' lists its flags", chosen->name,
                   (int)size, word, chosen->name);
  }
  if (f->kind == SWITCH) {
    return word[size] ? INVALID("%s takes no value", f->name) : set_flag(f, "", given);
  }
  const char *value = word[size] ? word + size + 1 : *++*words;
  bool is_next_flag = value && !word[size] && find_flag(chosen, value, strcspn(value, "="));
  if (!value || is_next_flag) return INVALID("%s needs a value: %s", f->name, f->value_name);
  return set_flag(f, value, given);
}

tfrt_status settings_parse(const command *chosen, char **words, settings *out_settings) {
  *out_settings = defaults;
  bool flags_ended = false;
  for (; *words; words++) {
    const char *word = *words;
    if (!flags_ended && strcmp(word, "--") == 0) {
      flags_ended = true;
    } else if (!flags_ended && word[0] == '-' && word[1]) {
      TRY(parse_flag(chosen, &words, out_settings));
    } else if (chosen->operand && !out_settings->model) {
      out_settings->model = word;
    } else {
      return INVALID("unexpected argument '%s'; see 'tfrt-fallback %s --help'", word, chosen->name);
    }
  }
  if (chosen->operand && !out_settings->model && !out_settings->help) {
    return INVALID("%s needs a %s; see 'tfrt-fallback %s --help'", chosen->name, chosen->operand,
                   chosen->name);
  }
  return NULL;
}

void settings_deinit(settings *given) {
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    if (flags[i].kind == LIST) free(((text_list *)((char *)given + flags[i].offset))->items);
  }
}

void print_overview(FILE *out) {
  fputs("Usage: tfrt-fallback COMMAND [MODEL] [FLAGS]\n\nRuns TensorFlow programs.\n\n", out);
  for (size_t i = 0; i < COUNT_OF(commands); i++) {
    fprintf(out, "  %-7s %s\n", commands[i].name, commands[i].summary);
  }
  fputs(
      "\nMODEL is a SavedModel folder, a GraphDef file or an MLIR text file.\n"
      "'tfrt-fallback COMMAND --help' lists a command's flags; --version prints the version.\n\n"
      "The exit status is 0 on success, 1 if a request failed, and 2 if the model did not load\n"
      "or the call was wrong.\n",
      out);
}

void print_command_help(const command *chosen) {
  printf("Usage: tfrt-fallback %s%s%s [FLAGS]\n\n%s.\n%s\n\n", chosen->name,
         chosen->operand ? " " : "", chosen->operand ? chosen->operand : "", chosen->summary,
         chosen->details);
  for (size_t i = 0; i < COUNT_OF(flags); i++) {
    const flag *f = &flags[i];
    if (find_flag(chosen, f->name, strlen(f->name)) != f) continue;
    printf("  %s %-*s %s\n", f->name, 25 - (int)strlen(f->name), f->value_name ? f->value_name : "",
           f->help);
  }
}
