"""Offline scoring on a Ray cluster. Ray places the actors, restarts them and retries their work."""

import os
from collections.abc import Generator, Iterable, Mapping
from typing import Any

import ray
from ray.exceptions import RayTaskError
from ray.util import ActorPool

from ._arrays import Array
from ._errors import Code, Error
from ._model import Runtime, load
from ._signature import Signature


class _Scorer:
    """An actor with one loaded model."""

    def __init__(self, path: str, signature: str | None, cpus: int, options: Any) -> None:
        self._settings = path, signature, cpus, options
        self._signature: Signature | None = None

    def score(self, index: int, batch: Mapping[str, Any]) -> dict[str, Array]:
        # An error in the constructor would reach the caller only as the actor's death.
        if self._signature is None:
            path, name, cpus, options = self._settings
            runtime = Runtime(threads=cpus - 1)  # The calling thread works too.
            self._signature = load(path, runtime=runtime, **options).signature(name)
        try:
            return self._signature.run(batch)
        except Error as error:
            raise Error(error.code, f"batch {index}: {error.message}") from None


def _next_answer(pool: Any) -> dict[str, Array]:
    try:
        answer: dict[str, Array] = pool.get_next()
    except RayTaskError as error:
        if isinstance(error.cause, Error):
            raise error.cause from None
        raise
    return answer


def score(
    path: str | os.PathLike[str],
    batches: Iterable[Mapping[str, Any]],
    *,
    actors: int,
    signature: str | None = None,
    cpus_per_actor: int = 1,
    batches_per_actor: int = 2,
    retries: int = 10,
    **load_options: Any,
) -> Generator[dict[str, Array], None, None]:
    """Yields the outputs for each of `batches`, once and in order.

    Every node needs this package, and the model at `path`. At most `actors * batches_per_actor`
    batches are taken ahead of the answers. A batch whose actor dies runs again, up to `retries`
    times. The actors end when the generator does, or is closed.
    """
    if min(actors, cpus_per_actor, batches_per_actor) < 1:
        raise Error(
            Code.INVALID_ARGUMENT, "actors, cpus_per_actor and batches_per_actor must be at least 1"
        )
    if not ray.is_initialized():
        raise Error(Code.FAILED_PRECONDITION, "call ray.init before scoring")
    # An actor that finds no place would keep its batches waiting for ever.
    cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    places = sum(int(count // cpus_per_actor) for count in cpus)
    if actors > places:
        raise Error(
            Code.RESOURCE_EXHAUSTED,
            f"the cluster has CPUs for {places} actors with {cpus_per_actor} each, not {actors}",
        )
    scorer = ray.remote(
        num_cpus=cpus_per_actor,
        max_restarts=-1,
        max_task_retries=retries,
        scheduling_strategy="SPREAD",
    )(_Scorer)
    handles = [
        scorer.remote(os.path.abspath(path), signature, cpus_per_actor, load_options)
        for _ in range(actors)
    ]
    try:
        # The pool gives an entry one batch at a time.
        pool = ActorPool(handles * batches_per_actor)
        for numbered in enumerate(batches):
            pool.submit(lambda actor, arguments: actor.score.remote(*arguments), numbered)
            if not pool.has_free():
                yield _next_answer(pool)
        while pool.has_next():
            yield _next_answer(pool)
    finally:
        for handle in handles:
            ray.kill(handle)
