"""Find names in running text, and members of a family among sequences."""

from sklm.spotting._profile import ProfileHMM
from sklm.spotting._spotter import EntitySpotter

__all__ = ["EntitySpotter", "ProfileHMM"]
