"""The two outcomes of a language model that are not tokens."""

from enum import Enum

from sklm._core.storage import public


@public("sklm")
class Sentinel(Enum):
    """The type of ``sklm.END`` and ``sklm.UNKNOWN``.

    They stand for the end of a sequence and for any token outside the vocabulary. Neither equals
    a string, so ``"</s>"`` and ``"<unk>"`` in a text are ordinary tokens.

    Examples
    --------
    >>> import sklm
    >>> sklm.MarkovLanguageModel().fit(["tea time"]).classes_.tolist()
    ['tea', 'time', sklm.END, sklm.UNKNOWN]
    """

    END = "END"
    UNKNOWN = "UNKNOWN"

    def __repr__(self) -> str:
        return f"sklm.{self.name}"

    __str__ = __repr__


END = Sentinel.END
UNKNOWN = Sentinel.UNKNOWN
