"""Train one method on a whole table, and say what came of it."""

from dataclasses import dataclass
from typing import Any

from fairflag.errors import InputError
from fairflag.modelling.extract import Extract, ExtractOptions, read_extract
from fairflag.modelling.methods import FOREST, RESCORER, Method, find_base, find_method
from fairflag.progress import advance


@dataclass(frozen=True, eq=False)
class Fitted:
    """A detector, with the table that it was trained on."""

    method: Method
    detector: Any
    extract: Extract


def fit_table(
    data: Any, name: str, base: str | None, contamination: float, seed: int, table: ExtractOptions
) -> Fitted:
    """Train the named method. The rescorer is built around `base`."""
    method = find_method(name)
    if base and method.name != RESCORER:
        raise InputError("--base names the detector to rescore, so it needs --method rescorer.")
    if not method.scores_new_rows:
        raise InputError(
            f"{method.title} cannot score new rows, so it has no model to save. "
            f"`fairflag compare --methods {method.name}` runs it."
        )
    if method.uses_groups != "never" and not table.get("protected"):
        raise InputError("Name the attributes to even out with --protected, such as sex,age.")
    method = method.around(find_base(base or FOREST))
    detector = method.build(contamination, seed)
    extract = read_extract(data, table)
    advance(f"Training {method.title}", 0, 1)
    detector.fit(extract.features, sensitive_features=extract.protected if extract.groups else None)
    return Fitted(method, detector, extract)
