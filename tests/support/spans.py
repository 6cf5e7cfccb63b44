"""Read spans from tags, one tag at a time."""


def spans_of(tags):
    """Return the ``(label, first token, token after the last)`` of BIO tags or of plain runs."""
    spans = []
    for i, tag in enumerate(tags):
        if tag == "O":
            continue
        role, label = (tag[0], tag[2:]) if str(tag)[:2] in ("B-", "I-") else ("I", tag)
        if role == "I" and spans and spans[-1][0] == label and spans[-1][2] == i:
            spans[-1] = (label, spans[-1][1], i + 1)
        else:
            spans.append((label, i, i + 1))
    return spans
