/* Reading the CPU quota of a control group. */
#pragma once

#include <stddef.h>

/* The tightest quota, rounded up to whole CPUs, on the groups that the file `membership` lists and
 * on their ancestors, in the hierarchies mounted under `root`. SIZE_MAX if there is none. */
size_t tfrt_cgroup_cpus(const char *membership, const char *root);
