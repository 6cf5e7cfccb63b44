"""
English against French from scratch
===================================

Teach a detector two languages from ten sentences each, and see what it has learnt.
"""

# %%
# Train
# -----
# The sentences are model-written and model-labelled. Any labels would do as well.
import matplotlib.pyplot as plt

from sklm import LanguageDetector

english = """The train leaves early in the morning. We walked through the old town and bought bread.
She is reading a book about the history of science. Would you like something to drink?
The weather was cold, but the children played outside. I think that they have already gone home.
His brother works at the hospital near the bridge. Nobody knows why the lights went out.
They were waiting for us with their friends. This kitchen is much brighter than ours."""
french = """Le train part tôt le matin. Nous avons traversé la vieille ville et acheté du pain.
Elle lit un livre sur l'histoire des sciences. Voulez-vous quelque chose à boire ?
Il faisait froid, mais les enfants jouaient dehors. Je pense qu'ils sont déjà rentrés chez eux.
Son frère travaille à l'hôpital près du pont. Personne ne sait pourquoi tout s'est éteint.
Ils nous attendaient avec leurs amis. Cette cuisine est beaucoup plus claire que la nôtre."""

detector = LanguageDetector().fit([english, french], ["en", "fr"])
texts = ["Where is the nearest station?", "Où est la gare la plus proche ?"]
print(detector.predict(texts))

# %%
# Words that it never saw
# -----------------------
# None of these is in the training text. The detector goes by their spelling.
words = ["thinking", "whether", "night", "station", "table", "voulaient", "château", "heureux"]
french_shares = detector.predict_proba(words)[:, 1]

fig, ax = plt.subplots(figsize=(6.5, 3.4), layout="constrained")
colors = ["tab:orange" if share > 0.5 else "tab:blue" for share in french_shares]
ax.barh(words, french_shares - 0.5, left=0.5, color=colors)
ax.axvline(0.5, color="black", linewidth=0.8)
ax.set(xlim=(0, 1), xlabel="Probability of French")
ax.invert_yaxis()
plt.show()

# %%
# Which words decided
# -------------------
# Each weight is what the word adds to the log odds.
print(detector.explain("Les enfants aiment le shopping"))

# %%
# Add a language
# --------------
# ``partial_fit`` admits new labels.
german = "Der Zug fährt früh am Morgen. Wir gingen durch die alte Stadt und kauften ein Brot."
detector.partial_fit([german], ["de"])
print(detector.predict([*texts, "Die Kinder fahren in die Stadt"]))
