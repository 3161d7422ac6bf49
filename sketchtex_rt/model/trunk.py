"""The frozen part of an encoder."""

import threading
from pathlib import Path

import numpy as np

from sketchtex_rt._core import thread_count
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.model.manifest import TRUNK, TRUNK_INT8, Weights
from sketchtex_rt.model.sessions import Session, open_session
from sketchtex_rt.model.weights import bind


class Trunk:
    def __init__(self, folder: Path, weights: Weights | None) -> None:
        self.graph = folder / (TRUNK_INT8 if (folder / TRUNK_INT8).is_file() else TRUNK)
        self._weights = weights
        self._sessions: dict[int, Session] = {}
        self._lock = threading.Lock()

    def runnable_graph(self) -> Path:
        """Downloads the weights if this is their first use."""
        return bind(self.graph, self._weights)

    def session(self, alone: bool) -> Session:
        """One that uses every CPU if the caller is `alone`, or else the calling thread only."""
        threads = thread_count() if alone else 1
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = open_session(self.runnable_graph(), threads)
            return self._sessions[threads]

    def features(self, view: Pixels, alone: bool) -> list[Floats]:
        """The outputs for one [size, size, 3] image, each with a leading axis of 1.

        One image per run: an int8 graph scales activations by their range, so in a batch an
        image's features would depend on the others.
        """
        return self.session(alone).run(None, {"pixels": view[np.newaxis]})
