"""Word vectors beside gensim, 100 dimensions and a window of 10. Quality is Spearman on MEN."""

from collections.abc import Callable
from functools import partial

from benchmarks.embedding_corpus import (
    GCIDE,
    similarity_pairs,
    spearman,
    wikitext,
    wikitext_and_gcide,
)
from benchmarks.harness import Report, Result, data_path, isolated, race, timed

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


def sklm_streams(copies: int) -> Result:
    from sklm import EmbeddingLanguageModel
    from sklm.io import read_text

    lines = read_text(data_path("wikitext-2/train.txt.xz"))
    model = EmbeddingLanguageModel(min_count=5 * copies, max_iter=1, tokenizer="whitespace")
    return Result(timed(lambda: model.fit(line for _ in range(copies) for line in lines))[0])


def sklm_mixes() -> Result:
    from sklearn.frozen import FrozenEstimator

    import sklm

    train, valid, test = (
        sklm.io.read_text(data_path(f"wikitext-2/{split}.txt.xz"))
        for split in ("train", "valid", "test")
    )
    settings = {"unknown": "token", "tokenizer": "whitespace", "n_jobs": -1}
    models = {
        "Kneser-Ney 5-gram": sklm.MarkovLanguageModel(5, **settings).fit(train),
        "embedding": sklm.EmbeddingLanguageModel(min_count=1, max_iter=5, **settings).fit(train),
    }
    frozen = [(name, FrozenEstimator(model)) for name, model in models.items()]
    mixture = sklm.InterpolatedLanguageModel(frozen, **settings)
    seconds, _ = timed(lambda: mixture.fit(list(valid)[::5]))
    models[f"mixed {mixture.weights_.round(2)}"] = mixture
    return Result(seconds, extra={name: model.perplexity(test) for name, model in models.items()})


def large_corpus(report: Report) -> None:
    for threads in (1, 2):
        theirs, ours = race(
            *(partial(fit, wikitext_and_gcide, threads) for fit in (gensim_fits, sklm_fits)),
            rounds=1,
        )
        job = f"WikiText-2 + GCIDE, {threads} thread(s)"
        report.compare(job, "gensim CBOW", theirs, {"sklm": ours})
        report.at_least(f"{job}, WordSim-353", ours.extra["WordSim-353"], 0.68)
        report.at_least(f"{job}, MEN", ours.extra["MEN"], 0.69)
        report.at_least(f"{job}, speed / CBOW", theirs.seconds / ours.seconds, 4)


def small_corpus(report: Report) -> None:
    cbow, skip_gram, ours = race(
        *(partial(gensim_fits, wikitext, 1, kind) for kind in (False, True)),
        partial(sklm_fits, wikitext, 1),
        rounds=1,
    )
    report.compare("WikiText-2", "gensim CBOW", cbow, {"gensim skip-gram": skip_gram, "sklm": ours})
    for name, theirs in skip_gram.extra.items():
        report.at_least(
            f"WikiText-2, {name} against skip-gram's", ours.extra[name], round(theirs, 3)
        )
    report.at_least("WikiText-2, speed / CBOW", cbow.seconds / ours.seconds, 1)


def main() -> None:
    report = Report(__doc__)
    if GCIDE.exists():
        large_corpus(report)
    else:
        print("Debian's dict-gcide is not installed, so the larger corpus is left out.")
    small_corpus(report)
    short, long = (isolated(partial(sklm_streams, copies)).peak_mb for copies in (5, 20))
    print(f"Streaming 10M and 42M tokens peaks at {short:.0f} and {long:.0f} MB.")
    report.at_most("streaming 4 times as much, peak memory ratio", long / short, 1.05)
    report.show()
    for name, perplexity in isolated(sklm_mixes).extra.items():
        print(f"WikiText-2 test perplexity, {name}: {perplexity:.1f}")
