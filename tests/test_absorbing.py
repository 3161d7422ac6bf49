import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from sketchtex_export import photo_sketch_reference as reference
from sketchtex_rt import SketchtexError, _core, absorption_probabilities


@st.composite
def graphs(draw, symmetric):
    """Connected, with weights over five orders of magnitude, and some of its nodes."""
    rng, nodes = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(2, 90))
    reach, density = draw(st.integers(1, nodes)), draw(st.floats(0, 1))
    gaps = abs(np.subtract.outer(range(nodes), range(nodes)))
    joined = (gaps == 1) | ((gaps <= reach) & (rng.random(gaps.shape) < density))
    weights = joined * 10 ** rng.uniform(-5, 0, gaps.shape)
    order = rng.permutation(nodes) if draw(st.booleans()) else np.arange(nodes)
    weights = (weights + weights.T if symmetric else weights)[np.ix_(order, order)]
    return weights, rng.permutation(nodes)[: draw(st.integers(1, nodes - 1))]


@given(graphs(symmetric=False))
def test_a_directed_graphs_probabilities_satisfy_its_equations(graph):
    weights, absorbing = graph
    free = np.setdiff1d(range(len(weights)), absorbing)
    found = absorption_probabilities(weights, absorbing)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-12)
    np.testing.assert_array_equal(found[absorbing], np.eye(len(absorbing)))
    steps = weights[free] / weights[free].sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found[free], steps @ found, atol=1e-12)
    np.testing.assert_array_equal(
        absorption_probabilities(sparse.csr_array(weights), absorbing), found
    )


@given(graphs(symmetric=True))
def test_the_papers_chain_matches_the_reference(graph):
    H, copied = graph[0], np.sort(graph[1])
    chain, nodes = reference.Chain(H, copied), len(H)
    with_copies = np.pad(np.hstack([H, chain.Z]), ((0, len(copied)), (0, 0)))
    found = absorption_probabilities(with_copies, nodes + np.arange(len(copied)))[:nodes]
    np.testing.assert_allclose(found, chain.probabilities(), atol=1e-6)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-12)
    if len(copied) >= 5:  # With fewer, the first pass may be level but for rounding.
        first, second = _core.rank_nodes(H, np.isin(range(nodes), copied))
        np.testing.assert_allclose(first, chain.first_pass(), atol=1e-3)
        np.testing.assert_allclose(second, chain.second_pass(first), atol=1e-3)


def test_the_gamblers_ruin():
    steps = 0.6 * np.eye(11, k=1) + 0.4 * np.eye(11, k=-1)
    wins = (1 - (2 / 3) ** np.arange(11)) / (1 - (2 / 3) ** 10)
    np.testing.assert_allclose(
        absorption_probabilities(steps, [10, 0]), np.c_[wins, 1 - wins], atol=1e-14
    )
    flags = np.isin(range(11), [0, 10])
    np.testing.assert_allclose(absorption_probabilities(steps.tolist(), flags)[:, 1], wins)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e308])
def test_exits_far_weaker_than_rounding_still_share_out_the_walks(scale):
    weights = np.array([[0, 1, 1e-30, 0], [1, 0, 0, 3e-30], [0] * 4, [0] * 4])
    found = absorption_probabilities(scale * weights, [2, 3])
    np.testing.assert_allclose(found[:2], [[0.25, 0.75]] * 2)


def test_a_long_shuffled_path_is_put_in_order_first():
    nodes = 200_000
    order = np.random.default_rng(0).permutation(nodes)
    path = sparse.coo_array((np.ones(nodes - 1), (order[1:], order[:-1])), (nodes, nodes))
    found = absorption_probabilities(path + path.T, order[[0, -1]])
    np.testing.assert_allclose(found[order, 1], np.linspace(0, 1, nodes), atol=1e-9)


@pytest.mark.parametrize(
    ("weights", "absorbing", "message"),
    [
        ([[0, 1, 0], [1, 0, 0], [0, 0, 1]], [0], "Node 2 can never be absorbed"),
        ([[0, 1, 0], [0, 0, 1], [0, 1, 0]], [0], "Node 1 can never be absorbed"),
        ([[0, 1], [-1, 0]], [0], "from node 1 to node 0 is negative"),
        ([[0, np.nan], [1, 0]], [0], "from node 0 to node 1 is NaN"),
        ([[0, 1], [np.inf, 0]], [0], "is infinite"),
        ([[0, 1], [1, 0]], [], "at least one absorbing"),
        ([[0, 1], [1, 0]], [2], "must be nodes of the graph"),
        ([[0, 1], [1, 0]], [0, 0], "listed once"),
        ([[0, 1], [1, 0]], [-1], "by number"),
        ([[0, 1], [1, 0]], [0.5], "by number"),
        ([[0, 1, 1], [1, 0, 1]], [0], "square"),
        ([[0, 1], [1]], [0], "one length"),
        ([["a"]], [0], "real numbers"),
        (sparse.eye_array(10**6, k=-1), range(1000), "too large"),
    ],
)
def test_a_bad_graph_gets_a_clear_error(weights, absorbing, message):
    with pytest.raises(SketchtexError, match=message):
        absorption_probabilities(weights, absorbing)
