/* The flags --trace, --profile and --metrics. */
#pragma once

#include "host.h"

/* Fails if a file could not be written, so that no long run is made in vain. Changes none. */
tfrt_status observation_check_files(const settings *given);

/* Starts a trace, if one is needed. */
tfrt_status observation_start(const host *owner);

/* Writes what the flags ask for. */
tfrt_status observation_finish(const host *owner);
