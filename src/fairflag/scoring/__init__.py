"""Score tables of any size with a fitted detector, and keep their own columns."""

from fairflag.scoring.files import Scored, score_file
from fairflag.scoring.frames import score_frame

__all__ = ["Scored", "score_file", "score_frame"]
