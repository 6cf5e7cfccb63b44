"""What mixing the embedding model into Kneser-Ney does to perplexity on WikiText-2."""

from tabulate import tabulate

from benchmarks.harness import data_path


def read(split: str) -> list[str]:
    from sklm.io import read_text

    return list(read_text(data_path(f"wikitext-2/{split}.txt.xz")))


def main() -> None:
    from sklearn.frozen import FrozenEstimator

    from sklm import EmbeddingLanguageModel, InterpolatedLanguageModel, MarkovLanguageModel

    print(f"\n{__doc__}", flush=True)
    train, valid, test = map(read, ("train", "valid", "test"))
    settings = {"unknown": "token", "tokenizer": "whitespace"}
    embedding = EmbeddingLanguageModel(min_count=1, random_state=0, **settings)
    models = {
        "Kneser-Ney 5-gram": MarkovLanguageModel(5, **settings).fit(train),
        "embedding": embedding.fit(train).set_params(n_jobs=-1),  # trained on one, so it repeats
    }
    frozen = [(name, FrozenEstimator(model)) for name, model in models.items()]
    models["mixture"] = InterpolatedLanguageModel(frozen, n_jobs=-1, **settings).fit(valid[::5])
    weights = [*models["mixture"].weights_, None]
    perplexities = [model.perplexity(test) for model in models.values()]
    rows = zip(models, weights, perplexities, strict=True)
    print(tabulate(rows, ["model", "weight", "test perplexity"], floatfmt=("", ".3f", ".1f")))
