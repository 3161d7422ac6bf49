import csv
import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist, pdist
from sklearn.manifold import Isomap
from typer.testing import CliRunner

from sketchtex_rt import SketchtexError
from sketchtex_rt.cli import app
from sketchtex_rt.study.geodesics import geodesics
from sketchtex_rt.study.reports import report_space
from sketchtex_rt.study.similarity import Similarity, read_similarity
from sketchtex_rt.study.space import isomap


def similarity_of(points):
    points = np.reshape(points, (len(points), -1))
    return Similarity([f"p{n}" for n in range(len(points))], 1 - cdist(points, points))


def test_the_human_matrix_gives_the_known_residual_variances(data, tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_bytes(gzip.decompress((data / "perception/procedural-450.csv.gz").read_bytes()))

    CliRunner().invoke(app, ["study", "space", str(path), f"-o{tmp_path}", "--epsilon=0.5"])

    with (tmp_path / "residual_variance.csv").open() as file:
        curve = {int(row["dimension"]): float(row["value"]) for row in csv.DictReader(file)}
    known = {1: 0.476, 2: 0.137, 3: 0.075, 5: 0.053, 10: 0.053}
    assert {dimension: curve[dimension] for dimension in known} == pytest.approx(known, abs=0.002)
    with pytest.raises(SketchtexError, match=r"smallest that works is 0\.415\."):
        isomap(read_similarity(path), 0.41)


@pytest.mark.parametrize("dimensions", [1, 2, 4])
def test_the_knee_finds_a_planted_dimension_and_scikit_learn_agrees(dimensions):
    points = np.random.default_rng(dimensions).uniform(0, 0.5, (120, dimensions))
    space = isomap(similarity_of(points), 0.35)
    theirs = Isomap(n_neighbors=None, radius=0.35, n_components=dimensions).fit_transform(points)
    assert space.knee == dimensions
    np.testing.assert_allclose(pdist(space.coordinates[:, :dimensions]), pdist(theirs), atol=1e-5)


def test_items_at_distance_zero_stay_joined():
    chain = similarity_of([0, 0.3, 0.6, 0.6])
    chain.values[3, :2] = chain.values[:2, 3] = np.nan  # Only its twin leads to the last one.
    axis = isomap(chain).coordinates[:, 0]
    np.testing.assert_allclose(np.abs(axis - axis[0]), [0, 0.3, 0.6, 0.6], atol=1e-6)


def test_the_smallest_epsilon_in_the_message_works():
    apart = similarity_of([0, 0.1, 0.1 + 1 / 3, 0.5])
    with pytest.raises(SketchtexError, match=r"smallest that works is 0\.3334\."):
        isomap(apart, 0.3333)
    assert isomap(apart, 0.3334).knee == isomap(apart).knee == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.where(np.kron(np.eye(2), np.ones((2, 2))), 1, np.nan), "nobody compared"),
        (np.eye(4), "equally alike"),
        (np.eye(2), "from 3 to 5,000 items"),
    ],
)
def test_a_matrix_with_no_space_names_the_cause(values, message):
    with pytest.raises(SketchtexError, match=message):
        isomap(Similarity(list("abcd")[: len(values)], values))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,.5,0\n.5,1,.25\n0,.25,1", "123"),
        ("Means, wave 2\n1;0,5;0\n0,5;1;0,25\n0;0,25;1", "123"),
        ("Means, wave 2,\n1,.5,0\n.5,1,.25\n0,.25,1", "123"),
        ("1\n.5,1\n0,.25,1", "123"),
        ("a,b,c\n1,.5,0\n.5,1,.25\n0,.25,1", "abc"),
        ("a,1,.5,0\nb,.5,1,.25\nc,0,.25,1", "abc"),
        ("a,b,c\na,1,.5,0\nb,.5,1,.25\nc,0,.25,1", "abc"),
        (",A,B,C\na,1,.5,0\nb,.5,1,.25\nc,0,.25,1", "abc"),
        (",0,1,2\n0,1,.5,0\n1,.5,1,.25\n2,0,.25,1", "012"),
        ("0,1,2\n1,.5,0\n.5,1,.25\n0,.25,1", "012"),
        ("Study,2024\nitem,c,a,b\na,0,1,.5\nb,.25,.5,1\nc,1,0,.25", "abc"),
    ],
)
def test_a_matrix_comes_with_or_without_names(text, names, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    found = read_similarity(tmp_path / "m.csv")
    assert found.names == list(names)
    assert found.values.tolist() == [[1, 0.5, 0], [0.5, 1, 0.25], [0, 0.25, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("100,50,0\n50,100,25\n0,25,100", "Line 1.*'100' is not a similarity"),
        ("0,.5,1\n.5,0,.75\n1,.75,0", "not distances"),
        ("1,.5,0\n.5,1,.25", "2 rows and 3 columns"),
        ("#REF!,.5,0\n.5,1,.25\n0,.25,1", "Line 1.*'#REF!' is not"),
        (",a,b\na,1,0\nc,0,1", "see 'b'"),
    ],
)
def test_an_unclear_matrix_names_the_cause(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(SketchtexError, match=message):
        read_similarity(tmp_path / "m.csv")


def test_the_map_shows_each_image_where_it_lies(tmp_path):
    colours, places = [(255, 0, 0), (0, 255, 0), (0, 0, 255)], [0.0, 0.9, 0.3]
    (tmp_path / "images").mkdir()
    for number, colour in enumerate(colours):
        Image.new("RGB", (20, 20), colour).save(tmp_path / f"images/p{number}.png")
    similarity_of(places).write(tmp_path / "m.csv")

    report_space(tmp_path / "m.csv", tmp_path, images=tmp_path / "images")

    drawn = np.asarray(Image.open(tmp_path / "map.png").convert("RGB"))
    across = [np.nonzero((drawn == colour).all(axis=2))[1].mean() for colour in colours]
    assert np.argsort(across).tolist() == [0, 2, 1]
    header, *rows = csv.reader((tmp_path / "coordinates.csv").read_text().splitlines())
    assert header == ["item", "d1"]
    assert {name: float(x) for name, x in rows} == pytest.approx(
        {"p0": -0.4, "p1": 0.5, "p2": -0.1}
    )


@given(st.integers(2, 150), st.floats(0.02, 1), st.integers(0, 99))
def test_geodesics_are_scipys_shortest_paths(size, density, seed):
    rng = np.random.default_rng(seed)
    edges = np.where(rng.random((size, size)) < density, rng.integers(0, 50, (size, size)), np.inf)
    edges = np.minimum(edges, edges.T)
    np.fill_diagonal(edges, 0)
    assert (geodesics(edges) == shortest_path(csgraph_from_dense(edges, null_value=np.inf))).all()
