from sklm._core.arrays import Ids, Singles
from sklm.features._extractor import AttributeTable
from sklm.tagging._linear.templates import AttributeBlock

def cooccurrences(
    block: AttributeBlock, n_attributes: int, outcomes: AttributeTable
) -> tuple[Singles, Ids, Ids]: ...
