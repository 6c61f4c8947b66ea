/* The commands and their flags. To add one, add a line to a table in command_line.c. */
#pragma once

#include <stdio.h>

#include "tool.h"

typedef struct {
  const char **items;
  size_t count;
} text_list;

/* What the command line said, with defaults for the rest. */
typedef struct {
  const char *model;
  bool help;

  const char *tags;
  const char *fallback;
  bool prefer_fallback;
  text_list op_libraries;
  const char *instruction_set;
  int64_t threads; /* -1 for one for each CPU. */
  bool no_fusion;
  bool keep_whole_graph;
  bool allow_any_file;
  text_list plugins;
  text_list batch_overrides;
  bool inline_batch_functions;

  /* 0 for the library's default. */
  int64_t memory_limit, max_tensor_bytes, max_call_depth, max_regex_steps, max_rank, max_nesting;

  const char *requests;
  const char *signature;
  text_list inputs;
  text_list fetches;
  double timeout;
  bool batch_requests, batch_counters;
  int64_t batch_rows;
  double batch_wait;

  const char *passes, *emit;
  bool split_input_file;

  const char *trace, *metrics;
  bool profile, dot;

  bool typed;
  int64_t concurrency;

  int64_t clients;
  double seconds;
  bool json;
} settings;

typedef struct {
  const char *name;
  const char *operand; /* "MODEL", or NULL if it takes none. */
  unsigned flag_groups;
  int (*run)(const settings *given); /* Returns the exit status. */
  const char *summary;
  const char *details;
} command;

int run_command(const settings *given);
int bench_command(const settings *given);
int opt_command(const settings *given);
int show_command(const settings *given);
int ops_command(const settings *given);

tfrt_status find_command(const char *name, const command **out_command);

/* Reads the NULL-terminated words after the command's name. Deinitialise even after a failure. */
tfrt_status settings_parse(const command *chosen, char **words, settings *out_settings);
void settings_deinit(settings *given);

void print_overview(FILE *out);
void print_command_help(const command *chosen);
