"""A study's files, with what has been counted in them."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from fairflag.errors import InputError, mention
from fairflag.io.input_files import InputFiles
from fairflag.settings.inputs import InputSettings
from fairflag.studies.head_counts import HeadCounts, count_heads
from fairflag.studies.overview import ColumnOverview, TableOverview, counted_in_full, overview
from fairflag.text import quoted

MOST_REMEMBERED = 64  # Enough for going back and forth. Each is a summary, and holds no rows.

Cached = TypeVar("Cached")


class OpenTable:
    """Open `files`. A page that is shown again counts nothing again."""

    def __init__(self, files: InputFiles) -> None:
        self.files = files
        self._remembered: OrderedDict[str, Any] = OrderedDict()
        self._turn = threading.Lock()

    def sheet_names(self, settings: InputSettings) -> list[str]:
        skipped = settings.skip_files
        return self._once(["sheets", skipped], lambda: self.files.sheet_names(skip_files=skipped))

    def overview(self, settings: InputSettings) -> TableOverview:
        return self._once(["overview", settings.recorded()], lambda: overview(self.files, settings))

    def whole_column(self, settings: InputSettings, name: str) -> ColumnOverview | None:
        """A column with every one of its values, even where the overview is of a sample."""
        table = self.overview(settings)
        column = table.column(name)
        if column is None or not table.is_sample:
            return column
        key = ["column", settings.recorded(), column.name]
        return self._once(key, lambda: counted_in_full(self.files, settings, column))

    def head_counts(
        self, keywords: Mapping[str, Any], attached: Mapping[str, "OpenTable"]
    ) -> HeadCounts:
        """A file that the `keywords` name is taken from those `attached`, and never from disk."""
        given = dict(keywords)
        if name := keywords.get("population"):
            if name not in attached:
                raise InputError(f"Add the file {quoted(name)} as {mention('population')}.")
            given["population"] = attached[name].files
        key = ["counts", keywords, id(given.get("population"))]
        return self._once(key, lambda: count_heads(self.files, given))

    def _once(self, key: Any, work: Callable[[], Cached]) -> Cached:
        """A refusal is remembered too, since it can take a pass over a large file to reach."""
        name = json.dumps(key, sort_keys=True, default=str)
        with self._turn:
            if name not in self._remembered:
                self._remembered[name] = self._outcome_of(work)
            self._remembered.move_to_end(name)
            outcome = self._remembered[name]
            if len(self._remembered) > MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        if isinstance(outcome, InputError):
            raise InputError(outcome.message, outcome.questions)
        return cast(Cached, outcome)

    def _outcome_of(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except InputError as error:
            return InputError(error.message, error.questions)  # Its traceback would hold rows.
