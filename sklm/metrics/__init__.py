"""Compare predicted tags with true ones, by token, span and sequence; and texts, by edits."""

from sklm.metrics._confusion import tag_confusion_matrix
from sklm.metrics._edit_distance import edit_distance
from sklm.metrics._error_rates import character_error_rate, word_error_rate
from sklm.metrics._reports import span_report, token_report
from sklm.metrics._scorers import (
    sequence_accuracy_scorer,
    span_f1_scorer,
    token_accuracy_scorer,
    token_f1_scorer,
)
from sklm.metrics._sequences import sequence_accuracy
from sklm.metrics._spans import span_f1, span_precision, span_recall
from sklm.metrics._tokens import token_accuracy, token_f1, token_precision, token_recall

__all__ = [
    "character_error_rate",
    "edit_distance",
    "sequence_accuracy",
    "sequence_accuracy_scorer",
    "span_f1",
    "span_f1_scorer",
    "span_precision",
    "span_recall",
    "span_report",
    "tag_confusion_matrix",
    "token_accuracy",
    "token_accuracy_scorer",
    "token_f1",
    "token_f1_scorer",
    "token_precision",
    "token_recall",
    "token_report",
    "word_error_rate",
]
