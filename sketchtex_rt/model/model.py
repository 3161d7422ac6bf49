"""A model at run time: views in, unit vectors out, and SimNet."""

import os
import threading
from collections.abc import Iterator, Sequence

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu import coder
from sketchtex_rt.gpu.arrays import on_host
from sketchtex_rt.gpu.availability import check_device, on_cuda
from sketchtex_rt.gpu.batcher import Batcher
from sketchtex_rt.gpu.encoder import GpuEncoder
from sketchtex_rt.model.locate import DEFAULT_MODEL, locate
from sketchtex_rt.model.manifest import HEAD, SIMNET, Manifest
from sketchtex_rt.model.sessions import open_session
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.model.views import View, head_inputs, trunk_input
from sketchtex_rt.threads import stream_map

# Pairs per run of SimNet: its hidden layers then stay in cache.
_SIMNET_BATCH = 2048


class Model:
    """A shipped model by name, or a model folder. It can be shared between threads."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "auto") -> None:
        check_device(device)
        self.asked_device = device
        self.folder = locate(model)
        self.manifest = Manifest.read(self.folder)
        self.layout = self.manifest.layout()
        self.trunk = Trunk(self.folder, self.manifest.weights)
        self._head = open_session(self.folder / HEAD, 1) if (self.folder / HEAD).exists() else None
        taken = [given.name for given in self._head.get_inputs()] if self._head else []
        if ("tile_share" in taken) != self.manifest.preparation.tile_in_head:
            raise _core.SketchtexError(
                f"The model in {self.folder} has a head that does not match its manifest's "
                "tile_in_head; change that setting back."
            )
        self._simnet = open_session(self.folder / SIMNET, 1)
        self._batched_vector = Batcher(self.vectors)
        self._placing, self._placed = threading.Lock(), False
        self._gpu: GpuEncoder | None = None
        if device == "cuda":
            self.gpu()  # Says now what is missing.

    def gpu(self) -> GpuEncoder | None:
        """The encoder on the GPU, if that is where it runs. `auto` decides at the first use."""
        with self._placing:
            if not self._placed:
                self._gpu = on_cuda(
                    self.asked_device, "The encoder", lambda: GpuEncoder(self.folder, self.manifest)
                )
                self._placed = True
            return self._gpu

    @property
    def device(self) -> str:
        """Where the encoder really runs."""
        return "cpu" if self.gpu() is None else "cuda"

    def feature_maps(self, view: View, alone: bool = True) -> list[Floats]:
        """The model's layers for one view, as `layer_cosines` takes them."""
        if gpu := self.gpu():
            return [on_host(layer) for layer in gpu.feature_maps([view])]
        maps = self.trunk.features(trunk_input(view, self.manifest.preparation), alone)
        if self._head is None:
            return maps
        inputs = head_inputs([view], self.manifest.preparation)
        return self._head.run(None, {"features": maps[0], **inputs})

    def vector(self, view: View, alone: bool = True) -> Floats:
        """[dimension]. `alone` says that no other thread is encoding, so all CPUs may be used."""
        if self.gpu():
            return self._batched_vector(view)
        colour = _core.colour_signature(view.pixels)
        return self.layout.unit_vectors([*self.feature_maps(view, alone), colour[np.newaxis]])[0]

    def vectors(self, views: Sequence[View]) -> list[Floats]:
        if self.gpu():
            return [vector for batch in self.batches_on_gpu(views) for vector in on_host(batch)]
        if len(views) < max(2, _core.thread_count()):
            return [self.vector(view) for view in views]
        return list(stream_map(lambda view: self.vector(view, alone=False), views))

    def batches_on_gpu(self, views: Sequence[View]) -> Iterator[coder.AnyFloats]:
        """The same vectors, left on the GPU where the encoder runs."""
        gpu = self.gpu()
        assert gpu is not None
        while views:
            size = gpu.batch_for(len(views))
            batch, views = views[:size], views[size:]
            colours = np.array([_core.colour_signature(view.pixels) for view in batch])
            yield coder.unit_vectors(self.layout, [*gpu.feature_maps(batch), colours])

    def simnet(self, cosines: Floats) -> Floats:
        """Raw similarities [pairs] from cosines [pairs, layers]."""

        def run(first: int) -> Floats:
            return self._simnet.run(None, {"cosines": cosines[first : first + _SIMNET_BATCH]})[0]

        firsts = range(0, len(cosines), _SIMNET_BATCH)
        return np.concatenate(list((stream_map if len(firsts) > 4 else map)(run, firsts)))
