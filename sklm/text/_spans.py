"""How tags mark spans: BIO, BIOES, BILOU, and plain runs of one tag."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklm._core.arrays import Ids, Mask, Offsets, Ragged
from sklm._core.storage import public
from sklm.text._tags import Tag

_ROLES = {"B": "B", "I": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


@public("sklm")
class Span(NamedTuple):
    """A labelled stretch of text.

    Attributes
    ----------
    label : str or int
        A tagger's tag, without a prefix such as ``B-``; or a language, or a kind of name.
    text : str
        The characters from ``start`` to ``end``.
    start, end : int
        Offsets into the string, or into the tokens joined by spaces.
    confidence : float
        From 0 to 1. The probability that exactly this stretch has this label or, from a
        :class:`LanguageDetector`, its confidence in the stretch as a text of its own.

    Examples
    --------
    >>> from sklm import HMMTagger
    >>> tagger = HMMTagger().fit(["7 old mill road"], [["number", "street", "street", "street"]])
    >>> span = tagger.parse(["9 old road"])[0][1]
    >>> span.label, span.text, span.start, span.end
    ('street', 'old road', 2, 10)
    """

    label: Tag
    text: str
    start: int
    end: int
    confidence: float


class Scheme:
    """The spans that a set of tags can mark.

    ``O`` is outside every span. A tag such as ``B-city`` has a role and a label; any other is a
    label, and a run of it is one span. Arrays have a last entry for the sequence's boundary.
    """

    def __init__(self, tags: Sequence[Tag]) -> None:
        bare = {"B", "I"} <= set(tags) <= {"O", *_ROLES}
        roles, names = zip(*(_parse(tag, bare) for tag in [*tags, "O"]), strict=True)
        self.names: list[Tag] = [name for name in dict.fromkeys(names) if name is not None]
        ids = {name: index for index, name in enumerate(self.names)}
        self.labels: Ids = np.array([ids.get(name, -1) for name in names], np.int32)
        self._roles = np.array(roles)
        # joins[previous, next]: whether the next tag goes on with the previous one's span.
        self.joins: Mask = (
            (self.labels[:, None] == self.labels)
            & self._has_role("B", "I", "run")[:, None]
            & self._has_role("I", "E", "run")
        )

    def _has_role(self, *roles: str) -> Mask:
        return np.isin(self._roles, roles)

    def well_formed(self) -> Mask:
        """Return the ``(previous, next)`` steps that the scheme allows."""
        allowed = self.joins | ~self._has_role("I", "E")
        if self._has_role("E", "S").any():  # a span must then be closed explicitly
            allowed &= self.joins | ~self._has_role("B", "I")[:, None]
        return allowed

    def spans(self, paths: Ragged) -> tuple[Offsets, Offsets, Ids]:
        """Return the first token, the token after the last, and the label of every span."""
        tags = paths.values
        joined = np.zeros(len(tags) + 1, bool)
        joined[1:-1] = self.joins[tags[:-1], tags[1:]]
        joined[paths.offsets] = False
        labels = self.labels[tags]
        starts = np.flatnonzero((labels >= 0) & ~joined[:-1])
        return starts, np.flatnonzero((labels >= 0) & ~joined[1:]) + 1, labels[starts]


def _parse(tag: Tag, bare: bool) -> tuple[str, Tag | None]:
    if tag == "O":
        return "O", None
    if isinstance(tag, str) and tag[:1] in _ROLES and (bare or tag[1:2] == "-"):
        return _ROLES[tag[0]], tag[2:]
    return "run", tag
