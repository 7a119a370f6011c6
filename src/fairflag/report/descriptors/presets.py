"""What to call each of Davidson and Ravi's settings, and what it asks of a descriptor."""

from fairflag.report.vocabulary import Words

PRESET_TITLES = {
    "vod": "Perfect separation",
    "outlier-normal": "All, at even odds",
    "outlier-population": "All, at the population ratio",
    "subset-outlier-normal": "Some, at even odds",
    "subset-outlier-population": "Some, at the population ratio",
    "disparate-impact": "Disparate impact",
}


def preset_explanation(name: str, words: Words) -> str:
    """For a setting as `descriptor_tests` runs it, with what the paper leaves open filled in."""
    flagged = words.flagged
    unflagged = words.unflagged
    at_population_ratio = (
        f"at most that number times the share of {unflagged}. "
        "Despite its name, it does not compare a group's rate with the population's."
    )
    open_beta = "The paper leaves β open, and here it is half."
    explanations = {
        "vod": f"Covers all the {flagged} and none of the {unflagged}.",
        "outlier-normal": f"Covers all the {flagged}, and no more {unflagged} than that.",
        "outlier-population": f"Covers all the {flagged}, and {at_population_ratio}",
        "subset-outlier-normal": (
            f"Covers all but β of the {flagged}, and no more {unflagged} than it must cover of "
            f"those. {open_beta}"
        ),
        "subset-outlier-population": (
            f"Covers all but β of the {flagged}, and {at_population_ratio} {open_beta}"
        ),
        "disparate-impact": (
            f"Covers four ninths of the {flagged}, and at most α {unflagged}. "
            "Despite its name, it is not the four-fifths rule, which compares rates. "
            f"The paper leaves α open, and here it equals the {flagged}."
        ),
    }
    return explanations[name]
