"""The one rule for small groups: which flag counts one output may show together.

No sum or difference of the counts that are shown may be about fewer than `hide_under` people.
`Disclosure` applies that to any groups of cells. The other modules decide what is put to it, and
in which order.
"""

from fairflag.report.privacy.disclosure import Disclosure, cells_by_value

__all__ = ["Disclosure", "cells_by_value"]
