"""A model's functions, and the requests to them."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import Array, from_value, to_value
from ._errors import Code, Error
from ._workers import Workers

if TYPE_CHECKING:
    from ._native import PortFacts, SignatureFacts, Value

_NO_WAIT = -1
_LONGEST_TIMEOUT = 1e9  # Seconds. In nanoseconds, it still fits 64 bits.
_mailboxes: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, object]
_mailboxes = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Port:
    """An input or an output, as the model declares it. None stands for what is unknown."""

    dtype: str | None
    shape: tuple[int | None, ...] | None
    has_default: bool = False


def _ports(facts: list[PortFacts]) -> list[tuple[str, Port]]:
    ports = []
    for index, (name, dtype, dims, has_default) in enumerate(facts):
        shape = None if dims is None else tuple(None if size < 0 else size for size in dims)
        ports.append((name or str(index), Port(dtype, shape, bool(has_default))))
    return ports


def _nanoseconds(timeout: float | None) -> int:
    if timeout is None:
        return 0
    return max(int(min(timeout, _LONGEST_TIMEOUT) * 1e9), 0) or _NO_WAIT


def _deliver(mailbox: object) -> None:
    for ended in _native.collect(mailbox):
        ended.set()


def _mailbox() -> object:
    loop = asyncio.get_running_loop()
    if loop not in _mailboxes:
        mailbox, descriptor = _native.create_mailbox()
        loop.add_reader(descriptor, _deliver, mailbox)
        _mailboxes[loop] = mailbox
    return _mailboxes[loop]


class Signature:
    """A function of a model. Any number of threads and tasks may call it at once.

    A port with no name goes by its position: "0", "1" and so on.
    """

    def __init__(self, facts: SignatureFacts, workers: Workers) -> None:
        self._handle, name, inputs, outputs = facts
        self._workers = workers
        self._inputs = _ports(inputs)
        self._output_names = [name for name, _ in _ports(outputs)]
        self.name = name or ""
        self.inputs: Mapping[str, Port] = dict(self._inputs)
        self.outputs: Mapping[str, Port] = dict(_ports(outputs))

    def __repr__(self) -> str:
        return f"<Signature {self.name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

    def __call__(self, /, *by_position: Any, **by_name: Any) -> dict[str, Array]:
        """Runs a request. Inputs by position come in the order of `inputs`."""
        if by_position:
            if len(by_position) > len(self._inputs):
                raise self._refusal(f"{len(by_position)} inputs are too many")
            for name, given in zip(self.inputs, by_position, strict=False):
                if name in by_name:
                    raise self._refusal(f"input '{name}' is given twice")
                by_name[name] = given
        return self._answer(_native.run(self._handle, self._values(by_name), 0))

    def run(self, inputs: Mapping[str, Any], *, timeout: float | None = None) -> dict[str, Array]:
        """Runs a request on this thread, without the GIL. `timeout` is in seconds."""
        return self._answer(_native.run(self._handle, self._values(inputs), _nanoseconds(timeout)))

    async def run_async(
        self, inputs: Mapping[str, Any], *, timeout: float | None = None
    ) -> dict[str, Array]:
        """Runs a request on the runtime's workers. Cancelling the task cancels the request.

        The arrays in `inputs` must not change until this returns or raises.
        """
        if not self._workers.exist:
            raise Error(Code.FAILED_PRECONDITION, "run_async needs a runtime with threads")
        ended = asyncio.Event()
        values = self._values(inputs)
        request = _native.start(self._handle, values, _nanoseconds(timeout), _mailbox(), ended)
        try:
            await ended.wait()
        except asyncio.CancelledError:
            _native.cancel(request)
            await ended.wait()
            raise
        return self._answer(_native.result(request))

    def _refusal(self, fault: str) -> Error:
        takes = ", ".join(f"'{name}'" for name in self.inputs) or "no inputs"
        return Error(Code.INVALID_ARGUMENT, f"{fault}; the signature takes {takes}")

    def _values(self, inputs: Mapping[str, Any]) -> list[Value | None]:
        self._workers.require_alive()
        for name in inputs:
            if name not in self.inputs:
                raise self._refusal(f"there is no input {name!r}")
        values: list[Value | None] = []
        for name, port in self._inputs:
            if name in inputs:
                try:
                    values.append(to_value(inputs[name], port.dtype))
                except (TypeError, ValueError) as error:
                    raise Error(Code.INVALID_ARGUMENT, f"input '{name}': {error}") from None
            elif port.has_default:
                values.append(None)
            else:
                raise self._refusal(f"input '{name}' is missing")
        return values

    def _answer(self, values: list[Value]) -> dict[str, Array]:
        return {name: from_value(values[i]) for i, name in enumerate(self._output_names)}
