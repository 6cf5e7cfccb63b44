"""The interface of a tagger's fitted model, on which all its public methods are built."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

from sklm._core._vocabulary import Vocabulary
from sklm._core.arrays import Floats
from sklm._core.estimator import Model
from sklm._core.lattice import Lattice
from sklm.text._batches import Batch
from sklm.text._spans import Scheme
from sklm.text._splitter import Splitter
from sklm.text._tags import TagSet

_MAX_ATTACHED_SHARE = 0.001  # of word types; even a treebank leaves a few commas on words


class TaggerModel(Model):
    """Scores the paths through a batch of sequences."""

    tags: TagSet
    chosen_tokenizer: str | None = None  # in place of "whitespace", to suit the training spans
    role_bigrams: Floats | None = None  # of the training tags, as `Scheme.count_bigrams` has them

    @abstractmethod
    def lattice(self, batch: Batch, splitter: Splitter) -> Lattice:
        """Return the scores, such that ln P(tags given tokens) is a path's score minus ln Z."""

    @property
    def scores_per_token(self) -> int:
        """About how many numbers a lattice holds for a token, which sets the size of a batch."""
        return len(self.tags)

    @property
    def scores_per_token_of_best_paths(self) -> int:
        """The same for a lattice that is asked only for its best paths."""
        return self.scores_per_token

    @property
    def training_words(self) -> Vocabulary:
        """The frequent words of the training data at least, if the model keeps any."""
        return Vocabulary()

    @cached_property
    def expects_split_punctuation(self) -> bool:
        """Whether commas were tokens of their own in training, as they are in a treebank."""
        words = self.training_words.words
        n_attached = sum(word[-1:] == "," and word[-2:-1].isalpha() for word in words)
        return "," in words and n_attached <= _MAX_ATTACHED_SHARE * len(words)

    @cached_property
    def scheme(self) -> Scheme:
        """The spans that the tags mark, and their scheme."""
        return Scheme(self.tags.tags, self.role_bigrams)

    def add_role_bigrams(self, counts: Floats) -> None:
        """Record more evidence of the tag scheme, while the model is being built."""
        self.role_bigrams = counts if self.role_bigrams is None else self.role_bigrams + counts

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {"classes_": self.tags.classes()}
