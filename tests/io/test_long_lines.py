"""Every reader refuses an endless line without reading it whole."""

import gzip
from functools import partial

import pytest

from sklm import MarkovLanguageModel, WordVectors
from sklm.io import _conllu, _text, read_conll, read_conllu, read_text, read_xml, write_conllu
from tests.faults.meters import memory_cap, needs_linux

WV = WordVectors(["tea"], [[1]])
READERS = {
    "conll": read_conll,
    "conllu": read_conllu,
    "xml": read_xml,
    "arpa": MarkovLanguageModel.from_arpa,
    "word2vec": WordVectors.from_word2vec,
    "binary": partial(WordVectors.from_word2vec, binary=True),
    "glove": WordVectors.from_glove,
    "pairs": WV.evaluate_similarity,
    "analogies": WV.evaluate_analogies,
}
FIRST_LINES = {"xml": b"<a>\n", "word2vec": b"1 1\n", "binary": b"1 1\n"}


@needs_linux
@pytest.mark.parametrize("name", READERS)
def test_a_line_of_four_gigabytes_is_refused_in_little_memory(name, tmp_path):
    path = tmp_path / "endless.gz"
    first = gzip.compress(FIRST_LINES.get(name, b"\n"))
    path.write_bytes(first + gzip.compress(b"x" * 2**20) * 2**12)
    with memory_cap(256), pytest.raises(ValueError, match=r"(line 2|word 1): .* 50,000,000"):
        READERS[name](path)


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_line_of_text_may_be_as_long_as_a_sequence(end, tmp_path, monkeypatch):
    monkeypatch.setattr(_text, "MAX_ROW_LENGTH", 4)
    path = tmp_path / "a.txt"
    path.write_bytes(f"\ufeffчаёк\r\nчаёк{end}".encode())
    assert list(read_text(path)) == ["чаёк", "чаёк"]
    path.write_bytes(f"tea\nчайку{end}".encode())
    with pytest.raises(ValueError, match=r"line 2: .*limit of 4 characters"):
        list(read_text(path))


def test_no_line_is_written_that_would_be_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_conllu, "MAX_LINE_LENGTH", len("# text = a b"))
    path = tmp_path / "a.conllu"
    write_conllu(path, ["a b", "a b c"], [["X"] * 2, ["X"] * 3])
    assert [line for line in path.read_text().splitlines() if "text" in line] == ["# text = a b"]
    with pytest.raises(ValueError, match=r"Row 0 .*1,000,001 characters"):
        write_conllu(path, [["x" * 1_000_001]], [["X"]])
