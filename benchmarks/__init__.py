"""Each job beside its fastest peer, in the same run. Start with ``make bench``."""
