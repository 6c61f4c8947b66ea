"""Whether a runtime's threads are there. A child of `fork` has none of its parent's."""

import os

from ._errors import Code, Error

# Stands for this process, at less cost for a request than asking for its id.
_process = object()


def _note_fork() -> None:
    global _process
    _process = object()


os.register_at_fork(after_in_child=_note_fork)


class Workers:
    """The threads of one runtime, which may be none."""

    def __init__(self, *, exist: bool) -> None:
        self.exist = exist
        self._process = _process

    def require_alive(self) -> None:
        """Work that was handed to threads which are gone would never end."""
        if self.exist and self._process is not _process:
            raise Error(
                Code.FAILED_PRECONDITION,
                "the runtime's threads did not survive a fork; load the model in this process, "
                "or before the fork in a Runtime(threads=0)",
            )
