"""The marks around a drawing box: printing them, and finding them again.

Lengths are in millimetres from the box's top left corner. A box carries all that a scan needs:
an ArUco marker beside each corner to locate it, and a QR code to name its texture. Pages that
have been printed must scan in later releases, so none of this may change.
"""

import base64
import hashlib
import unicodedata
from collections.abc import Iterator

import cv2
import numpy as np

from sketchtex_rt.arrays import Doubles, Pixels

BOX = 72.0
MARKER = 9.0
MARKERS = np.array([(-12, 0), (BOX + 3, 0), (BOX + 3, BOX - MARKER), (-12, BOX - MARKER)])
CODE, CODE_AT = 19.0, (BOX + 4, 26.5)
_PREFIX = "STX1:"
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)


def code_of(name: str) -> str:
    """What the QR code says. It is short enough for the smallest code, whatever the name."""
    digest = hashlib.sha256(unicodedata.normalize("NFC", name).encode()).digest()
    return _PREFIX + base64.b32encode(digest)[:12].decode()


def marker_picture(corner: int) -> Pixels:
    return np.asarray(_DICTIONARY.generateImageMarker(corner, 6), np.uint8)


def code_picture(name: str) -> Pixels:
    settings = cv2.QRCodeEncoder.Params()
    settings.mode = cv2.QRCodeEncoder_MODE_ALPHANUMERIC
    settings.correction_level = cv2.QRCodeEncoder_CORRECT_LEVEL_M
    picture = np.asarray(cv2.QRCodeEncoder.create(settings).encode(code_of(name)), np.uint8)
    inked = np.flatnonzero(picture.min(axis=0) == 0)
    return picture[inked[0] : inked[-1] + 1, inked[0] : inked[-1] + 1]


def _markers(grey: Pixels) -> list[tuple[int, Doubles]]:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.minMarkerPerimeterRate = 0.015
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeMax = 11, 51
    settings.adaptiveThreshWinSizeStep = 20
    corners, ids, _ = cv2.aruco.ArucoDetector(_DICTIONARY, settings).detectMarkers(grey)
    found = zip([] if ids is None else ids.ravel().tolist(), corners, strict=True)
    return [
        (int(corner), points.reshape(4, 2).astype(float)) for corner, points in found if corner < 4
    ]


def find_boxes(grey: Pixels) -> Iterator[Doubles | None]:
    """For each box, the homography from its millimetres to the picture; None if it lacks marks."""
    boxes: list[tuple[Doubles, dict[int, Doubles]]] = []
    for corner, points in _markers(grey):
        # Each marker says by itself roughly where its box's centre is.
        across, down = (points[[1, 3]] - points[0] + points[2] - points[[3, 1]]) / (2 * MARKER)
        offset = BOX / 2 - MARKERS[corner] - MARKER / 2
        centre = points.mean(axis=0) + offset[0] * across + offset[1] * down
        reach = BOX / 2 * np.linalg.norm([across, down], axis=1).min()
        near = [own for middle, own in boxes if np.linalg.norm(middle - centre) < reach]
        if near:
            near[0].setdefault(corner, points)
        else:
            boxes.append((centre, {corner: points}))
    for _, own in boxes:
        if len(own) >= 3:
            printed = np.vstack([MARKERS[corner] + MARKER * _SQUARE for corner in own])
            yield np.asarray(cv2.findHomography(printed, np.vstack(list(own.values())))[0], float)
        elif len(own) == 2:  # One alone may be part of a texture.
            yield None


def straightened(
    grey: Pixels, homography: Doubles, corner: tuple[float, float], span: float, pixels: int
) -> Pixels:
    """A square of the page."""
    step = span / pixels
    to_page = np.array([[step, 0, corner[0]], [0, step, corner[1]], [0, 0, 1]])
    flags, edge = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    square = cv2.warpPerspective(grey, homography @ to_page, (pixels, pixels), None, flags, edge)
    return np.asarray(square, np.uint8)


def paper_tone(grey: Pixels, reach: int) -> Pixels:
    """The picture without its ink. What is dark and wider than `reach` pixels is a shadow."""
    # Continued outwards, a shadow that only clips the picture is wide too.
    wide = np.pad(np.asarray(cv2.GaussianBlur(grey, (0, 0), 2)), reach, "edge")
    paper = cv2.morphologyEx(wide, cv2.MORPH_CLOSE, np.ones((reach | 1, reach | 1), np.uint8))
    return np.asarray(paper[reach:-reach, reach:-reach], np.uint8)


def read_code(grey: Pixels, homography: Doubles) -> str | None:
    corner = (CODE_AT[0] - 3, CODE_AT[1] - 3)
    shaded = straightened(grey, homography, corner, CODE + 6, 250)
    square = np.pad(cv2.divide(shaded, paper_tone(shaded, 80), scale=255), 20, constant_values=255)
    expected = (50 + 10 * CODE * _SQUARE).astype(np.float32)[None]
    # Where the markers say that it is; failing that, as on a curled page, wherever it is found.
    text = (
        cv2.QRCodeDetector().decode(square, expected)[0]
        or cv2.QRCodeDetector().detectAndDecode(square)[0]
        or cv2.QRCodeDetectorAruco().detectAndDecode(square)[0]
    )
    return text if text.startswith(_PREFIX) else None
