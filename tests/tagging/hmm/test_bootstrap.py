"""Bootstrapping, and curation through a table."""

import csv
import io
import pickle
import unicodedata
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sklm import HMMTagger
from sklm.cli._records.cells import is_formula
from sklm.io import read_conll
from sklm.tagging import Proposal, Proposals
from sklm.tagging._hmm import proposals

LISTS = {
    "color": {"red": 1, "blue": 1, "orange": 2},
    "item": ["mug", "hat", "orange"],
    "été": ["sun"],
}
X = ["hat red", "red mug", "mug blue", "", "hat red", "sun hat", "orange", "sun mug", "red red hat"]
GIVEN = {("color", "item"): 1}
DECIDED = GIVEN | {("item", "color"): 1, ("été", "item"): 0, ("color",): 0, ("été", "été"): 1}
TABLE = """\
pattern,count,confidence,examples,decision,correction
item color,3,0.9,"hat red | mug, blue",accept,
été item,2,0.8,sun hat,reject,
color,1,0.5,orange,,été été
color color item,1,0.5,red red hat,,
"""


@pytest.fixture
def tagger():
    return HMMTagger(lexicons=LISTS, patterns=["color item"]).fit()


def test_basic_takes_each_words_likeliest_tag(tagger):
    found = tagger.set_params(word_smoothing=0).fit().bootstrap([*X, "red yak"], "basic")
    assert found == [
        Proposal(("item", "color"), 3, pytest.approx(1), ("hat red", "mug blue")),
        Proposal(("été", "item"), 2, pytest.approx(1), ("sun hat", "sun mug")),
        Proposal(("color", "color", "item"), 1, pytest.approx(1), ("red red hat",)),
        Proposal(("color",), 1, pytest.approx(2 / 3), ("orange",)),
    ]


@pytest.mark.parametrize("order", [1, 2])
def test_refined_gathers_what_predict_finds(order):
    tagger = HMMTagger(order, lexicons=LISTS, patterns=["color item"], alpha=1).fit()
    texts = [f"{a} {b}" for a in X for b in ("yak", "orange", "sun")]
    paths = tagger.predict(texts)
    frame = pd.DataFrame(
        {
            "text": [" ".join(text.split()) for text in texts],
            "p": np.exp(tagger.log_proba(texts, paths)),
        }
    )
    groups = dict(list(frame.groupby([" ".join(path) for path in paths])))
    del groups["color item"]
    found = tagger.bootstrap(iter(texts), "refined", n_examples=1)
    assert len(found) == len(groups) > 3
    for each in found:
        own = groups[" ".join(each.pattern)]
        assert (each.count, each.confidence) == (len(own), pytest.approx(own.p.mean()))
        assert own.p[own.text == each.examples[0]].max() == pytest.approx(own.p.max())
    assert np.diff([each.count * each.confidence for each in found]).max() <= 1e-12


def test_batches_and_threads_add_up(tagger):
    many = X * 3000
    counts = [(each.pattern, 3000 * each.count) for each in tagger.bootstrap(X)]
    found = tagger.set_params(n_jobs=2).bootstrap(many)
    assert [(each.pattern, each.count) for each in found] == counts


def test_the_most_confident_examples_are_kept():
    lexicons = {"A": {f"w{i}": 2 + i for i in range(40)}, "B": [f"w{i}" for i in range(40)]}
    words = [f"w{i * 7 % 40}" for i in range(40)]
    (found,) = HMMTagger(lexicons=lexicons).fit().bootstrap(words, "basic")
    assert (found.count, found.examples) == (40, ("w39", "w38", "w37"))


def test_options_narrow_the_proposals(tagger):
    everything = tagger.bootstrap(X, "basic")
    for options, keep in [
        ({"min_count": 2}, lambda each: each.count >= 2),
        ({"min_confidence": 0.6}, lambda each: each.confidence >= 0.6),
        ({"max_length": 2}, lambda each: len(each.pattern) <= 2),
    ]:
        assert (
            everything
            != tagger.bootstrap(X, "basic", **options)
            == list(filter(keep, everything))
            != []
        )
    assert tagger.bootstrap([]).to_frame().shape == (0, 6)


@pytest.mark.parametrize("method", ["basic", "refined"])
def test_proposals_obey_the_constraints(method):
    tagger = HMMTagger(lexicons={"B-A": ["a"], "I-A": ["b"]}, constraints="bio").fit()
    assert [each.pattern for each in tagger.bootstrap(["b b"], method)] == [("B-A", "I-A")]


def test_the_patterns_of_tagged_sequences_are_known(tagger):
    tagger.fit(["mug red"], [["item", "color"]]).partial_fit(
        ["sun hat", "x"], [["été", "item"], ["A"]]
    )
    found = pickle.loads(pickle.dumps(tagger)).bootstrap(X, "basic")
    assert {each.pattern for each in found} == {("color",), ("color", "color", "item")}


@pytest.mark.parametrize("tags", [(1, 2), ("first name", "last name")])
def test_the_cells_of_a_table_can_be_accepted_and_rejected(tags):
    tagger = HMMTagger(lexicons={tags[0]: ["ann"], tags[1]: ["lee"]}).fit()
    cells = tagger.bootstrap(["ann lee", "ann lee", "lee ann"]).to_frame()["pattern"]
    assert tagger.curate(accept=cells[:1], reject=cells[1:]).patterns_ == {tags: 1, tags[::-1]: 0}


@pytest.mark.parametrize("drop", [True, False])
def test_the_patterns_may_be_the_index(tagger, drop):
    table = pd.read_csv(io.StringIO(TABLE)).set_index("pattern", drop=drop)
    assert tagger.curate(table).patterns_ == DECIDED


def test_decisions_are_counted_once_and_never_proposed_again(tagger):
    table = tagger.bootstrap(X, "basic").to_frame().set_index("pattern")
    table.loc[["item color", "été item"], "decision"] = ["accept", "reject"]
    table.loc["color", "correction"] = "été été"
    tagger.curate(table.reset_index()).curate(table.reset_index())
    assert tagger.patterns_ == DECIDED
    expected = HMMTagger(lexicons=LISTS, patterns=["color item", "item color", "été été"]).fit()
    assert_allclose(tagger.transitions_, expected.transitions_)
    for later in (
        pickle.loads(pickle.dumps(tagger)).partial_fit(["mug"], [["item"]]),
        clone(tagger).set_params(patterns=tagger.patterns_).fit(),
    ):
        assert [each.pattern for each in later.bootstrap(X, "basic")] == [
            ("color", "color", "item")
        ]
    assert tagger.fit().patterns_ == GIVEN


def test_a_decision_can_be_reversed(tagger):
    before, best = tagger.transitions_, tagger.bootstrap(X, "basic")[:1]
    assert best.to_frame()["pattern"].tolist() == ["item color"]
    assert not np.allclose(tagger.curate(accept=best).transitions_, before)
    assert_allclose(tagger.curate(reject=["item color"]).transitions_, before)


def test_curating_keeps_what_baum_welch_learnt(tagger):
    before = tagger.fit(X).score_samples(X)
    assert_allclose(tagger.curate(reject=[["item"]]).score_samples(X), before)
    assert tagger.n_iter_ == 2


SAVED = {
    "clean": TABLE,
    "excel": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + TABLE.replace(",", ";").replace("0.", "0,"),
    "tabs": TABLE.replace(",", "\t"),
    "title and gaps": "Patterns to review,,\n\n" + TABLE.replace("\n", ",,\n,,,,,\n\n"),
    "upper case": TABLE.upper(),
    "spaces": TABLE.replace(",", ", ").replace("item color", " item\xa0 color "),
    "short rows": TABLE.replace(",\n", "\n"),
    "decomposed": unicodedata.normalize("NFD", TABLE),
    "yes and no": TABLE.replace("accept", "Yes").replace("reject", "FALSE"),
    "pasted twice": TABLE + TABLE,
    "line break in a cell": TABLE.replace(" | ", "\n"),
    "other columns": (
        "note,Correction,Decision,Pattern\nx,,y,item color\n,,n,été item\n,été été,correct,color"
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_a_spreadsheet_saves_it(tagger, form, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(SAVED[form].encode())
    assert tagger.curate(path).patterns_ == DECIDED


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])
def test_a_frame_with_nulls(tagger, read, tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE, "utf-8")
    assert tagger.curate(read(path)).patterns_ == DECIDED


def test_another_encoding_is_asked_for(tagger, tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE, "cp1252")
    with pytest.raises(ValueError, match=r"line 3.*encoding='cp1252'"):
        tagger.curate(path)
    assert tagger.curate(str(path), encoding="cp1252").patterns_ == DECIDED


@pytest.mark.filterwarnings("ignore:The tag .* is learnt as a class")
def test_odd_tags_and_formulas_stay_text(tmp_path):
    tags = ["=1+1", "+x", "-LRB-", "@me", "＝1", "'＋", "'=", "''", '"', "two words", "", 7, -1]
    words = [f"{'=+-@'[i % 4]}SUM(A{i})" for i in range(len(tags))]
    tagger = HMMTagger(lexicons={tag: [word] for tag, word in zip(tags, words, strict=True)}).fit()
    found = tagger.bootstrap([*words, " ".join(words)], "basic")
    found.to_csv(path := tmp_path / "table.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@＝"))]
    assert [row[3] for row in rows] == [f"'{each.examples[0]}" for each in found]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([*row[:4], "accept"] for row in rows)])
    expected = {(tag,): 1 for tag in tags} | {tuple(tags): 1}
    assert tagger.curate(path).patterns_ == expected
    assert tagger.fit().curate(found.to_frame().assign(decision=True)).patterns_ == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reject", "maybe", "line 3: the decision is 'maybe'"),
        ("reject", "correct", "line 3: .*'correction' is empty"),
        ("été été", "été colour", "line 4: 'colour' is not a tag"),
        ("été item,", ",", "line 3: .*no pattern"),
        ("été item,", "item color,", "line 3: .*opposite decision.*line 2"),
        ("sun hat,reject,", "sun,,,reject", "line 3: .*right of the 6 named columns"),
        ("sun hat", '"sun hat', "line 3: .*quotes"),
        ("pattern,", "tags,", "no header"),
        ("count", "Decision", "line 1: two columns"),
    ],
)
def test_a_faulty_file_is_explained_and_changes_nothing(tagger, old, new, message, tmp_path):
    (path := tmp_path / "table.csv").write_text(TABLE.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=message):
        tagger.curate(path)
    assert tagger.patterns_ == GIVEN


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": Proposals()}, "use accept="),
        ({"table": pd.DataFrame({"pattern": ["item"]})}, "columns 'pattern' and 'decision'"),
        ({"table": pd.DataFrame({"pattern": ["item"], "decision": [2]})}, "Row 0 of the table"),
        ({"accept": "color item"}, "accept must be a list"),
        ({"reject": ["colour"]}, "reject: 'colour' is not a tag"),
        ({"reject": [["colour"]]}, "reject has the tag 'colour'"),
        ({"accept": ["item"], "reject": [("item",)]}, "in accept and in reject"),
    ],
)
def test_bad_decisions(tagger, arguments, message):
    with pytest.raises(ValueError, match=message):
        tagger.curate(**arguments)


@pytest.mark.parametrize(
    "name", ["method", "min_count", "min_confidence", "n_examples", "max_length"]
)
def test_bad_options(tagger, name):
    with pytest.raises(ValueError, match=name):
        tagger.bootstrap(X, **{name: -1})
    with pytest.raises(NotFittedError):
        clone(tagger).bootstrap(X)


def test_bootstrapping_helps_on_product_queries(data):
    (texts, tags), dev = (
        read_conll(data / "product-queries" / f"{name}.conll.gz") for name in ("train", "dev")
    )
    half, lexicons = len(texts) // 2, {}
    for word, tag in zip(np.concatenate(texts[:half]), np.concatenate(tags[:half]), strict=True):
        lexicons.setdefault(tag, []).append(word)
    patterns = [pattern for pattern, _ in Counter(map(tuple, tags[:half])).most_common(5)]
    tagger = HMMTagger(lexicons=lexicons, patterns=patterns).fit()
    before = tagger.score(*dev)
    assert tagger.curate(accept=tagger.bootstrap(texts[half:])).score(*dev) > before + 0.02


def test_an_open_file_with_a_stray_byte():
    tagger = HMMTagger(lexicons={"a": ["x"], "b": ["y"]}).fit()
    file = io.BytesIO(b"pattern,examples,decision\na b,caf\xe9,accept\n")
    assert tagger.curate(file, errors="replace").patterns_ == {("a", "b"): 1.0}


def test_the_table_and_the_command_take_the_same_cells_for_formulas():
    for cell in map("".join, product("=+-@＝＋－＠ \t\r\n\u3000a1", repeat=3)):
        assert (proposals._as_text(cell) != cell) == is_formula(cell)
