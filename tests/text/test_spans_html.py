"""Spans as a list, and as a notebook shows them."""

import copy
import pickle
from xml.etree.ElementTree import fromstring

import pytest

from sklm.text import Span, Spans

TEXT = "to New York, today"
FOUND = [Span("town", "New York", 3, 11, 0.875), Span(7, "today", 13, 18, 0.5)]


def shown(spans):
    """Return the text around the marks, and the text and the label of each."""
    page = fromstring(spans._repr_html_())
    assert {element.tag for element in page.iter()} <= {"div", "mark", "bdi"}
    between = [page.text or "", *(mark.tail or "" for mark in page)]
    return between, [(mark.text, mark[0].text) for mark in page]


def test_spans_equal_and_print_as_a_plain_list():
    assert Spans(iter(FOUND), TEXT) == FOUND
    assert repr(Spans(FOUND, TEXT)) == repr(FOUND)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_keeps_the_text(duplicate):
    spans = duplicate(Spans(FOUND, TEXT))
    assert (type(spans), spans, spans.text) == (Spans, FOUND, TEXT)


@pytest.mark.parametrize("order", [1, -1])
def test_the_page_shows_the_whole_text_and_each_label(order):
    spans = Spans(FOUND[::order], TEXT)
    assert shown(spans) == (["to ", ", ", ""], [("New York", "town"), ("today", "7")])
    assert fromstring(spans._repr_html_())[1].get("title") == "confidence 0.50"


def test_a_text_without_spans_is_shown():
    assert shown(Spans([], TEXT)) == ([TEXT], [])


def test_markup_in_texts_and_labels_stays_text():
    spans = Spans([Span('<i a="b">', "<b>&amp;", 4, 12, 1.0)], "<br><b>&amp;</div>")
    assert shown(spans) == (["<br>", "</div>"], [("<b>&amp;", '<i a="b">')])
