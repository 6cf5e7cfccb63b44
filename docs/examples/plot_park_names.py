"""
Park names from a list
======================

Find the names of parks in running text, with a chain HMM, a three-state HMM and a regular
expression. Nothing is learnt from tagged sentences.
"""

# %%
# A list of names
# ---------------
# A quarter of the names are held out, and only those are looked for.
import os
import re
from itertools import cycle
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from sklm import ChainHMM, EntitySpotter, HMMTagger, Tokenizer
from sklm.io import read_text
from sklm.plot import LogoDisplay

if folder := os.environ.get("SKLM_DATA"):
    files = (Path(folder, "parks", f"{kind}.txt") for kind in ("national", "state"))
    names = sorted({name for file in files for name in read_text(file)})
    print("Data: the National Park Service and the states' park agencies,")
    print("as listed by Sean Kelliher and monad98 (MIT licence).")
else:
    places = {
        "National Park": "Acadia, Arches, Badlands, Big Bend, Bryce Canyon, Crater Lake, "
        "Death Valley, Glacier, Grand Teton, Great Smoky Mountains, Joshua Tree, Mesa Verde, "
        "Mount Rainier, Olympic, Yosemite, Zion, Black Canyon of the Gunnison",
        "State Park": "Baxter, Custer, Dead Horse Point, Devil's Lake, Emerald Bay, Itasca, "
        "Letchworth, Mount Diablo, Silver Falls, Smith Rock, Starved Rock, Valley of Fire, "
        "Watkins Glen, Henry W. Coe",
        "National Monument": "Bandelier, Cedar Breaks, Devils Tower, Dinosaur, Muir Woods",
        "National Seashore": "Cape Cod, Cape Hatteras, Padre Island, Point Reyes",
    }
    names = [f"{place} {kind}" for kind, own in places.items() for place in own.split(", ")]
    print("Data: a few well-known parks, so scores say little about real text.")
listed, held_out = train_test_split(names, random_state=0)

# %%
# A chain HMM
# -----------
# It has a distribution for each position. ``Park`` comes third in one name and fourth in another,
# so several positions have to learn it.
chain = ChainHMM().fit(listed)
LogoDisplay.from_estimator(chain, positions=range(5))
plt.show()


# %%
# A three-state HMM
# -----------------
# Here a state can repeat, so the place may have any number of words. A rule tags the list.
def tags(words):
    """Tag the last word as the kind, and those from "National" or "State" on as the owner."""
    owners = [i for i, word in enumerate(words[:-1]) if word in ("National", "State")]
    n_place = min(owners, default=len(words) - 1)
    return ["place"] * n_place + ["owner"] * (len(words) - 1 - n_place) + ["kind"]


tokens = Tokenizer().transform(listed)
hmm = HMMTagger().fit(tokens, [tags(words) for words in tokens])
hmm.predict(["Castle Rock State Park"])[0]

# %%
# Spotters
# --------
# :class:`~sklm.EntitySpotter` takes either fitted model, or learns its own. From the list it also
# learns that ``National Park`` alone names nothing.
spotters = {
    "Chain HMM": EntitySpotter(chain).fit(listed),
    "Three-state HMM": EntitySpotter(hmm).fit(listed),
    "Default spotter": EntitySpotter().fit(listed),
}
spotters["Default spotter"].predict(
    ["We left the national park for Castle Rock State Park, with a National Park Service map."]
)[0]

# %%
# A regular expression
# --------------------
# It matches capitalised words, perhaps joined by small ones, up to an ending from the list.
endings = {found[0] for name in listed if (found := re.search(r" (National|State) .*", name))}
word = r"[A-Z][\w'.-]*"
pattern = re.compile(
    rf"\b(?!(?:The|In|At|A) ){word}(?: (?:of |the |and )*{word})*?"
    rf"(?:{'|'.join(map(re.escape, sorted(endings, key=len, reverse=True)))})\b"
)

# %%
# Compare them
# ------------
# Each held-out name is set into a sentence. A name counts only if both of its ends are right.
sentences = [
    "We camped at {} before the state park season ended.",
    "{} is a short drive from Salt Lake City.",
    "The National Park Service lists {} in its guide.",
    "In March, Maria Okafor drove to {} and back.",
    "Unlike a national park, {} stays open at night.",
]
X = [sentence.format(name) for name, sentence in zip(held_out, cycle(sentences))]
y = [[name] for name in held_out]

matches = [pattern.findall(text) for text in X]
n_right = sum(name in found for name, found in zip(held_out, matches, strict=True))
scores = {"Regular expression": 2 * n_right / (len(held_out) + sum(map(len, matches)))}
scores |= {title: spotter.score(X, y) for title, spotter in spotters.items()}

fig, ax = plt.subplots(figsize=(7, 2.6), layout="constrained")
ax.bar_label(ax.barh(list(scores), list(scores.values())), fmt="%.2f", padding=-30, color="white")
ax.set(xlabel="F1 of exact spans, on held-out names", xlim=(0, 1))
ax.invert_yaxis()
plt.show()

# %%
# The expression is a strong rival where names are this regular, but someone had to write it, and it
# knows only the endings that it was given. The spotters need a list alone, and
# :ref:`background text <spotting>` improves them further.
