"""A fitted phrase detector: its phrases, and what lets it learn more."""

from dataclasses import dataclass
from typing import Any, Self

from sklm._core.estimator import Model
from sklm._core.storage import State
from sklm.lm._model import Predictor
from sklm.phrases._counts import PhraseCounts
from sklm.phrases._table import PhraseTable


@dataclass(frozen=True, eq=False)
class PhraseModel(Model):
    """A table of phrases. Only ``partial_fit`` needs the other parts."""

    table: PhraseTable
    counts: PhraseCounts | None = None
    language_model: Predictor | None = None  # if the detector fitted it

    def attributes(self) -> dict[str, Any]:
        """Return the estimator's public fitted attributes."""
        return {"phrases_": self.table.rows()}

    def to_state(self) -> State:
        """Return the states of the parts."""
        state = {"table": self.table.to_state()}
        if self.counts is not None:
            state["counts"] = self.counts.to_state()
        if (model := self.language_model) is not None:
            state["language_model"] = {"kind": model.kind, "state": model.to_state()}
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Check a stored state and rebuild the model."""
        counts = PhraseCounts.from_state(state["counts"]) if "counts" in state else None
        model = state.get("language_model")
        if model is not None:
            model = Predictor.kinds[model["kind"]].from_state(model["state"])
        return cls(PhraseTable.from_state(state["table"]), counts, model)
