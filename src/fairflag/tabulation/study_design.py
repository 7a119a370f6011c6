"""Choose the design that some roles call for, and say what it assumes."""

from typing import Any

from fairflag.designs.design import Design
from fairflag.designs.population import EventsInPopulation, PopulationSample
from fairflag.designs.weighted import SQUARED_WEIGHT, WEIGHT, WeightedSample
from fairflag.designs.withheld import FEWEST, MOST, WithheldCounts
from fairflag.io.rows import Column
from fairflag.limits import MAX_PEOPLE, MAX_VALUES
from fairflag.settings.roles import Roles
from fairflag.tabulation.counting import Profiles
from fairflag.text import quoted


def extra_sums(roles: Roles) -> dict[str, Column]:
    """The keys that the design adds up besides people, each with the column that it comes from."""
    if roles.weight:
        return dict.fromkeys([WEIGHT, SQUARED_WEIGHT], Column("weight", roles.weight))
    if roles.withheld and roles.count:
        return dict.fromkeys([FEWEST, MOST], Column("count", roles.count))
    return {}


def choose_design(roles: Roles, people: Profiles, clusters: int) -> Design:
    shared: dict[str, Any] = {
        "metric": roles.metric,
        "controls": tuple(sorted(roles.controls)),
        "by_unit": roles.unit is not None,
        "cluster": roles.cluster,
        "clusters": clusters,
    }
    if roles.weight:
        return WeightedSample(**shared, weight=roles.weight)
    if roles.withheld:
        least, most = roles.withheld
        return WithheldCounts(**shared, least=least, most=most)
    if roles.population is not None:
        events = int(people.people[people.level > 0].sum())
        residents = int(people.people.sum()) - events
        return EventsInPopulation(**shared, copies=(MAX_PEOPLE - events) // max(residents, 1))
    if roles.population_sample and roles.metric == "flag-rate":
        return PopulationSample(**shared)
    return Design(**shared)


def design_notes(roles: Roles, design: Design) -> list[str]:
    """The record's sentences on how rows were counted."""
    notes = []
    if roles.unit:
        notes.append(
            f"Rows with the same {quoted(roles.unit)} are one person, flagged if any row is."
        )
    if roles.unit and roles.label:
        notes.append("A person's outcome is positive if any row is, and negative if all are.")
    if isinstance(design, PopulationSample):
        notes.append("The rows that are not flagged are taken as a random sample of everyone.")
    if design.cluster:
        values = f"{design.clusters:,}" if design.clusters else f"over {MAX_VALUES:,}"
        notes.append(
            f"Rows with the same {quoted(design.cluster)} are not taken as independent. "
            f"It has {values} values."
        )
    if isinstance(design, WeightedSample):
        notes.append(f"Rates are weighted by {quoted(design.weight)}. Counts are of real people.")
    if isinstance(design, WeightedSample) and roles.top:
        notes.append("The highest scores were counted off by real people, not by weight.")
    return notes
