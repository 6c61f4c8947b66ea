/* The tfrt-fallback program: picks the command and runs it. */
#include <errno.h>
#include <string.h>

#include "command_line.h"

static int dispatch(char **words) {
  if (!words[0]) {
    print_overview(stderr);
    return EXIT_CANNOT_RUN;
  }
  if (strcmp(words[0], "--version") == 0) {
    printf("tfrt-fallback %s\n", tfrt_version());
    return EXIT_OK;
  }
  bool help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h") || !strcmp(words[0], "help");
  if (help && !*++words) {
    print_overview(stdout);
    return EXIT_OK;
  }

  const command *chosen;
  tfrt_status status = find_command(words[0], &chosen);
  if (status) return report(status, EXIT_CANNOT_RUN);
  settings given = {0};
  if (!help) status = settings_parse(chosen, words + 1, &given);
  int exit_status = EXIT_OK;
  if (status) {
    exit_status = report(status, EXIT_CANNOT_RUN);
  } else if (help || given.help) {
    print_command_help(chosen);
  } else {
    exit_status = chosen->run(&given);
  }
  settings_deinit(&given);
  return exit_status;
}

int main(int argc, char **argv) {
  int exit_status = dispatch(argv + (argc > 0));
  if (fflush(stdout) != 0 || ferror(stdout)) {
    fprintf(stderr, "tfrt-fallback: cannot write to standard output: %s\n", strerror(errno));
    return EXIT_CANNOT_RUN;
  }
  return exit_status;
}
