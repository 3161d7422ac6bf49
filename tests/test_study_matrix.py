import csv
import shutil
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from observers import noisy_sorts, write_csv
from sketchtex_rt import SketchtexError
from sketchtex_rt.cli import app
from sketchtex_rt.study import matrix
from sketchtex_rt.study.matrix import class_matrix, consensus
from sketchtex_rt.study.reports import report_matrix
from sketchtex_rt.study.similarity import Similarity, read_similarity
from sketchtex_rt.study.sorts import read_sorts
from sketchtex_rt.study.store import read_records

STORED = Path(__file__).parent / "stored" / "study-1"

# Ann merges two of her three groups. Bob merges both of his. Cy merges none, and never saw e or f.
SORTS = """observer,item,group,merged_group,confidence
ann,a,1,x,0.5
ann,b,1,x,0.5
ann,c,2,x,0.5
ann,d,2,x,0.5
ann,e,3,,
ann,f,3,,
bob,a,1,x,0.25
bob,b,1,x,0.25
bob,c,1,x,0.25
bob,d,2,x,0.25
bob,e,2,x,0.25
bob,f,2,x,0.25
cy,a,1,,
cy,c,1,,
cy,b,2,,
cy,d,2,,
"""
EXPECTED = np.array(
    [
        [1, 2 / 3, 2.5 / 3, 0.75 / 3, 0.25 / 2, 0.25 / 2],
        [2 / 3, 1, 1.5 / 3, 1.75 / 3, 0.25 / 2, 0.25 / 2],
        [2.5 / 3, 1.5 / 3, 1, 1.25 / 3, 0.25 / 2, 0.25 / 2],
        [0.75 / 3, 1.75 / 3, 1.25 / 3, 1, 1 / 2, 1 / 2],
        [0.25 / 2, 0.25 / 2, 0.25 / 2, 1 / 2, 1, 1],
        [0.25 / 2, 0.25 / 2, 0.25 / 2, 1 / 2, 1, 1],
    ]
)


def consensus_of(text, folder):
    (folder / "sorts.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    sorts = read_sorts(folder / "sorts.csv")
    return consensus(sorts.sorts, sorts.items())


def cells_of(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_a_hand_worked_study_gives_exactly_its_matrix(tmp_path):
    assert (consensus_of(SORTS, tmp_path).similarity.values == EXPECTED).all()

    result = CliRunner().invoke(app, ["study", "matrix", f"{tmp_path}/sorts.csv", f"-o{tmp_path}"])

    assert "6 items, 3 observers" in result.stdout
    header, *rows = cells_of(tmp_path / "similarity.csv")
    assert header[1:] == [row[0] for row in rows] == list("abcdef")
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), EXPECTED, rtol=1e-9)
    assert cells_of(tmp_path / "votes.csv")[1] == ["a", "3", "3", "3", "3", "2", "2"]
    assert (tmp_path / "similarity.png").exists() and (tmp_path / "agreement.png").exists()


@pytest.mark.parametrize(
    "text",
    [
        SORTS.replace(",", ";").replace("0.", "0,"),
        "\ufeff" + SORTS.replace("\n", "\r\n"),
        SORTS.replace("observer,item,group,merged_group", " Observer, ITEM,Group,Merged group"),
        SORTS.replace("bob,a", "\n,,,,\nbob,a") + "\n\n",
        "Card sort, spring\nExported:;today\n\n" + SORTS.replace(",", ";").replace("0.", "0,"),
        "Card sort, spring\n" + SORTS + "End of report\n",
        SORTS.replace(",", "\t").replace("0.5", "50%"),
        SORTS.replace("0.25", '"0,25"').replace(",,", ",NA,NA"),
        SORTS.replace("bob,a", SORTS.split()[0] + "\nbob,a") + "cy,d,2,,\n",
        SORTS.replace("cy,a", "cy,\uff41").replace("cy,b", "cy,b\u00a0"),
        SORTS.replace("c,2,x,0.5", "c,2,x,").replace("d,2,x,0.5", "d,2,,"),
    ],
)
def test_sorts_as_people_save_them(text, tmp_path):
    assert (consensus_of(text, tmp_path).similarity.values == EXPECTED).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SORTS.replace("0.5", "0,5"), "Line 2.*more cells than the header"),
        (SORTS.replace("0.5", "4"), "Line 2.*'4' is not a confidence"),
        (SORTS.replace("0.5", ""), "lacks a confidence for ann"),
        (SORTS.replace("b,1,x,0.5", "b,1,x,0.6"), "Line 3.*two confidences"),
        (SORTS.replace("b,1,x,0.5", "b,1,y,0.5"), "Line 3.*both 'x' and 'y'"),
        (SORTS + "cy,a,2,,", "Line 18.*'a' in two groups"),
        (SORTS + "cy,e,,,", "Line 18.*no group"),
        (SORTS + "cy,e,NA,,", "Line 18.*'NA' for a group"),
        (SORTS + "Cy,e,2,,", "both 'Cy' and 'cy'"),
        (SORTS.replace("cy,a", "cy,A"), "both 'A' and 'a'"),
        (SORTS.replace("item", "thing"), "needs a header with the columns observer,item,group"),
        (SORTS.replace("merged_group", "merge"), "needs merged_group"),
        (SORTS.split()[0], "no rows"),
        (SORTS.replace("cy,a", '"cy,a'), "quote left open"),
        (SORTS.encode("utf-16"), "not UTF-8"),
        ("observer,item,group\n" + "".join(f"a,{n},1\n" for n in range(5001)), "the limits are"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_unclear_sorts_name_the_cause(text, message, tmp_path):
    with pytest.raises(SketchtexError, match=message):
        consensus_of(text, tmp_path)


def test_a_group_that_joined_later_keeps_its_own_confidence(tmp_path):
    text = "observer,item,group,merged_group,confidence\no,a,1,x,.8\no,b,2,x,.8\no,c,3,x,.3"
    assert consensus_of(text, tmp_path).similarity.values[0].tolist() == [1, 0.8, 0.3]


def test_cardsorts_columns_go_by_ids_where_labels_repeat(tmp_path):
    text = (
        "card_id,card_label,category_id,category_label,user_id\n1,Oak,1,wood,1\n2,Ash,1,wood,1\n"
        "3,Ash,2,other,1\n1,Oak,3,untitled,2\n2,Ash,4,untitled,2\n3,Ash,4,untitled,2"
    )
    found = consensus_of(text, tmp_path).similarity
    assert found.names == ["Ash (2)", "Ash (3)", "Oak"]
    assert found.values.tolist() == [[1, 0.5, 0.5], [0.5, 1, 0], [0.5, 0, 1]]


def test_unseen_pairs_stay_empty_and_formulas_stay_text(tmp_path):
    rows = [["observer", "item", "group", "class"], ["@o", "=1+1", 1, "+c"], ["@o", "b", 1, "d"]]
    rows += [["p", "b", 1, ""], ["p", "$x^$", 2, "d"]]
    report_matrix(write_csv(tmp_path / "sorts.csv", rows), tmp_path / "out")

    assert cells_of(tmp_path / "out/similarity.csv")[2] == ["'=1+1", "", "1", "1"]
    written = [
        cell for path in tmp_path.glob("out/*.csv") for row in cells_of(path) for cell in row
    ]
    assert {"'+c", "'@o"} <= {*written} and not any(
        cell.startswith(("=", "+", "@")) for cell in written
    )
    assert read_similarity(tmp_path / "out/similarity.csv").names == ["$x^$", "=1+1", "b"]


names = st.text("ab1=+-@',;\"\t\n é", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(names, min_size=2, max_size=5, unique=True), st.integers(0, 99))
def test_a_written_matrix_reads_back(tmp_path_factory, names, seed):
    values = np.random.default_rng(seed).choice([0, 0.25, np.nan], (len(names),) * 2)
    values = (values + values.T) / 2
    np.fill_diagonal(values, 1)
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    Similarity(names, values).write(path)
    found = read_similarity(path)
    assert found.names == names
    np.testing.assert_array_equal(found.values, values)


def test_the_class_matrix_averages_pairs_of_different_items(tmp_path):
    found = class_matrix(consensus_of(SORTS, tmp_path).similarity, list("xxyyyz"))
    assert found.names == ["x", "y", "z"]
    np.testing.assert_allclose(found.values[0], [2 / 3, (5.5 / 3 + 1 / 3 + 0.25) / 6, 0.125])
    assert np.isnan(found.values[2, 2])


@pytest.mark.parametrize("seen", [1.0, 0.7])
def test_agreement_is_the_correlation_over_shared_pairs(seen, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "_SCORES_AT_ONCE", 300)
    kinds, families = (
        {f"i{n}": "pqrs"[n % 4] for n in range(20)},
        dict(zip("pqrs", "xxyy", strict=True)),
    )
    rows = noisy_sorts(kinds, families, 4, np.random.default_rng(1), seen=seen)
    sorts = read_sorts(write_csv(tmp_path / "sorts.csv", rows)).sorts

    def score(sort, a, b):
        both = a in sort.group_of and b in sort.group_of
        return sort.between[sort.group_of[a], sort.group_of[b]] if both else np.nan

    scores = np.ma.masked_invalid([[score(s, *p) for p in combinations(kinds, 2)] for s in sorts])

    def correlation(x, y):
        both = ~np.ma.getmaskarray(x + y)
        return np.corrcoef(x[both], y[both])[0, 1]

    found = consensus(sorts, list(kinds))
    expected = [[correlation(x, y) for x in scores] for y in scores]
    np.testing.assert_allclose(found.agreement.values, expected)
    assert found.with_the_rest[0] == pytest.approx(correlation(scores[0], scores[1:].mean(axis=0)))


def test_noisy_observers_recover_planted_kinds_and_families(tmp_path):
    kinds = {f"k{n % 6}/{n}.jpg": f"k{n % 6}" for n in range(60)}
    families = {f"k{n}": f"f{n // 2}" for n in range(6)}
    rows = noisy_sorts(kinds, families, 20, np.random.default_rng(2), slips=0.25, seen=0.8)
    rows += [["careless", item, n // 10, "", ""] for n, item in enumerate(kinds)]

    found = report_matrix(write_csv(tmp_path / "sorts.csv", rows), tmp_path)

    planted = [kinds[name] for name in found.similarity.names]
    for truth in (planted, [families[kind] for kind in planted]):
        clusters = AgglomerativeClustering(len({*truth}), metric="precomputed", linkage="average")
        assert adjusted_rand_score(truth, clusters.fit_predict(1 - found.similarity.values)) == 1
    assert found.agreement.names[found.with_the_rest.argmin()] == "careless"
    nearest_classes = read_similarity(tmp_path / "classes.csv").values.argsort()[:, -2]
    assert nearest_classes.tolist() == [1, 0, 3, 2, 5, 4]


def test_stored_records_of_format_1_give_their_matrix(caplog):
    """Never remake these files: they stand for the records that users have."""
    sorts = read_records(STORED)
    found = consensus(sorts.sorts, sorts.items()).similarity

    assert "Left out Cy, who is still grouping" in caplog.text
    assert found.names == [f"{name}.png" for name in "abcdef"]
    # Ann: ab and cd at 0.8, then with ef at 0.2. Bo: abc and def, unmerged.
    np.testing.assert_allclose(found.values[0], [1, 1, 0.9, 0.4, 0.1, 0.1])
    np.testing.assert_allclose(found.values[3], [0.4, 0.4, 0.5, 1, 0.6, 0.6])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "has format 2, and this sketchtex reads format 1"),
        ("0.8", "8", "merges.0.confidence"),
        ('"finished"', "finished", "not JSON"),
        ('"dealt": 2', '"dealt": 1', "must hold dealt images"),
    ],
)
def test_a_newer_or_damaged_record_is_refused(old, new, message, tmp_path):
    ann = next(Path(shutil.copytree(STORED, tmp_path / "study")).glob("observers/ann*"))
    ann.write_text(ann.read_text().replace(old, new))
    with pytest.raises(SketchtexError, match=f"{ann.name}.*{message}"):
        read_records(tmp_path / "study")


def test_results_never_replace_their_source(tmp_path):
    (tmp_path / "observers.csv").write_text(SORTS)
    with pytest.raises(SketchtexError, match="would overwrite"):
        report_matrix(tmp_path / "observers.csv", tmp_path)
    assert (tmp_path / "observers.csv").read_text() == SORTS


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = CliRunner().invoke(app, ["study", "matrix", "sorts.csv", "-o", "out"])
    assert "pip install '.[study]'" in str(result.exception)
