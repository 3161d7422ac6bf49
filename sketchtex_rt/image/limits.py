"""How large an image may be."""

from sketchtex_rt._core import SketchtexError

MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2_000_000_000


class UnreadableImageError(SketchtexError):
    """The content is at fault, so a second try would fail too."""

    def __init__(self, reason: str, name: str = "the image") -> None:
        super().__init__(f"Cannot read {name}: {reason}.")
        self.reason = reason


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"{width} x {height} is over the limit of {MAX_PIXELS:,} pixels")


def check_bytes(size: int, name: str = "the image") -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImageError("the file is over the limit of 2 GB", name)
