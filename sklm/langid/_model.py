"""What a language detector has learnt."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sklm._core.arrays import Floats, log
from sklm._core.checks import check_integer, check_number
from sklm._core.estimator import Model
from sklm._core.storage import State, frozen, require, stored_array
from sklm._core.threads import for_ranges
from sklm.langid._calibration import Temperature, calibrate
from sklm.langid._evidence import Evidence
from sklm.langid._judge import Judge
from sklm.langid._labels import check_priors, check_threshold
from sklm.langid._scorer import MAX_NGRAM, Scorer
from sklm.langid._spellings import Spellings

FOREIGN_ODDS = 0.05  # before reading it, that a text has none of the labels
_ROWS_SIZE = 24 << 20  # bytes for the ready costs of the commonest words


@dataclass(frozen=True, eq=False)
class Table:
    """The fused table: a row of costs for each common word, and the means to price any other."""

    spellings: Spellings
    rows: NDArray[np.uint8]
    temperature: Temperature

    @classmethod
    def build(cls, evidence: Evidence, ngram: int, n_jobs: int | None, verbose: int) -> Self:
        """Estimate the models from ranked evidence."""
        temperature = calibrate(evidence, ngram, n_jobs)
        spellings = Spellings.fit(evidence, ngram, n_jobs, verbose)
        width = len(evidence.classes) + 1
        rows = np.empty((min(len(evidence.vocabulary), _ROWS_SIZE // width), width), np.uint8)
        scorer = Scorer(evidence, spellings, rows[:0])

        def price(start: int, stop: int) -> None:
            scorer.price_words(np.arange(start, stop, dtype=np.int32), rows[start:stop])

        for_ranges(price, len(rows), (1 << 20) // width, n_jobs)
        return cls(spellings, frozen(rows), temperature)


class DetectorModel(Model):
    """Evidence, and the table for it. That is built when first needed, after any partial fits."""

    def __init__(self, evidence: Evidence, ngram: int, table: Table | None = None) -> None:
        self.evidence, self.ngram, self._table = evidence, ngram, table
        self.classes = frozen(np.array(evidence.classes))
        self._latest: tuple[Any, Any, Judge] | None = None

    @classmethod
    def fit(cls, evidence: Evidence, ngram: int, n_jobs: int | None, verbose: int) -> Self:
        """Build the table at once."""
        ranked = evidence.ranked()
        return cls(ranked, ngram, Table.build(ranked, ngram, n_jobs, verbose))

    @cached_property
    def table(self) -> Table:
        """The fused table."""
        return self._table or Table.build(self.evidence, self.ngram, None, 0)

    @cached_property
    def scorer(self) -> Scorer:
        """The kernel's view of the table."""
        return Scorer(self.evidence, self.table.spellings, self.table.rows)

    def log_priors(self, priors: Any) -> Floats:
        """Return the log prior of each column, for the estimator's parameter."""
        if priors is None:
            shares = self.evidence.class_counts / self.evidence.class_counts.sum()
        else:
            shares = check_priors(priors, self.evidence.classes)
        return frozen(log(np.append(shares, FOREIGN_ODDS)))

    def judge(self, priors: Any, threshold: Any) -> Judge:
        """Return the judge for some parameters. Checking them takes longer than judging a text."""
        if self._latest is not None:
            last_priors, last_threshold, judge = self._latest
            alike = threshold is last_threshold and type(priors) is type(last_priors)
            if alike and priors == last_priors:
                return judge
        temperature = self.table.temperature
        judge = Judge(self.scorer, self.log_priors(priors), temperature, check_threshold(threshold))
        if priors is None or type(priors) in (str, dict, list, tuple):  # these compare as wholes
            self._latest = copy(priors), threshold, judge
        return judge

    def attributes(self) -> dict[str, Any]:
        return {
            "classes_": self.classes,
            "class_count_": frozen(self.evidence.class_counts.view()),
            "n_words_": len(self.evidence.vocabulary),
        }

    def to_state(self) -> State:
        return {
            "evidence": self.evidence.to_state(),
            "ngram": self.ngram,
            "spellings": self.table.spellings.to_state(),
            "rows": self.table.rows,
            "temperature": list(self.table.temperature),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        evidence = Evidence.from_state(state["evidence"])
        width = len(evidence.classes) + 1
        rows = stored_array(state["rows"], "rows", np.uint8, (None, width))
        require(len(rows) <= len(evidence.vocabulary), "a row has no word")
        scale, exponent = state["temperature"]
        temperature = Temperature(
            check_number("the scale", scale, 0.1), check_number("the exponent", exponent, 0, 1)
        )
        table = Table(Spellings.from_state(state["spellings"], width), rows, temperature)
        return cls(evidence, check_integer("ngram", state["ngram"], 1, MAX_NGRAM), table)
