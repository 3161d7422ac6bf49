import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sketchtex_rt import Index, evaluate
from sketchtex_rt.index.groups import connected
from sketchtex_rt.index.materials import materials, parse
from tiny import TINY_MODEL, pixels, put


def merged(names, side=0):
    files = dict(enumerate(parse(name, side) for name in names.split()))
    return [len(ids) for ids in materials(files)]


@pytest.mark.parametrize(
    "names",
    [
        "wood_2k_albedo.png wood_4k_normal.png wood_4k_roughness.exr wood.jpg",
        "Wood049_1K-JPG/Wood049_1K-JPG_Color.jpg Wood049_2K-PNG/Wood049_2K-PNG_NormalGL.png",
        "rusty_metal_02_diff_1k.jpg rusty_metal_02_nor_gl_4k.exr rusty_metal_02_arm_1k.jpg",
        "Tiles_COL_3K.jpg Tiles_GLOSS_3K.jpg Tiles_DISP16_3K.tif",
        "Oak_Base_Color.png Oak_Mixed_AO.png Oak_Normal_OpenGL.png Oak_Metallic.png",
        "oak/2K/albedo.png oak/4K/normal.png oak/height.png",
        "rusty_metal_2k.jpg rusty_metal_8k.jpg",
        "brick-NormalMap.png brick.png",
    ],
)
def test_the_maps_and_resolutions_of_a_material_merge(names):
    assert merged(names) == [len(names.split())]


@pytest.mark.parametrize(
    "names",
    [
        "wood_01.jpg wood_02.jpg wood.jpg wood.png wood_v2.jpg wood_dark.jpg",
        "wood_01_albedo.png wood_02_normal.png wood_albedo.png woodland_normal.png",
        "oak/wood_albedo.png pine/wood_normal.png",
        "IMG_1024.jpg IMG_2048.jpg IMG_4096.jpg",
        "blue.jpg blue_metallic.jpg blue_gloss.jpg blue_rough.jpg",
        "water.jpg water_color.jpg",
        "rusty_2k.jpg rusty_metal_2k.jpg",
        "run_5k.jpg run_10k.jpg ring_14k.jpg ring_18k.jpg",
        "normal_day.jpg normal_night.jpg abnormal.jpg cacao.jpg cac.jpg",
        "2k/01.jpg 4k/01.jpg",
        "first second albedo.png",
    ],
)
def test_names_that_are_merely_similar_do_not(names):
    assert merged(names, side=4032) == []


def groups(index):
    found = {tuple(item.name for item in index.members(one)) for one in index.items()}
    return {" ".join(sorted(names)) for names in found}


def test_a_count_of_pixels_is_a_resolution_if_the_image_has_it(tmp_path):
    sides = {"a_128": 128, "a_256x256": 256, "b_128": 256, "b_256": 256}
    for seed, (name, side) in enumerate(sides.items()):
        Image.fromarray(pixels(seed)).resize((side, side)).save(tmp_path / f"{name}.png")
    expected = {"a_128.png a_256x256.png", "b_128.png", "b_256.png"}
    assert groups(Index.build(tmp_path, model=TINY_MODEL)) == expected


def test_groups_follow_changes_and_a_shared_flat_map_joins_nothing(tmp_path):
    files = {"oak_albedo.png": 1, "oak_ao.png": 0, "ash_albedo.png": 2, "ash_ao.png": 0, "x.png": 3}
    index = Index.build(put(tmp_path, files), model=TINY_MODEL)
    assert groups(index) == {"oak_albedo.png oak_ao.png", "ash_albedo.png ash_ao.png", "x.png"}
    put(tmp_path, {"copy.png": 1})
    (tmp_path / "ash_ao.png").rename(tmp_path / "x_normal.png")
    index.update()
    index.add("mine", (tmp_path / "ash_albedo.png").read_bytes())
    expected = {
        "copy.png oak_albedo.png oak_ao.png",
        "ash_albedo.png",
        "mine",
        "x.png x_normal.png",
    }
    assert groups(index) == expected
    (tmp_path / "oak_albedo.png").unlink()
    (tmp_path / "x_normal.png").unlink()
    index.update()
    assert groups(index) == {"copy.png", "oak_ao.png", "ash_albedo.png", "mine", "x.png"}


def test_k_groups_come_back_however_large_the_first_is(tmp_path):
    put(
        tmp_path, {f"copies/{n}.png": 0 for n in range(300)} | {f"{n}.png": n for n in range(1, 60)}
    )
    index = Index.build(tmp_path, model=TINY_MODEL)
    every = index.search(pixels(0), 400, kind="photo", grouped=False)
    assert len(every) == 359
    queries = [pixels(0), pixels(5)]
    hits, others = index.search_batch(queries, 10, kind="photo")
    assert [hit.id for hit in hits] == [hit.id for hit in every[:1] + every[300:309]]
    assert [hit.group_size for hit in hits] == [300] + [1] * 9
    assert others == index.search(pixels(5), 10, kind="photo")
    assert len(index.search(pixels(0), 99, kind="photo")) == len(index.items(grouped=True)) == 60


def test_evaluate_counts_every_copy(tmp_path):
    put(tmp_path / "gallery", {"a/1.png": 1, "a/2.png": 1, "b/1.png": 2})
    shutil.copytree(tmp_path / "gallery/a", tmp_path / "queries/a")
    index = Index.build(tmp_path / "gallery", model=TINY_MODEL)
    assert evaluate(index, tmp_path / "queries", ks=[2]).overall.precision == {2: 1}


@given(st.lists(st.lists(st.integers(0, 11), min_size=1, max_size=3), max_size=8))
def test_connected_matches_a_transitive_closure(sets):
    reach = np.zeros((12, 12), bool)
    for members in sets:
        reach[np.ix_(members, members)] = True
    closure = np.linalg.matrix_power(reach, 12)
    assert connected(sets) == sorted(
        map(list, {tuple(np.flatnonzero(r)) for r in closure if r.any()})
    )
