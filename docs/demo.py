"""Train on real text, then score, complete, generate and tag. Run it with ``make demo``."""

import textwrap

from sklearn.model_selection import cross_val_score, train_test_split

from sklm import HMMTagger, MarkovLanguageModel
from sklm.datasets import load_python_docs, load_tagged_sentences


def show_language_model():
    train, test = train_test_split(load_python_docs(), test_size=0.1, random_state=0)
    print(f"Learning from {len(train):,} sentences of Python's reference manual.")

    print(f"\nPerplexity on {len(test)} held-out sentences (lower is better)")
    for ngram in (1, 2, 3):
        model = MarkovLanguageModel(ngram).fit(train)
        print(f"  {ngram}-gram  {model.perplexity(test):6.1f}")

    print("\nCompletions")
    for prefix, n_words in [("The return ", 1), ("A class d", 1), ("Return True ", 2)]:
        completions = model.complete(prefix, k=3, n_words=n_words)
        print(f"  {prefix + '_':14}", ", ".join(f"{text} ({p:.2f})" for text, p in completions))

    print("\nSamples")
    samples = model.sample(100, random_state=0, temperature=0.7)
    for tokens in [each for each in samples if 8 <= len(each) <= 14][:3]:
        print(textwrap.fill(" ".join(tokens), 80, initial_indent="  ", subsequent_indent="    "))


def show_tagger():
    X, y = load_tagged_sentences()
    accuracy = cross_val_score(HMMTagger(), X, y).mean()
    print(f"\nTags, learnt from {len(X)} model-labelled sentences ({accuracy:.0%} cross-validated)")
    tagger = HMMTagger().fit(X, y)
    sentences = ["They watch the otters quietly .", "Her watch was repaired in Geneva ."]
    for sentence, tags in zip(sentences, tagger.predict(sentences), strict=True):
        print(" ", *(f"{word}/{tag}" for word, tag in zip(sentence.split(), tags, strict=True)))


if __name__ == "__main__":
    show_language_model()
    show_tagger()
