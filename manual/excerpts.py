"""Find the passages that a page shows in the whole of what was printed."""

from difflib import SequenceMatcher
from itertools import groupby

OMISSION = "..."
SHORTEST_WRAPPED = 60  # Of the 80 columns that a command fills.


def excerpt(shown: list[str], printed: list[str]) -> list[str]:
    """The lines of `printed` that `shown` stands for. They equal `shown` if it is up to date.

    A line of three dots stands for lines that are left out. Each passage between them runs from
    the line that is most like its first to the one that is most like its last. So an author need
    only type how those two begin, and a passage is found again after its wording has changed.

    >>> excerpt(["...", "Verdict", "Next", "..."], ["A", "Verdict: no", "Sure.", "Next: x", "Z"])
    ['...', 'Verdict: no', 'Sure.', 'Next: x', '...']
    """
    if not shown:
        return printed
    runs = [list(run) for _, run in groupby(shown, key=lambda line: line == OMISSION)]
    lines = []
    position = 0
    for number, run in enumerate(runs):
        if run[0] == OMISSION:
            lines.append(OMISSION)
            continue
        start = 0 if number == 0 else _start_of(run, printed, position)
        is_last = number == len(runs) - 1
        position = len(printed) if is_last else _end_of(run, printed, start)
        lines += printed[start:position]
    return lines


def _start_of(passage: list[str], printed: list[str], earliest: int) -> int:
    for start in range(earliest, len(printed)):
        if printed[start : start + len(passage)] == passage:
            return start
    return _most_like(passage[0], printed, earliest)


def _end_of(passage: list[str], printed: list[str], start: int) -> int:
    end = start + len(passage)
    if printed[start:end] == passage:
        return end
    if len(passage) > 1:
        end = _most_like(passage[-1], printed, start + 1) + 1
    while end < len(printed) and _runs_on(printed[end - 1], printed[end]):
        end += 1
    return end


def _runs_on(line: str, following: str) -> bool:
    """Whether a sentence, or a row of a table, was wrapped between these lines."""
    if len(line) < SHORTEST_WRAPPED or line.endswith((".", "?")) or not following:
        return False
    is_a_row = "  " in line.strip()
    return not is_a_row or _indent(following) > _indent(line) + 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _most_like(line: str, printed: list[str], earliest: int) -> int:
    """The first of the lines from `earliest` on that begin with `line`, or else the closest."""

    def likeness(at: int) -> float:
        if printed[at].strip().startswith(line.strip()):
            return 1.0
        return SequenceMatcher(None, line.split(), printed[at].split()).ratio()

    return max(range(earliest, len(printed)), key=likeness, default=len(printed))
