"""Reads and encodes files with Ray Data.

Workers write nothing. They return codes to the one process that commits, which Ray hands each
task's result once, so a task that is run again cannot duplicate an image.
"""

import logging
import os
import pickle
import socket
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow
import ray
import ray.data
from ray.exceptions import RayError

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cluster.connection import cause_of, count_of
from sketchtex_rt.index.encoding import Encoder
from sketchtex_rt.index.folder import Stamp
from sketchtex_rt.index.reading import NO_MEMORY, FileReader, Outcome
from sketchtex_rt.index.survey import Refusal
from sketchtex_rt.model.model import Model

# A task takes a few seconds, and its codes pass through Ray's object store.
_TASK_FILES = 256
_TASK_BYTES = 16_000_000
_TASKS_PER_WORKER = 4
# By default Ray Data tries for ever, as it would with a file that crashes its decoder.
_RETRIES = 5


class _Job(NamedTuple):
    """What a worker makes its reader from."""

    model: Path
    scales: int
    device: str
    folder: Path
    known: "ray.ObjectRef[frozenset[bytes]]"


@lru_cache(maxsize=1)
def _reader_for(job: _Job) -> FileReader:
    for path in (job.folder, job.model):
        if not path.is_dir():
            raise SketchtexError(_unshared(path))
    return FileReader(
        Encoder(Model(job.model, job.device), job.scales), job.folder, ray.get(job.known)
    )


def _unshared(path: Path) -> str:
    return f"It cannot read {path}; every node needs the folder and the index at the same paths."


def _outcomes(stamps: dict[str, Stamp], job: _Job) -> dict[str, Outcome]:
    reader = _reader_for(job)
    # Ray runs a task on each CPU. A GPU's task has threads, to decode while it encodes.
    outcomes = map(reader.read, stamps.items()) if job.device == "cpu" else reader.read_all(stamps)
    return dict(zip(stamps, outcomes, strict=True))


def _run_task(batch: pyarrow.Table, job: _Job) -> pyarrow.Table:
    reply: dict[str, Outcome] | str
    try:
        reply = _outcomes(pickle.loads(batch["files"][0].as_py()), job)
    except SketchtexError as error:  # Ray Data would bury its message.
        reply = str(error)
    return pyarrow.table({"reply": [pickle.dumps((socket.gethostname(), reply))]})


class _GpuWorker:
    """An actor, so that one process holds the GPU and its loaded model from first to last."""

    def __call__(self, batch: pyarrow.Table, job: _Job) -> pyarrow.Table:
        return _run_task(batch, job)


def _tasks(encoder: Encoder, stamps: dict[str, Stamp], workers: int) -> list[dict[str, bytes]]:
    even = -(-len(stamps) // (_TASKS_PER_WORKER * max(1, workers)))
    size = max(1, min(_TASK_FILES, _TASK_BYTES // encoder.bytes_for(1), even))
    files = iter(stamps.items())
    return [{"files": pickle.dumps(dict(islice(files, size)))} for _ in range(0, len(stamps), size)]


def _dataset(reader: FileReader, stamps: dict[str, Stamp], device: str) -> ray.data.Dataset:
    model, scales = reader.encoder
    job = _Job(model.folder, scales, device, reader.folder.resolve(), ray.put(reader.known))
    workers = count_of("CPU" if device == "cpu" else "GPU")
    tasks = _tasks(reader.encoder, stamps, workers)
    files = ray.data.from_items(tasks, override_num_blocks=len(tasks))
    files.context.enable_progress_bars = files.context.print_on_execution_start = False
    # Ids then come out as on one machine, and ids break ties.
    files.context.execution_options.preserve_order = True
    options: dict[str, Any] = {"batch_size": 1, "batch_format": "pyarrow", "fn_args": [job]}
    work: Any = _run_task if device == "cpu" else _GpuWorker  # Ray's types leave out fn_args.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # Only it limits retries.
    if device == "cpu":
        return files.map_batches(work, num_cpus=1, max_retries=_RETRIES, **options)
    pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=max(1, workers))
    return files.map_batches(work, compute=pool, num_gpus=1, max_task_retries=_RETRIES, **options)


def _is_readable(path: Path, stamp: Stamp) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(file.read(1)) and Stamp.of(os.fstat(file.fileno())) == stamp
    return False


def _fault_of_node(
    reply: dict[str, Outcome] | str, folder: Path, stamps: dict[str, Stamp]
) -> str | None:
    """A file that only a worker cannot read must not be skipped: that node's mount is at fault."""
    if isinstance(reply, str):
        return reply
    for name, outcome in reply.items():
        unread = isinstance(outcome, Refusal) and not outcome.stamp and outcome != NO_MEMORY
        if unread and _is_readable(folder / name, stamps[name]):
            return _unshared(folder / name)
    return None


def read_on_workers(reader: FileReader, stamps: dict[str, Stamp], device: str) -> Iterator[Outcome]:
    """As `reader.read_all`. Any `device` but cpu takes a GPU for each worker."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # Its failures are raised too.
    try:
        for batch in _dataset(reader, stamps, device).iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for reply in pyarrow.table(batch)["reply"].to_pylist():
                node, outcomes = pickle.loads(reply)
                if fault := _fault_of_node(outcomes, reader.folder, stamps):
                    raise SketchtexError(f"Indexing stopped on the node {node}. {fault}")
                yield from outcomes.values()
    except RayError as error:
        raise SketchtexError(
            f"Indexing on Ray stopped: {cause_of(error)}. Run it again to go on from there."
        ) from error
