"""Word vectors of Linux text: Debian's linux-doc, manpages and manpages-dev."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.embedding_corpus import words
from benchmarks.harness import timed

QUERIES = ("linux", "kernel", "file")
MAPS = Path("build/benchmarks")

_ROFF = re.compile(r"^\.\\\".*|^\.\w+|\\f[A-Z]|\\\[\w+\]|\\\(\w\w", re.MULTILINE)
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://|0x)\S*")  # of mail, of the web, or in memory


def text_of(path: Path) -> str:
    return _ADDRESS.sub(" ", gzip.decompress(path.read_bytes()).decode(errors="replace"))


def manual_pages() -> list[Path]:
    """List the two packages' pages only, since other software installs thousands of its own."""
    lists = Path("/var/lib/dpkg/info").glob("manpages*.list")
    paths = (Path(line) for each in lists for line in each.read_text().splitlines())
    pages = (path for path in paths if path.match("/usr/share/man/man?/*.gz"))
    return sorted(path for path in pages if path.is_file() and not path.is_symlink())


def paragraphs() -> Iterator[str]:
    for path in sorted(Path("/usr/share/doc").glob("linux-doc*/Documentation/**/*.gz")):
        if "translations" not in path.parts and path.stem.endswith((".rst", ".txt")):
            yield from text_of(path).split("\n\n")
    for path in manual_pages():
        yield from (
            _ROFF.sub(" ", part) for part in re.split(r"\n\.(?:PP?|TP|SH)\b", text_of(path))
        )


def main() -> None:
    from sklm import EmbeddingLanguageModel
    from sklm.plot import WordMapDisplay

    print(f"\n{__doc__}")
    X = words(paragraphs())
    if (n_tokens := sum(map(len, X))) < 1_000_000:
        print("There is too little text. Install those packages.")
        return
    seconds, model = timed(lambda: EmbeddingLanguageModel(100, 10, random_state=0).fit(X))
    vectors, rate = model.word_vectors_, n_tokens * model.n_iter_ / seconds
    print(f"{n_tokens:,} tokens, {len(vectors):,} words, {model.n_iter_} passes in {seconds:.0f} s")
    print(f"{rate:,.0f} tokens/s on one thread: three passes over a billion take about", end=" ")
    print(
        f"{3e9 / rate / 60:.0f} minutes, more as a larger vocabulary misses the cache more often."
    )
    groups = {query: [query] for query in QUERIES}
    for query in QUERIES:
        neighbours = [word for word, _ in vectors.nearest(query, k=12)]
        print(f"{query}: {', '.join(neighbours)}")
        groups[query] += [word for word in neighbours if word not in QUERIES]
    MAPS.mkdir(parents=True, exist_ok=True)
    for method in ("pca", "tsne"):
        display = WordMapDisplay.from_vectors(vectors, groups, method=method)
        display.figure_.savefig(MAPS / f"linux-{method}.png", dpi=120)
    print(f"The maps are in {MAPS}.")
