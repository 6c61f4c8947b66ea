/* Running the streams of a plan. */
#pragma once

#include "executor/frame.h"

/* Runs `stream`, and whatever that makes ready and keeps, until all of it has ended or waits.
 * Returns the call that ended here, if one did, for tfrt_call_end. */
tfrt_call *tfrt_stream_run(tfrt_stream *stream);

/* Tells a call's owner that it has ended, and drops its hold on the request. */
void tfrt_call_end(tfrt_call *call);
