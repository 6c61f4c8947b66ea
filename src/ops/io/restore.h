/* What a load tells RestoreV2. */
#pragma once

#include "ops/node.h"

/* Until this is called, the files of the model's own checkpoint may be links to anywhere: bytes
 * that fail their checksum then fail the load. Later, requests could go on guessing them. It also
 * frees the checkpoint's index. No kernel of the model may be running. */
tfrt_status tfrt_end_restoring(tfrt_environment *environment);
