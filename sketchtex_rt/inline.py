"""Pictures in a terminal that can show them. Finding out loads nothing, and asks it nothing."""

import base64
import io
import os
import shutil
import struct
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sketchtex_rt._core import SketchtexError

if TYPE_CHECKING:
    from PIL import Image

    from sketchtex_rt.hits import Hit
    from sketchtex_rt.query import Query

_MOST_HITS = 20
_CELL_PIXELS = 10  # across, where the terminal does not say
_KITTY_CHUNK = 4096


def protocol_of(environment: Mapping[str, str]) -> str | None:
    if chosen := environment.get("SKETCHTEX_INLINE"):
        if chosen not in ("kitty", "iterm", "sixel", "none"):
            raise SketchtexError("SKETCHTEX_INLINE must be kitty, iterm, sixel or none.")
        return None if chosen == "none" else chosen
    term = environment.get("TERM", "")
    # These inherit the variables of the terminal around them, but not its pictures.
    if {"TMUX", "STY", "ZELLIJ"} & environment.keys() or term.startswith(
        ("tmux", "screen", "dumb")
    ):
        return None
    if term in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    program = environment.get("TERM_PROGRAM") or environment.get("LC_TERMINAL")
    if program in ("iTerm.app", "iTerm2", "WezTerm", "mintty"):
        return "iterm"
    if term.startswith(("foot", "mlterm")):
        return "sixel"
    return (
        "sixel" if not program and {"WT_SESSION", "KONSOLE_VERSION"} & environment.keys() else None
    )


def _kitty(png: str, columns: int) -> str:
    firsts = range(0, len(png), _KITTY_CHUNK)
    # q=2 stops its acknowledgement, which would land on the user's prompt.
    return "".join(
        f"\x1b_G{'' if first else f'a=T,f=100,c={columns},'}q=2,m={int(first != firsts[-1])};"
        f"{png[first : first + _KITTY_CHUNK]}\x1b\\"
        for first in firsts
    )


def _sixel(picture: "Image.Image") -> str:
    """Bands of six rows; in each, a line for each colour, with a character for each column."""
    import re

    import numpy as np
    from PIL.Image import Quantize

    paletted = picture.quantize(255, Quantize.MEDIANCUT)
    levels = np.reshape(paletted.getpalette() or [], (-1, 3)) * 100 // 255
    out = [f'\x1bPq"1;1;{picture.width};{picture.height}']
    out += [f"#{number};2;{r};{g};{b}" for number, (r, g, b) in enumerate(levels)]
    pixels, across = np.asarray(paletted), np.arange(picture.width)
    for top in range(0, picture.height, 6):
        band, bits = pixels[top : top + 6], np.full((256, picture.width), 63, np.uint8)
        for row, colours in enumerate(band):
            bits[colours, across] += 1 << row
        lines = (f"#{c}{bits[c].tobytes().decode().rstrip('?')}" for c in np.unique(band))
        out.append(re.sub(r"\?{4,}", lambda gap: f"!{len(gap[0])}?", "$".join(lines)) + "-")
    return "".join(out) + "\x1b\\"


def escape_codes(picture: "Image.Image", protocol: str, columns: int) -> str:
    if protocol == "sixel":
        return _sixel(picture)
    file = io.BytesIO()
    picture.save(file, "PNG" if protocol == "kitty" else "JPEG", compress_level=1, quality=90)
    content = base64.b64encode(file.getvalue()).decode()
    if protocol == "kitty":
        return _kitty(content, columns)
    return f"\x1b]1337;File=inline=1;size={file.tell()};width={columns}:{content}\a"


def _width_in_pixels(columns: int) -> int:
    if sys.platform == "win32":
        return columns * _CELL_PIXELS
    import fcntl
    import termios

    window = struct.unpack("4H", fcntl.ioctl(sys.stdout, termios.TIOCGWINSZ, bytes(8)))
    return window[2] or columns * _CELL_PIXELS


def show_inline(query: "Query", hits: Sequence["Hit"]) -> None:
    """Prints a contact sheet of the best hits, if stdout is such a terminal."""
    if not hits or not sys.stdout.isatty() or not (protocol := protocol_of(os.environ)):
        return
    from sketchtex_rt.sheet import contact_sheet

    columns = shutil.get_terminal_size().columns
    sheet = contact_sheet([(query, hits[:_MOST_HITS])], columns=5 if columns < 170 else 10)
    if protocol == "sixel":  # The others scale it themselves.
        sheet.thumbnail((_width_in_pixels(columns), sheet.height))
    print(escape_codes(sheet, protocol, min(columns, sheet.width // _CELL_PIXELS)), flush=True)
