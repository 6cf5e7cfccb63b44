"""
Detecting the language of short texts
=====================================

See how many words the pretrained detector needs, and which languages it confuses.
"""

# %%
# The texts
# ---------
# With ``SKLM_DATA`` set, these are real sentences. Otherwise words are drawn at random by their
# frequency, from the lists that the detector was built on, which flatters it.
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import wordfreq
from sklearn.metrics import ConfusionMatrixDisplay

from sklm import LanguageDetector
from sklm.io import read_text

languages = ["de", "en", "es", "fr", "it", "pt"]
random = np.random.default_rng(0)
if folder := os.environ.get("SKLM_DATA"):
    print("Data: Lingua's test sentences, by Peter M. Stahl (Apache-2.0),")
    print("from the Leipzig Corpora Collection.")
    lines = list(read_text(Path(folder, "langid/sentences.tsv.xz")))
    rows = [(line[:2], line[3:].split()) for line in lines if line[:2] in languages]
else:
    print("Data: drawn from wordfreq, by Robyn Speer (CC BY-SA 4.0).")
    rows = []
    for language in languages:
        words, shares = zip(*wordfreq.get_frequency_dict(language, "small").items(), strict=True)
        drawn = random.choice(words, (300, 12), p=np.divide(shares, sum(shares)))
        rows += [(language, sentence) for sentence in drawn.tolist()]
rows = [(language, words) for language, words in rows if len(words) >= 10]
y = np.array([language for language, _ in rows])

# %%
# Longer is easier
# ----------------
# Where the two lines meet, the probabilities can be taken at their word.
detector = LanguageDetector.pretrained(languages, verbose=0)
lengths, accuracies, probabilities = range(1, 9), [], []
for length in lengths:
    X = [words[2 : 2 + length] for _, words in rows]
    accuracies.append(detector.score(X, y))
    probabilities.append(detector.predict_proba(X).max(axis=1).mean())

fig, ax = plt.subplots(figsize=(6.5, 3.6), layout="constrained")
ax.plot(lengths, accuracies, marker="o", label="Accuracy")
ax.plot(lengths, probabilities, marker="s", linestyle="--", label="Mean probability of the answer")
ax.set(xlabel="Words", ylabel="Share")
ax.legend(loc="lower right")
plt.show()

# %%
# What one word leaves open
# -------------------------
# Related languages share their commonest words, such as *de*, *la* and *que*.
fig, ax = plt.subplots(figsize=(5.5, 4.5), layout="constrained")
X = [words[2] for _, words in rows]
options = {"normalize": "true", "values_format": ".2f", "cmap": "Blues"}
ConfusionMatrixDisplay.from_estimator(detector, X, y, ax=ax, **options)
plt.show()
