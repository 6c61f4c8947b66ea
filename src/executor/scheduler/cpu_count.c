/* How many CPUs this process may use. */
#include "executor/scheduler/cpu_count.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "executor/executor.h"

enum { MAX_CPUS = 8192 };

/* Files of the kernel tell no size, and come whole in one read. Empty on failure. */
static void read_text(const char *path, char *text, size_t capacity) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, capacity - 1);
  text[size > 0 ? size : 0] = '\0';
  if (descriptor >= 0) close(descriptor);
}

/* The first two numbers of a file; 0 for what is missing, or is "max". */
static void read_numbers(const char *folder, const char *name, long long *out_numbers) {
  char path[PATH_MAX], text[64] = "", *rest;
  if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path) {
    read_text(path, text, sizeof text);
  }
  out_numbers[0] = strtoll(text, &rest, 10);
  out_numbers[1] = strtoll(rest, NULL, 10);
}

static size_t quota_of(const char *folder) {
  long long quota[2], period[2];
  read_numbers(folder, "cpu.max", quota);
  period[0] = quota[1];
  if (quota[0] <= 0) { /* Version 1 has a file for each number. */
    read_numbers(folder, "cpu.cfs_quota_us", quota);
    read_numbers(folder, "cpu.cfs_period_us", period);
  }
  return quota[0] > 0 && period[0] > 0 ? (size_t)((quota[0] - 1) / period[0] + 1) : SIZE_MAX;
}

/* Climbing also finds a container's own group, which is mounted as the root whatever its name. */
static size_t quota_up_from(const char *root, const char *hierarchy, const char *group) {
  char folder[PATH_MAX];
  if (snprintf(folder, sizeof folder, "%s%s%s", root, hierarchy, group) >= (int)sizeof folder) {
    return SIZE_MAX;
  }
  char *below_mount = folder + strlen(root) + strlen(hierarchy);
  size_t cpus = SIZE_MAX;
  for (char *end = folder + strlen(folder); end; end = strrchr(below_mount, '/')) {
    *end = '\0';
    size_t quota = quota_of(folder);
    cpus = TFRT_MIN(cpus, quota);
  }
  return cpus;
}

static bool lists_cpu(char *controllers) {
  while (controllers) {
    if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

size_t tfrt_cgroup_cpus(const char *membership, const char *root) {
  char text[8192];
  read_text(membership, text, sizeof text);
  size_t cpus = SIZE_MAX;
  for (char *rest = text; rest;) {
    char *line = strsep(&rest, "\n"); /* NUMBER:CONTROLLERS:GROUP; version 2 has no controllers. */
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (!line) continue;
    bool is_unified = !*controllers;
    if (!is_unified && !lists_cpu(controllers)) continue;
    size_t quota = quota_up_from(root, is_unified ? "" : "/cpu", line);
    cpus = TFRT_MIN(cpus, quota);
  }
  return cpus;
}

size_t tfrt_available_cpus(void) {
  cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
  long allowed = sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask)
                                                              : sysconf(_SC_NPROCESSORS_ONLN);
  size_t quota = tfrt_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
  return allowed < 1 ? 1 : TFRT_MIN((size_t)allowed, quota);
}
