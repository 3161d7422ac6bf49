import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sketchtex_rt
from devices import DEVICE
from sketchtex_export import reference
from sketchtex_rt import SketchtexError
from sketchtex_rt.gpu.arrays import on_gpu


def layer_cosines(queries, gallery, **options):
    if DEVICE == "cuda":
        gallery = [on_gpu(layer, np.float32) for layer in gallery]
    return np.asarray(sketchtex_rt.layer_cosines(queries, gallery, **options))


shapes = st.lists(
    st.tuples(st.integers(1, 70), st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=4
)


@given(shapes, st.integers(1, 11), st.integers(1, 19), st.booleans(), st.integers(0, 2**32))
def test_matches_the_reference(shapes, queries, images, relu, seed):
    rng = np.random.default_rng(seed)

    def maps(count):
        made = [rng.standard_normal((count, *shape), dtype=np.float32) for shape in shapes]
        return [layer.clip(min=0) for layer in made] if relu else made

    a, b = maps(queries), maps(images)
    expected = reference.layer_cosines([torch.tensor(x) for x in a], [torch.tensor(x) for x in b])
    np.testing.assert_allclose(layer_cosines(a, b), expected, atol=1e-6)
    pairs = min(queries, images)
    paired = layer_cosines([x[:pairs] for x in a], [x[:pairs] for x in b], paired=True)
    np.testing.assert_allclose(paired, expected.diagonal().T, atol=1e-6)


def test_hand_worked_case_with_a_zero_vector():
    # Three positions: alike, at 45 degrees, and zero.
    query = np.array([[[2, 1, 0], [0, 0, 0]]], np.float32)
    image = np.array([[[5, 1, 1], [0, 1, 1]]], np.float32)
    assert layer_cosines([query], [image])[0, 0, 0] == pytest.approx((1 + 0.5**0.5 + 0) / 3)


def test_takes_tensors_pooled_layers_and_any_memory_order():
    a = torch.randn(3, 8, 4, 5, generator=torch.Generator().manual_seed(0))
    ours = layer_cosines(
        [a.to(memory_format=torch.channels_last), a[:, :, 0, 0]], [a.double(), a[:, :, 0, 0]]
    )
    expected = reference.layer_cosines([a, a[:, :, :1, :1]], [a, a[:, :, :1, :1]])
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([(1, 4, 2, 3)], [(1, 4, 3, 2)]),
        ([(1, 4)], [(1, 4), (1, 4)]),
        ([(1, 4), (2, 4)], [(1, 4), (1, 4)]),
        ([(4,)], [(4,)]),
        ([(1, 0)], [(1, 0)]),
        ([], []),
    ],
)
def test_refuses_maps_that_do_not_match(a, b):
    with pytest.raises(SketchtexError):
        layer_cosines([np.ones(shape) for shape in a], [np.ones(shape) for shape in b])
