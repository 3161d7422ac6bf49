import base64
import io
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from sketchtex_rt.inline import escape_codes, protocol_of


@pytest.mark.parametrize(
    ("environment", "protocol"),
    [
        ({"TERM": "xterm-256color"}, None),
        ({"TERM": "xterm-kitty"}, "kitty"),
        ({"TERM": "xterm-kitty", "TMUX": "/tmp/0"}, None),
        ({"TERM": "xterm-kitty", "SKETCHTEX_INLINE": "none"}, None),
        ({"LC_TERMINAL": "iTerm2"}, "iterm"),
        ({"LC_TERMINAL": "iTerm2", "TERM_PROGRAM": "vscode"}, None),
        ({"TERM": "foot"}, "sixel"),
        ({"SKETCHTEX_INLINE": "sixel"}, "sixel"),
    ],
)
def test_only_terminals_known_to_show_pictures_get_them(environment, protocol):
    assert protocol_of(environment) == protocol


def from_kitty(codes):
    chunks = re.findall(r"\x1b_G([^;]*);([^\x1b]*)\x1b\\", codes)
    assert [keys[-3:] for keys, _ in chunks] == ["m=1"] * (len(chunks) - 1) + ["m=0"]
    assert all(len(data) <= 4096 for _, data in chunks)
    return Image.open(io.BytesIO(base64.b64decode("".join(data for _, data in chunks))))


def from_sixel(codes):
    width, height, body = re.fullmatch(r'\x1bPq"1;1;(\d+);(\d+)(.*)\x1b\\', codes).groups()
    pixels, palette, x, top = np.full((int(height) + 6, int(width), 3), -99), {}, 0, 0
    for number, rgb, count, sign in re.findall(r"#(\d+)(?:;2;([\d;]+))?|(?:!(\d+))?(.)", body):
        if rgb:
            palette[number] = [int(level) * 255 // 100 for level in rgb.split(";")]
        elif number:
            colour = palette[number]
        elif sign in "$-":
            x, top = 0, top + 6 * (sign == "-")
        else:
            rows = [top + bit for bit in range(6) if (ord(sign) - 63) >> bit & 1]
            pixels[rows, x : (x := x + int(count or 1))] = colour
    return pixels[: int(height)]


@given(arrays(np.uint8, st.tuples(st.integers(1, 15), st.integers(1, 15), st.just(3))))
def test_sixels_decode_to_the_picture(pixels):
    decoded = from_sixel(escape_codes(Image.fromarray(pixels), "sixel", 80))
    assert np.abs(decoded - pixels).max() <= 3  # Its levels are percentages.


def test_an_iterm_picture_states_its_size():
    codes = escape_codes(Image.new("RGB", (30, 20)), "iterm", 40)
    size, data = re.fullmatch(r"\x1b]1337;File=inline=1;size=(\d+);width=40:(.*)\a", codes).groups()
    assert len(content := base64.b64decode(data)) == int(size)
    assert Image.open(io.BytesIO(content)).size == (30, 20)


def test_search_shows_its_hits_in_a_terminal_and_not_in_a_pipe(library, zigzag):
    command = [sys.executable, "-m", "sketchtex_rt", "search", zigzag, "--in", library, "-k", "3"]
    environment = os.environ | {"SKETCHTEX_INLINE": "kitty"}
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stdout=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 2**16):  # Linux ends it with an error.
            shown += more
    os.close(ours)
    assert from_kitty(shown.decode()).size == (700, 200)  # The query and three hits.
    assert b"\x1b" not in subprocess.check_output(command, env=environment)


def test_a_notebook_shows_a_result_as_a_contact_sheet(index, zigzag):
    sheet = Image.open(io.BytesIO(index.search(zigzag, k=7)._repr_png_()))
    assert sheet.size == (1040, 390)  # The query beside two rows.
