"""The usual CLIP ViT-B/32 + Faiss search, on ONNX Runtime. Random weights take the same time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import faiss
import numpy as np
from PIL import Image, ImageOps

from bench.workspace import KEPT
from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.model.sessions import open_session

_BATCH = 32


def _graph(int8: bool) -> Path:
    full, small = KEPT / "clip.onnx", KEPT / "clip-int8.onnx"
    if not small.exists():
        import timm
        import torch
        from onnxruntime.quantization import quantize_dynamic

        from sketchtex_export import to_onnx

        KEPT.mkdir(parents=True, exist_ok=True)
        network = timm.create_model("vit_base_patch32_clip_224", num_classes=512)
        to_onnx.save(
            to_onnx.export(network, {"pixels": torch.zeros(2, 3, 224, 224)}, ["vector"]), full
        )
        quantize_dynamic(full, small, op_types_to_quantize=["MatMul"])
    return small if int8 else full


def _load(path: Path | BinaryIO) -> Floats:
    with Image.open(path) as image:
        square = ImageOps.fit(image.convert("RGB"), (224, 224))
    return (np.asarray(square, np.float32).transpose(2, 0, 1) - np.float32(117)) / np.float32(68)


class ClipSearch:
    def __init__(self, int8: bool, threads: int | None = None) -> None:
        self._session = open_session(_graph(int8), threads or _core.thread_count())
        self._index = faiss.IndexFlatIP(512)

    def _embed(self, pixels: Floats) -> Floats:
        vectors = self._session.run(None, {"pixels": pixels})[0]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def index(self, paths: Sequence[Path]) -> None:
        """In batches, with the next ones decoding meanwhile."""
        self._index.reset()
        batches = [paths[first : first + _BATCH] for first in range(0, len(paths), _BATCH)]
        with ThreadPoolExecutor(1) as pool:
            for pixels in pool.map(
                lambda batch: np.stack([_load(path) for path in batch]), batches
            ):
                self._index.add(self._embed(pixels))

    def fill(self, images: int) -> None:
        """With random vectors, which a flat index scans in the same time."""
        self._index.add(np.random.default_rng(0).standard_normal((images, 512), np.float32))

    def search(self, path: Path | BinaryIO, k: int) -> Any:
        return self._index.search(self._embed(_load(path)[np.newaxis]), k)
