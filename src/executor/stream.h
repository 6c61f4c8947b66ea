/* Running the streams of a plan. */
#pragma once

#include "executor/frame.h"

/* Runs `stream`, and whatever that makes ready and keeps, until all of it has ended or waits.
 * Returns the call that ended here, if one did, for tfrt_call_end. In a task of the executor's, a
 * long loop goes back in the queue now and then. */
tfrt_call *tfrt_stream_run(tfrt_stream *stream, bool is_task);

/* Tells a call's owner that it has ended, and drops its hold on the request. */
void tfrt_call_end(tfrt_call *call);
