"""Arrays in GPU memory: ours, and other libraries' through DLPack."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError

_DLPACK_CUDA = 2
_LEGACY_STREAM, _NO_STREAM = 1, -1  # as the array API standard numbers them


@dataclass(frozen=True, eq=False)
class DeviceArray:
    """C-ordered. Take it with `torch.from_dlpack` or the like, or copy it with `numpy.asarray`."""

    memory: _core.DeviceMemory
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int = 0  # in bytes

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> "DeviceArray":
        kind = np.dtype(dtype)
        return cls(_core.DeviceMemory(math.prod(shape) * kind.itemsize), shape, kind)

    @property
    def address(self) -> int:
        return self.memory.address + self.offset

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | slice) -> "DeviceArray":
        """A view of one row, or of consecutive ones."""
        chosen, row_shape = range(len(self))[rows], self.shape[1:]
        if isinstance(chosen, int):
            first, shape = chosen, row_shape
        elif chosen.step == 1:
            first, shape = chosen.start, (len(chosen), *row_shape)
        else:
            raise IndexError("Rows on the GPU must be consecutive.")
        skipped = first * math.prod(row_shape) * self.dtype.itemsize
        return replace(self, shape=shape, offset=self.offset + skipped)

    def __setitem__(self, rows: int | slice, values: "ArrayLike | DeviceArray") -> None:
        target = self[rows]
        if not isinstance(values, DeviceArray):
            filled = np.broadcast_to(np.asarray(values, self.dtype), target.shape)
            _core.cuda_upload(target.address, np.ascontiguousarray(filled))
        elif (values.shape, values.dtype) == (target.shape, target.dtype):
            _core.cuda_copy(target.address, values.address, values.size * self.dtype.itemsize)
        else:
            raise ValueError("A copy on the GPU needs the same shape and type on both sides.")

    def reshape(self, *shape: int) -> "DeviceArray":
        if math.prod(shape) != self.size:
            raise ValueError(f"An array of {self.shape} cannot become {shape}.")
        return replace(self, shape=shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("An array on the GPU reaches NumPy only as a copy.")
        values = np.empty(self.shape, self.dtype)
        _core.cuda_download(values, self.address)
        return np.asarray(values, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, 0

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The taker's stream waits for whatever is still writing this array."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("This array is lent in place; numpy.asarray gives a copy.")
        return _core.to_dlpack(self, None if stream == _NO_STREAM else stream or _LEGACY_STREAM)


def is_on_gpu(array: object) -> bool:
    where = getattr(array, "__dlpack_device__", None)
    return where is not None and where()[0] == _DLPACK_CUDA


def on_gpu(array: Any, dtype: DTypeLike | None = None) -> DeviceArray:
    """One that is there already is read in place, after its own stream's work. Another is uploaded,
    as `dtype`."""
    if isinstance(array, DeviceArray):
        return array
    if not is_on_gpu(array):
        values = np.asarray(array, dtype)
        uploaded = DeviceArray.empty(values.shape, values.dtype)
        uploaded[:] = values
        return uploaded
    try:
        capsule = array.__dlpack__(stream=_core.cuda_stream())
    except (BufferError, RuntimeError) as error:
        raise SketchtexError(f"Cannot take the array from its library: {error}") from error
    memory, shape, kind = _core.from_dlpack(capsule)
    return DeviceArray(memory, tuple(shape), np.dtype(kind))


def on_host(array: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    return np.asarray(on_gpu(array) if is_on_gpu(array) else array, dtype)
