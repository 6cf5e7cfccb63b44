"""
Finding phrases
===============

Find the terms of Python's manual, compare three ways to rank them, and hand them to a vectorizer.
"""

# %%
# The data
# --------
# These sentences come with Python (PSF License). We remove letter case and hyphens, so that
# *Floating-point* and *floating point* count as one term.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sklm import HMMTagger, PhraseDetector, Tokenizer
from sklm.datasets import load_python_docs, load_tagged_sentences

X = [sentence.replace("-", " ") for sentence in load_python_docs()]
tokenizer = Tokenizer(casefold=True)
detector = PhraseDetector(tokenizer=tokenizer).fit(X)
print(f"{len(detector.phrases_)} phrases in {len(X):,} sentences")
print(pd.DataFrame(detector.phrases_).drop(columns="tokens").head(8).round(2))

# %%
# Three scores
# ------------
# NPMI prefers words that seldom occur apart, however rare. The Markov probability prefers whatever
# is frequent, and the log-likelihood ratio lies between them. ``partial_fit([])`` ranks again
# without counting again.
titles = {"npmi": "NPMI", "llr": "Log-likelihood ratio", "markov": "Markov probability"}
fig, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="constrained")
for ax, (scoring, title) in zip(axes, titles.items(), strict=True):
    best = pd.DataFrame(detector.set_params(scoring=scoring).partial_fit([]).phrases_[:12])
    ax.barh(best["text"], best["score"])
    ax.set_xlabel(title)
    ax.locator_params(axis="x", nbins=2)
    ax.invert_yaxis()
plt.show()

# %%
# Stop words, or parts of speech
# ------------------------------
# Frequency alone finds *of the*. The default rule, that no phrase begins or ends with a stop word,
# removes those, and a tagger can narrow the rest to noun phrases. This tagger has seen only a few
# model-labelled sentences; for real work, train one on :func:`~sklm.datasets.fetch_ud_ewt`.
tagger = HMMTagger().fit(*load_tagged_sentences())
rules = {"no rule": {"stop_words": None}, "stop words": {}, "noun phrases": {"tagger": tagger}}
columns = {}
for name, rule in rules.items():
    found = PhraseDetector("markov", max_phrases=10, tokenizer=tokenizer, **rule).fit(X)
    columns[name] = [phrase.text for phrase in found.phrases_]
print(pd.DataFrame(columns))

# %%
# Phrases as features
# -------------------
# ``transform`` joins each phrase into one token, so a vectorizer gives it a column of its own.
# ``EmbeddingVectorizer`` would likewise give it a vector.
pipeline = make_pipeline(PhraseDetector(tokenizer=tokenizer), TfidfVectorizer()).fit(X)
query = ["Keyword arguments follow positional arguments in a function definition."]
print(pipeline[0].transform(query)[0])
weights = pd.Series(pipeline.transform(query).toarray()[0], pipeline[-1].get_feature_names_out())
print(weights[weights > 0].round(2).to_string())
