"""CoNLL and CoNLL-U files."""

import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sklm.io import read_conll, read_conllu, write_conll, write_conllu

X, Y = [["in", "Orléans"], ["#tag", "#"]], [["O", "B-LOC"], ["O", "SYM"]]
CONLL = "in\tO\nOrléans\tB-LOC\n\n#tag\tO\n#\tSYM\n"


def conllu_line(number, word, tag):
    return "\t".join([number, word, "_", tag, *"______"]) + "\n"


CONLLU = "".join(
    "# text = a comment\n" + "".join(map(conllu_line, "12", words, tags)) + "\n"
    for words, tags in zip(X, Y, strict=True)
)

HABITS = {
    "clean": str,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "no last line end": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n\n", "\n\t\n \n\n"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
    "title": lambda text: "# The places of France\n" + text,
}

each_format = pytest.mark.parametrize(
    ("read", "write"), [(read_conll, write_conll), (read_conllu, write_conllu)], ids=["conll", "u"]
)


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "corpus").write_bytes(text.encode())
        return tmp_path / "corpus"

    return write


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(
    ("read", "text"),
    [(read_conll, CONLL), (read_conll, CONLL.replace("\t", "  ")), (read_conllu, CONLLU)],
    ids=["tabs", "spaces", "conllu"],
)
def test_files_as_users_save_them(read, text, habit, save):
    assert read(save(HABITS[habit](text))) == (X, Y)


@pytest.mark.parametrize(
    "head",
    [
        "Token\tTAG\n",
        "-DOCSTART-\tO\n\n",
        "# Places\nword\tlabel\n",
        "\nword\ttag\n",
        "-DOCSTART-\tO\n",
        "# id = 1\n",
    ],
    ids=repr,
)
def test_what_is_no_token_is_skipped(head, save):
    assert read_conll(save(head + CONLL)) == (X, Y)


@pytest.mark.parametrize("title", ["# Places\n", "## Places\n\n", "# Places\nword tag\n"], ids=repr)
def test_a_title_with_as_many_words_as_there_are_columns(title, save):
    text = title + CONLL.replace("\t", " ").replace("\n\n", "\n\n# newdoc\n")
    assert read_conll(save(text)) == (X, Y)


def test_a_number_sign_that_starts_a_sequence_is_a_token(save):
    assert read_conll(save("# sym\n+ sym\n\n# X\n")) == ([["#", "+"], ["#"]], [["sym"] * 2, ["X"]])
    assert read_conll(save("# #\n1 CD\n")) == ([["#", "1"]], [["#", "CD"]])
    with pytest.raises(ValueError, match=r"line 1: '# SYM' may be a title.*-DOCSTART-"):
        read_conll(save("# SYM\n1 NUM\n"))
    assert read_conll(save("-DOCSTART- O\n# SYM\n1 NUM\n")) == ([["#", "1"]], [["SYM", "NUM"]])


def test_quoted_fields(save):
    path = save('word,tag\n",",PUNCT\n"say ""hi""",X\n,\nb,Y\n')
    assert read_conll(path, separator=",") == ([[",", 'say "hi"'], ["b"]], [["PUNCT", "X"], ["Y"]])


@pytest.mark.parametrize("mark", ";,|")
def test_a_separator_is_not_mistaken_for_spaces(mark, save):
    path = save(f"# Places\nNew York{mark}LOC\n{mark}\nLos Angeles{mark}LOC\n")
    with pytest.raises(ValueError, match=f"line 2: .*separator='[{mark}]'"):
        read_conll(path)
    assert read_conll(path, separator=mark) == ([["New York"], ["Los Angeles"]], [["LOC"]] * 2)
    assert read_conll(save(f"cats N{mark}PL\n"), separator=" ") == ([["cats"]], [[f"N{mark}PL"]])
    assert read_conll(save(f"{mark} PUNCT\n")) == ([[mark]], [["PUNCT"]])


@pytest.mark.parametrize(
    "text",
    [
        "Tag\tToken\nO\tin\nLOC\tOslo\n\nO\there\n",
        "word tag remarks\nin O ok\nOslo LOC ok\n\nhere O ok\n",
        "sentence_id\tword\tpos\tner\n7\tin\tP\tO\n7\tOslo\tN\tLOC\n8\there\tA\tO\n",
        "Sentence #\tWord\tTag\none\tin\tO\n\tOslo\tLOC\ntwo\there\tO\n",
        "sentence_id\tword\ttag\n7\tin\tO\n\t\t\n7\tOslo\tLOC\n\n8\there\tO\n",
        '"word"\t"tag"\n"in"\t"O"\n"Oslo"\t"LOC"\n\n"here"\t"O"\n',
    ],
    ids=["order", "extra column", "sentence ids", "ids given once", "empty rows", "all quoted"],
)
def test_tables_as_other_programs_export_them(text, save):
    assert read_conll(save(text)) == ([["in", "Oslo"], ["here"]], [["O", "LOC"], ["O"]])


def test_a_chosen_column_overrides_the_header(save):
    assert read_conll(save("word pos ner\nin ADP O\n"), tag_column=1) == ([["in"]], [["ADP"]])


def test_an_open_quote_in_the_first_line_is_reported(save):
    with pytest.raises(ValueError, match=r"line 1: .*quotes"):
        read_conll(save('",PUNCT\n'), separator=",")


def test_columns_can_be_chosen(save):
    path = save("1 in ADP O\n2 Oslo PROPN B-LOC\n")
    assert read_conll(path, token_column=1, tag_column=2) == ([["in", "Oslo"]], [["ADP", "PROPN"]])
    with pytest.raises(ValueError, match="token_column=1"):
        read_conll(path)
    with pytest.raises(ValueError, match="line 1: there are only 4 columns"):
        read_conll(path, token_column=4)


def test_multiword_tokens_and_empty_nodes_are_skipped(save):
    lines = map(conllu_line, ["1-2", "1", "2", "2.1"], ["du", "de", "le", "x"], "_AD_")
    assert read_conllu(save("".join(lines))) == ([["de", "le"]], [["A", "D"]])


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_conll, "a\tO\nb\n", "line 2: .*one column"),
        (read_conllu, "1.0\ta" + "\t_" * 8, "line 1: the ID is '1.0'"),
        (read_conll, "a,O\n", "line 1: .*separator"),
        (read_conll, "a\tO\n\nb\tO\tO\n", "line 3: there are 3 columns"),
        (read_conll, "a\tO\n\tO\n", "line 2: .*empty"),
        (read_conll, "Places\n" + CONLL, "line 1: .*title"),
        (read_conll, "sentence_id\ttag\n1\tO\n", "line 1: no column is called 'token'"),
        (read_conllu, CONLL, "line 1: .*10 columns"),
        (read_conllu, CONLLU.replace("2\t#", "3\t#"), "line 7: the ID is '3'"),
        (read_conllu, CONLLU.replace("B-LOC", ""), "line 3: .*empty"),
    ],
)
def test_a_fault_is_reported_with_its_line(read, text, message, save):
    with pytest.raises(ValueError, match=message):
        read(save(text))


FIELD = st.sampled_from(["#", "# a", "=", "1", "_", "word", "tag", "a b", '"', "é", "a\u2028b"])


@each_format
@given(st.lists(st.lists(st.tuples(FIELD, FIELD), min_size=1, max_size=3), max_size=3))
@example([[("word", "tag")], [("#", "=")]])
@example([[("tag", "word")]])
@example([[('"a"', '"b"')]])
def test_what_is_written_is_read_back(read, write, tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "written.gz"
    X, y = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
    write(path, X, y)
    assert read(path) == (X, y)


@each_format
@pytest.mark.parametrize("row", [[], [""], ["a\tb"], ["a\n"], [" a"], [None]], ids=repr)
def test_a_refused_row_leaves_the_old_file(read, write, row, tmp_path):
    write(tmp_path / "corpus", X, Y)
    with pytest.raises(ValueError, match="Row 1 "):
        write(tmp_path / "corpus", [["new"], row], [["O"], ["O"] * len(row)])
    assert read(tmp_path / "corpus") == (X, Y)
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_a_token_that_readers_skip_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Row 0 of X has -DOCSTART-"):
        write_conll(tmp_path / "a", ["a -DOCSTART-"], [["O", "O"]])


def test_another_column_of_conllu(tmp_path):
    write_conllu(tmp_path / "a", ["a b"], [[2, 0]], tag="head")
    assert read_conllu(tmp_path / "a", tag="HEAD")[1] == [["2", "0"]]
    assert read_conllu(tmp_path / "a")[1] == [["_", "_"]]


def test_real_corpora(data):
    X, y = read_conllu(data / "ud-ewt" / "en_ewt-ud-dev.conllu.gz")
    assert (len(X), len({tag for row in y for tag in row})) == (2001, 17)
    X, y = read_conll(data / "uner-ewt" / "en_ewt-ud-dev.iob2.gz", token_column=1, tag_column=2)
    assert (len(X), sum(map(len, X))) == (2001, 25_149)
    assert sum(tag.startswith("B-") for row in y for tag in row) == 966
