"""The spans of one text, which a notebook shows highlighted in it."""

from collections.abc import Iterable
from html import escape
from operator import attrgetter
from zlib import crc32

from sklm._core.storage import public
from sklm.text._spans import Span

_TEXT_STYLE = "line-height:2.3;white-space:pre-wrap"
_MARK_STYLE = "color:#111;padding:.25em .4em;border-radius:.3em;unicode-bidi:isolate"
_LABEL_STYLE = "font-size:.7em;font-weight:bold;margin:0 .1em 0 .5em;white-space:nowrap"
# MathJax would typeset what lies between two dollar signs, unless one of these classes is set.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


@public("sklm")
class Spans(list[Span]):
    """A list of :class:`~sklm.Span` that knows its text.

    It equals the plain list of its spans. A notebook shows the text with each span highlighted
    and labelled, and its confidence under the pointer.

    Parameters
    ----------
    spans : iterable of Span
    text : str
        What the spans' offsets refer to.

    Attributes
    ----------
    text : str

    Examples
    --------
    >>> from sklm.text import Span, Spans
    >>> spans = Spans([Span("town", "York", 3, 7, 0.9)], "to York")
    >>> spans
    [Span(label='town', text='York', start=3, end=7, confidence=0.9)]
    >>> spans.text
    'to York'
    """

    def __init__(self, spans: Iterable[Span], text: str) -> None:
        super().__init__(spans)
        self.text = text

    def _repr_html_(self) -> str:
        parts, position = [], 0
        for span in sorted(self, key=attrgetter("start", "end")):
            parts += [escape(self.text[position : span.start]), _mark(span)]
            position = max(position, span.end)
        body = "".join(parts) + escape(self.text[position:])
        return f'<div class="{_NO_MATH}" dir="auto" style="{_TEXT_STYLE}">{body}</div>'


def _mark(span: Span) -> str:
    label = str(span.label)
    hue = crc32(label.encode(errors="replace")) % 360  # a label has one colour in every text
    return (
        f'<mark title="confidence {span.confidence:.2f}" '
        f'style="background:hsl({hue},75%,84%);{_MARK_STYLE}">{escape(span.text)}'
        f'<bdi style="{_LABEL_STYLE}">{escape(label)}</bdi></mark>'
    )
