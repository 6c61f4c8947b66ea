/* Makes up a request that a signature accepts. */
#pragma once

#include "host.h"

/* Gives one line of JSON, for the caller to free. If no guess ran, it is the first guess, and the
 * status says why that failed. */
tfrt_status sample_request(const host *owner, const tfrt_signature *signature, char **out_text);
