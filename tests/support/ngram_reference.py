"""The four smoothings in plain Python, straight from their equations."""

import math
from collections import Counter, defaultdict

from sklm import END, UNKNOWN

START = object()


class ReferenceModel:
    """An n-gram model with one unknown symbol. Weights are whole numbers."""

    def __init__(self, X, ngram, smoothing, *, alpha=1.0, min_count=1, prune=(0,), weights=None):
        if weights is not None:
            X = [row for row, weight in zip(X, weights, strict=True) for _ in range(weight)]
        self.ngram, self.smoothing, self.alpha, self.prune = ngram, smoothing, alpha, prune
        seen = Counter(token for row in X for token in row)
        self.words = {word for word, count in seen.items() if count >= min_count}
        self.outcomes = [*sorted(self.words), END, UNKNOWN]
        self.raw = Counter()
        for row in X:
            symbols = (*self.symbols(row), END)
            for stop in range(2, len(symbols) + 1):
                self.raw.update(symbols[start:stop] for start in range(max(stop - ngram, 0), stop))
        self.followers = defaultdict(dict)
        n_before = Counter(gram[1:] for gram in self.raw)
        for gram, count in self.raw.items():
            if smoothing == "kneser-ney" and not self.is_full(gram[:-1]):
                count = n_before[gram]
            self.followers[gram[:-1]][gram[-1]] = count
        self.discounts = [self.estimate_discounts(length) for length in range(ngram)]

    def symbols(self, tokens):
        return (START, *(token if token in self.words else UNKNOWN for token in tokens))

    def is_full(self, context):
        return len(context) == self.ngram - 1 or context[:1] == (START,)

    def estimate_discounts(self, length):
        rows = (row for context, row in self.followers.items() if len(context) == length)
        t = Counter(count for row in rows for count in row.values())
        if t[1] and t[2] and t[3]:
            y = t[1] / (t[1] + 2 * t[2])
            discounts = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
            if min(discounts) > 0:
                return discounts
        return [0.5, 1, 1.5]

    def after(self, context):
        """Return the probability of each outcome after a context of symbols."""
        size = len(self.outcomes)
        lower = self.after(context[1:]) if context else dict.fromkeys(self.outcomes, 1 / size)
        counts = self.followers.get(context)
        if not counts or (self.smoothing == "additive" and not self.is_full(context)):
            return lower
        extra = {"additive": self.alpha * size, "witten-bell": len(counts)}.get(self.smoothing, 0)
        total = sum(counts.values()) + extra
        threshold = self.prune[min(len(context), len(self.prune) - 1)]
        own = {}
        for word, count in counts.items():
            if self.smoothing == "kneser-ney":
                count -= self.discounts[len(context)][min(count, 3) - 1]
            if self.raw[(*context, word)] > threshold:
                own[word] = count
        gamma = (total - sum(own.values())) / total
        return {word: own.get(word, 0) / total + gamma * p for word, p in lower.items()}

    def distribution(self, prefix):
        symbols = self.symbols(prefix)
        return self.after(symbols[max(len(symbols) - self.ngram + 1, 0) :])

    def score_tokens(self, tokens):
        outcomes = (*self.symbols(tokens)[1:], END)
        probabilities = [self.distribution(tokens[:i])[each] for i, each in enumerate(outcomes)]
        return [math.log(p) if p else -math.inf for p in probabilities]
