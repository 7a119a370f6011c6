"""The options that `fit` and `compare` share."""

from typing import Any

import click

from fairflag.cli.options import columns_option, declared, input_options, stack


class Share(click.ParamType[float]):
    """A share, typed as 5% or as 0.05."""

    name = "P%"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip().replace(",", ".")
        try:
            share = float(text[:-1] + "e-2" if text.endswith("%") else text)
        except ValueError:
            share = 0
        if not 0 < share < 1:
            self.fail(f"{value!r} is not a share, such as 5% or 0.05.", param, ctx)
        return share


training_options = stack(
    click.option(
        "--contamination",
        type=Share(),
        default="5%",
        show_default=True,
        help="The share of the training rows to flag.",
    ),
    columns_option("--features", help="Use only these columns."),
    columns_option("--ignore", help="Leave these columns out."),
    columns_option("--numeric", help="Use these as numbers, whatever they look like."),
    columns_option("--categorical", help="Use these as categories, whatever they look like."),
    declared("bins", "label", "positive", "negative"),
    click.option("--seed", default=0, show_default=True, help="Fixes every random choice."),
    input_options,
)
