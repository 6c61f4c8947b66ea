"""Runtimes, and the models that they load."""

import functools
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._arrays import Array
from ._errors import Code, Error
from ._signature import Signature
from ._workers import Workers

_NO_WORKERS = -1


def _limit(name: str, value: int | None, most: int = 2**32 - 1) -> int:
    """Return the value for the C API, where 0 is the default."""
    if value is not None and not 0 < value <= most:
        raise Error(Code.INVALID_ARGUMENT, f"{name} is {value}, but must be from 1 to {most}")
    return value or 0


class Runtime:
    """Threads and memory, for any number of models.

    `threads` is one for each CPU by default; 0 starts none. `fallback` is where ops with no native
    kernel run: "auto", "off" or the path of libtensorflow. The limits are those of the C API's
    `tfrt_runtime_options`; `memory_limit` is in bytes.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        fallback: str = "auto",
        memory_limit: int | None = None,
        max_tensor_bytes: int | None = None,
        max_call_depth: int | None = None,
        max_regex_steps: int | None = None,
        max_rank: int | None = None,
        max_nesting: int | None = None,
    ) -> None:
        if threads is not None and threads < 0:
            raise Error(Code.INVALID_ARGUMENT, f"threads is {threads}, but must be at least 0")
        self._handle = _native.create_runtime(
            _NO_WORKERS if threads == 0 else threads or 0,
            fallback,
            _limit("memory_limit", memory_limit, sys.maxsize),
            _limit("max_tensor_bytes", max_tensor_bytes, sys.maxsize),
            _limit("max_call_depth", max_call_depth),
            _limit("max_regex_steps", max_regex_steps),
            _limit("max_rank", max_rank),
            _limit("max_nesting", max_nesting),
        )
        self._workers = Workers(exist=threads != 0)


@functools.cache
def _shared_runtime() -> Runtime:
    return Runtime()


os.register_at_fork(after_in_child=_shared_runtime.cache_clear)


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


class Model:
    """A loaded program with its state. `load` makes one."""

    def __init__(self, handle: object, workers: Workers) -> None:
        self._handle = handle
        self._workers = workers
        signatures = [Signature(facts, workers) for facts in _native.signatures(handle)]
        self.signatures: Mapping[str, Signature] = {each.name: each for each in signatures}

    def __repr__(self) -> str:
        return f"<Model with signatures {list(self.signatures)}>"

    def __call__(self, /, *by_position: Any, **by_name: Any) -> dict[str, Array]:
        """Calls the default signature."""
        return self._default(*by_position, **by_name)

    @functools.cached_property
    def _default(self) -> Signature:
        return self.signature()

    def signature(self, name: str | None = None) -> Signature:
        """By default "serving_default" or, if there is none, the only signature."""
        return Signature(_native.find_signature(self._handle, name), self._workers)

    def compile(
        self,
        *,
        feeds: str | Iterable[str] = (),
        fetches: str | Iterable[str] = (),
        targets: str | Iterable[str] = (),
    ) -> Signature:
        """Makes a signature from part of a graph. Tensors are named "node" or "node:1"."""
        self._workers.require_alive()
        feeds, fetches = _names(feeds), _names(fetches)
        names = feeds + fetches + _names(targets)
        facts = _native.compile(self._handle, names, len(feeds), len(fetches))
        return Signature(facts, self._workers)


def load(
    path: str | os.PathLike[str],
    *,
    runtime: Runtime | None = None,
    tags: str | Iterable[str] = "serve",
    keep_whole_graph: bool = False,
    allow_any_file: bool = False,
) -> Model:
    """Loads a SavedModel folder, a GraphDef file or an MLIR text file.

    Models with no `runtime` share one. `keep_whole_graph` lets `Model.compile` cut a SavedModel.
    `allow_any_file` lets ops read outside the model's folder: set it only for a model you trust.
    """
    runtime = runtime or _shared_runtime()
    runtime._workers.require_alive()
    handle = _native.load(
        runtime._handle, os.fsencode(path), ",".join(_names(tags)), keep_whole_graph, allow_any_file
    )
    return Model(handle, runtime._workers)
