"""Word vectors beside gensim, 100 dimensions and a window of 10. Quality is Spearman on MEN."""

from collections.abc import Callable
from functools import partial

from benchmarks.embedding_corpus import (
    GCIDE,
    HELD_OUT,
    similarity_pairs,
    spearman,
    wikitext_and_gcide,
)
from benchmarks.harness import Report, Result, race, timed

Corpus = Callable[[], list[list[str]]]


def judged(seconds: float, vectors: object) -> Result:
    scores = {name: spearman(vectors, pairs) for name, pairs in similarity_pairs().items()}
    return Result(seconds, scores["MEN"], scores)


def sklm_fits(corpus: Corpus, n_jobs: int) -> Result:
    from sklm import EmbeddingLanguageModel

    model = EmbeddingLanguageModel(min_count=5, n_jobs=n_jobs, random_state=0)
    return judged(timed(partial(model.fit, corpus()))[0], model.word_vectors_)


def gensim_fits(corpus: Corpus, workers: int, skip_gram: bool = False) -> Result:
    from gensim.models import Word2Vec

    settings = {"vector_size": 100, "window": 10, "min_count": 5, "epochs": 5}
    seconds, model = timed(partial(Word2Vec, corpus(), sg=skip_gram, workers=workers, **settings))
    return judged(seconds, model.wv)


def main() -> None:
    report = Report(__doc__)
    if not GCIDE.exists():
        print("Install Debian's dict-gcide, which is most of the corpus.")
        return
    for threads in (1, 2):
        theirs, ours = race(
            *(partial(fit, wikitext_and_gcide, threads) for fit in (gensim_fits, sklm_fits)),
            rounds=1,
        )
        job = f"WikiText-2 + GCIDE, {threads} thread(s)"
        report.compare(job, "gensim CBOW", theirs, {"sklm": ours})
        report.at_least(f"{job}, WordSim-353", ours.extra["WordSim-353"], 0.68)
        report.at_least(f"{job}, MEN", ours.extra["MEN"], 0.69)
        report.at_least(f"{job}, {HELD_OUT}", ours.extra[HELD_OUT], 0.69)
        report.at_least(f"{job}, speed / CBOW", theirs.seconds / ours.seconds, 4)
    report.show()
