/* Writes the line that answers a request. */
#pragma once

#include "request.h"

/* Fails, having written nothing, if JSON cannot express an output. */
tfrt_status write_answer(FILE *out, const request *answered, bool typed);

void write_error(FILE *out, tfrt_status error);
