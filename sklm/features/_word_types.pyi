from sklm._core.arrays import Ids

def renumber(
    ids: Ids, known: tuple[str, ...], novel: tuple[str, ...]
) -> tuple[tuple[str, ...], Ids]: ...
