import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from photos import overlap, scene
from sketchtex_rt import SketchtexError, pseudo_sketch, saliency
from sketchtex_rt.cli import app
from sketchtex_rt.image.decode import decode
from sketchtex_rt.photo_sketch.methods import SKETCH_METHODS


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*names):
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(seed, (160 + seed, 120))[0]).save(name)


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_folder_is_mirrored_and_a_bad_file_is_skipped():
    save("in/a.png", "in/more/b.jpg")
    Path("in/bad.jpg").write_text("text")
    result = run("saliency in -o out --json")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"image": "in/a.png", "saliency": "out/a.png"},
        {"image": "in/bad.jpg", "skipped": "it is not an image in a known format"},
        {"image": "in/more/b.jpg", "saliency": "out/more/b.png"},
    ]
    assert Image.open("out/a.png").mode == "L"
    np.testing.assert_allclose(
        np.asarray(Image.open("out/a.png")) / 255, saliency("in/a.png"), atol=1e-6
    )
    with pytest.raises(SketchtexError, match="No image could be read"):
        run("saliency in/bad.jpg -o out")


def test_the_mask_the_cut_out_and_the_svg_show_the_subject():
    photo, mask = scene()
    Image.fromarray(photo).save("a.png")
    run("sketch a.png -o out --mask --cutout --svg")
    np.testing.assert_array_equal(Image.open("out/a.png"), pseudo_sketch(photo))
    assert overlap(np.asarray(Image.open("out/a-mask.png")) == 255, mask) > 0.9
    cut_out = np.asarray(Image.open("out/a-cutout.png"))
    np.testing.assert_array_equal(cut_out[..., :3], photo)
    assert overlap(cut_out[..., 3] > 127, mask) > 0.9
    drawn = Image.fromarray(decode("out/a.svg", 300)).convert("L").resize((400, 300))
    assert overlap(np.asarray(drawn) < 160, pseudo_sketch(photo) < 160) > 0.8


@pytest.mark.parametrize("method", SKETCH_METHODS)
def test_the_picture_of_stages(method):
    save("a.png")
    Image.new("L", (1, 900)).save("thin.png")
    run(f"sketch a.png thin.png -o out --stages --method {method}")
    columns, rows = (2, 1) if method == "canny" else (3, 3)
    assert Image.open("out/a-stages.png").size == (10 + 410 * columns, 10 + 330 * rows)
    assert Path("out/thin-stages.png").is_file()


def test_outputs_never_share_a_name():
    names = ["x/a.jpg", "x/a.png", "x/A.bmp", "x/a-2.jpg", "x/a-mask.jpg", "y/a.jpg"]
    save(*names)
    result = run("saliency x y x/a.png -o out --mask --json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert len({path.name.lower() for path in Path("out").iterdir()}) == 2 * len(lines) == 12
    for line in lines:
        assert Image.open(line["saliency"]).size == Image.open(line["image"]).size
    assert {"image": "x/a-2.jpg", "saliency": "out/a-2.png", "mask": "out/a-2-mask.png"} in lines
    assert "its own name is taken" in result.stderr


@pytest.mark.parametrize("output", ["in", "in/out", "link", "other"])
def test_no_file_of_the_users_is_replaced_and_a_second_run_adds_nothing(output):
    save("in/a.png", "in/b.jpg", "other/b.png")
    Path("link").symlink_to("in")
    Path("other/a.png").symlink_to("../in/a.png")
    before = contents()
    run(f"saliency in -o {output} --svg")
    after = contents()
    assert before.items() < after.items()
    assert len(after) == len(before) + 4
    run(f"saliency in -o {output} --svg")
    assert contents() == after
    run(f"sketch in -o {output}")
    assert after.items() < contents().items()


def test_an_earlier_result_given_as_input_is_kept():
    save("a.png")
    run("sketch a.png -o out")
    before = contents()
    run("sketch out/a.png -o out")
    assert before.items() < contents().items()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("saliency none.jpg -o out", "does not exist"),
        ("saliency a.png -o a.png", "is a file"),
        ("saliency a.png -o out --method canny", "choose from"),
    ],
)
def test_mistakes(command, message):
    save("a.png")
    with pytest.raises(SketchtexError, match=message):
        run(command)
    assert list(contents()) == ["a.png"]
