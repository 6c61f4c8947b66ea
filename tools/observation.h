/* The flags --trace, --profile and --metrics. */
#pragma once

#include "host.h"

/* Starts a trace, if one is needed. */
tfrt_status observation_start(const host *owner);

/* Writes what the flags ask for. */
tfrt_status observation_finish(const host *owner);
