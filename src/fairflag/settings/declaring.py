"""How a setting is declared, and how a function comes to take a class of them as its keywords."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import (
    Any,
    ClassVar,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    dataclass_transform,
    overload,
)

from fairflag.errors import InputError, as_keyword, mention, spell

Given = TypeVar("Given")
Held = TypeVar("Held")


class Setting(Generic[Given, Held]):
    """One setting. Its subclass, in `kinds`, says how a value is typed, checked and written.

    A caller gives a `Given` value, or None for the default, and the code reads a `Held` one.

    Parameters
    ----------
    help
        What it does, in sentences that serve every interface.
    takes
        What to type, as a command's help shows it.
    main
        Most runs need it, so it is listed first.
    needs, or_needs
        Another setting, without which this one means nothing, and one that will do in its place.
    conflicts
        Other settings that cannot go with it, each with the reason.
    way_to
        What it decides, where other settings decide the same. Only one of them may be given, and
        one that is typed replaces those in a file.
    required
        What to say if it is left out, where there is no default.
    always_recorded
        Results state it even at its default, since another release's may differ.
    aliases
        Further spellings of its option.
    """

    name: str
    default: Any = None
    takes = "TEXT"
    repeats = False  # Whether its option may be given several times.

    def __init__(
        self,
        help: str,
        *,
        default: Any = None,
        takes: str = "",
        main: bool = False,
        needs: str = "",
        or_needs: str = "",
        conflicts: Mapping[str, str] | None = None,
        way_to: str = "",
        required: str = "",
        always_recorded: bool = False,
        aliases: Sequence[str] = (),
    ) -> None:
        self.help = help
        if default is not None:
            self.default = default
        self.takes = takes or self.takes
        self.main = main
        self.needs = needs
        self.or_needs = or_needs
        self.conflicts = conflicts or {}
        self.way_to = way_to
        self.required = required
        self.always_recorded = always_recorded
        self.aliases = aliases

    def check(self, value: Any) -> Held:
        """Bring a value to one form, or refuse it. That form must pass unchanged."""
        raise NotImplementedError

    def is_set(self, value: Any) -> bool:
        """Whether a checked value differs from the default."""
        if self.default is None:
            return value is not None  # A frame or an array has no plain answer to !=.
        return bool(value != self.default)

    def from_text(self, texts: Sequence[str]) -> Any:
        """The keyword's value, from what was typed each time that its option was given."""
        return list(texts) if self.repeats else texts[0]

    def to_text(self, value: Any) -> list[str]:
        """The inverse of `from_text`. A mapping becomes one ``key=value`` for each item."""
        if isinstance(value, Mapping):
            return [f"{key}={text}" for key, inner in value.items() for text in self.to_text(inner)]
        if isinstance(value, list | tuple):
            return [str(item) for item in value]
        return [str(value)]

    def to_json(self, value: Any) -> Any:
        """A checked value as a result records it."""
        if isinstance(value, Mapping):
            return {key: self.to_json(inner) for key, inner in value.items()}
        if isinstance(value, tuple):
            return [self.to_json(item) for item in value]
        return value

    @property
    def mention(self) -> str:
        return mention(self.name)

    def refusal(self, allowed: str, value: Any) -> InputError:
        return InputError(f"{self.mention} must be {allowed}. Got {value!r}.")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Held: ...
    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else vars(instance).get(self.name, self.default)

    def __set__(self, instance: object, value: Given | None) -> None:
        vars(instance)[self.name] = self.default if value is None else self.check(value)


@dataclass_transform(kw_only_default=True)
class Settings:
    """Checked values of the settings that a subclass declares. Commands share them by inheriting.

    Examples
    --------
    >>> from fairflag.settings.kinds import WholeNumber
    >>> class Drawing(Settings):
    ...     seed: WholeNumber = WholeNumber("Fixes all that is random.", least=0, default=0)
    >>> Drawing().seed, Drawing(seed=7).recorded()
    (0, {'seed': 7})
    """

    declared: ClassVar[Mapping[str, Setting[Any, Any]]] = {}

    def __init_subclass__(cls) -> None:
        by_class = [
            [name for name, member in vars(ancestor).items() if isinstance(member, Setting)]
            for ancestor in cls.__mro__
        ]
        # The main settings go from the general to the particular. Of the rest, those that are
        # particular to a command come first.
        main = [name for names in reversed(by_class) for name in names if getattr(cls, name).main]
        others = [name for names in by_class for name in names]
        cls.declared = {name: getattr(cls, name) for name in (*main, *others)}

    def __init__(self, **keywords: Any) -> None:
        for name, value in keywords.items():
            if name not in self.declared:
                raise InputError(f"Unknown keyword {name!r}. {nearest_hint(name, self.declared)}")
            setattr(self, name, value)
        self.check()

    def check(self) -> None:
        """Refuse settings that do not go together. A subclass adds rules of its own."""
        given = self.given()
        for name, setting in self.declared.items():
            if setting.required and name not in given:
                raise InputError(setting.required)
        for name in given:
            for other, reason in self.conflicts_of(name).items():
                if other in given:
                    raise InputError(
                        f"Give {mention(name)} or {mention(other)}, not both. {reason}"
                    )
        for name in given:
            needed = self.declared[name].needs
            if needed and given.keys().isdisjoint([needed, self.declared[name].or_needs]):
                raise InputError(f"{mention(name)} needs {mention(needed)}.")

    @classmethod
    def conflicts_of(cls, name: str) -> dict[str, str]:
        """The settings that cannot go with this one, each with the reason."""
        setting = cls.declared[name]
        rivals = dict.fromkeys(cls.rivals_of(name), f"Each is a way to {setting.way_to}.")
        return {**rivals, **setting.conflicts}

    @classmethod
    def rivals_of(cls, name: str) -> list[str]:
        """The other ways to decide what this setting decides."""
        way_to = cls.declared[name].way_to
        alike = (other for other, setting in cls.declared.items() if setting.way_to == way_to)
        return [other for other in alike if way_to and other != name]

    def given(self, among: "type[Settings] | None" = None) -> dict[str, Any]:
        """The values that differ from their defaults: all, or those that `among` declares."""
        values = {name: getattr(self, name) for name in (among or self).declared}
        return {name: value for name, value in values.items() if self.declared[name].is_set(value)}

    def recorded(self, among: "type[Settings] | None" = None) -> dict[str, Any]:
        """The keywords that repeat a run, as JSON values."""
        given = self.given(among)
        settings = (self.declared[name] for name in (among or self).declared)
        return {
            setting.name: setting.to_json(getattr(self, setting.name))
            for setting in settings
            if setting.name in given or setting.always_recorded
        }

    def replaced(self, **changes: Any) -> Self:
        """These settings, with some changed. None restores a default."""
        return type(self)(**{**self.given(), **changes})


def nearest_hint(name: str, known: Collection[str]) -> str:
    """Suggest the name that was probably meant, or else list them all."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(known)}."


Keywords = ParamSpec("Keywords")
Declared = TypeVar("Declared", bound=Settings)
Returned = TypeVar("Returned", covariant=True)


class TakesKeywords(Protocol[Keywords, Returned]):
    """A function of the library, as `takes` leaves it."""

    def __call__(
        self, data: Any, *args: Keywords.args, **keywords: Keywords.kwargs
    ) -> Returned: ...


def takes(
    declared: Callable[Keywords, Declared],
) -> Callable[[Callable[[Any, Declared], Returned]], TakesKeywords[Keywords, Returned]]:
    """Turn ``function(data, settings)`` into one that takes those settings as its keywords.

    Type checkers, `inspect.signature` and `help` all see the keywords. In the docstring, they take
    the place of a line that says ``settings``.
    """

    def decorate(function: Callable[[Any, Declared], Returned]) -> Any:
        @functools.wraps(function)
        def call(data: Any, **keywords: Any) -> Returned:
            return function(data, declared(**keywords))  # type: ignore[call-arg]

        settings = list(declared.declared.values())  # type: ignore[attr-defined]
        docstring = inspect.cleandoc(function.__doc__ or "")
        call.__doc__ = docstring.replace("\nsettings\n", f"\n{_parameter_entries(settings)}\n")
        call.__signature__ = _signature(function, settings)  # type: ignore[attr-defined]
        return call

    return decorate


def _signature(
    function: Callable[..., Any], settings: list[Setting[Any, Any]]
) -> inspect.Signature:
    own = inspect.signature(function)
    keywords = [
        inspect.Parameter(setting.name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for setting in settings
    ]
    return own.replace(parameters=[own.parameters["data"], *keywords])


def _parameter_entries(settings: list[Setting[Any, Any]]) -> str:
    """Each setting and its help, in the layout of a NumPy docstring."""
    return "\n".join(
        f"{setting.name}\n{textwrap.indent(spell(setting.help, as_keyword), '    ')}"
        for setting in settings
    )
