"""Simulated observers, and a simulated phone camera."""

import csv

import cv2
import numpy as np


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def noisy_sorts(kinds, families, observers, rng, slips=0.15, seen=1.0):
    """Rows for observers who group by `kinds[item]`, and merge by `families[kind]`, mostly."""
    rows, names = [["observer", "item", "group", "merged_group", "confidence"]], sorted(families)
    for observer in range(observers):
        merged = {kind: families[kind] if rng.random() > slips else "" for kind in names}
        sure = {family: rng.integers(3, 9) / 10 for family in sorted({*families.values()})}
        for item, kind in kinds.items():
            group = kind if rng.random() > slips else rng.choice(names)
            if rng.random() < seen:
                rows.append([f"p{observer}", item, group, merged[group], sure.get(merged[group])])
    return rows


def photograph(page, degrees, rng, side=2000, shadow=0.55):
    """The page turned and tilted on a desk, unevenly lit, under a shadow, blurred and grainy."""
    page = np.asarray(page.convert("L"))
    height, width = page.shape
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 0.74 * side / height)[:, :2]
    placed = (corners - corners.mean(axis=0)) @ turn.T + side * rng.uniform(0.46, 0.54, (4, 2))
    warp = cv2.getPerspectiveTransform(corners, placed.astype(np.float32))
    photo = cv2.warpPerspective(cv2.blur(page, (2, 2)), warp, (side, side), borderValue=90)
    y, x = np.mgrid[:side, :side].astype(np.float32) / side
    light = (0.95 - 0.3 * x - 0.1 * y) * (1 - shadow * np.clip((x + 0.6 * y - 0.85) * 30, 0, 1))
    photo = cv2.GaussianBlur((25 + 0.9 * photo) * light, (0, 0), 0.8)
    return np.clip(photo + rng.normal(0, 2.5, photo.shape), 0, 255).astype(np.uint8)
