"""Pictures of taggers and their results. Drawing needs matplotlib, from the ``plot`` extra."""

from sklm.plot._confusion import TagConfusionDisplay
from sklm.plot._marginals import MarginalDisplay
from sklm.plot._transitions import TransitionDisplay

__all__ = ["MarginalDisplay", "TagConfusionDisplay", "TransitionDisplay"]
