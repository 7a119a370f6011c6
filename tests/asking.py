"""Answer questions as a user would."""

import pytest

from fairflag import InputError, tabulate
from fairflag.settings.answers import with_answer


def questions_of(data, command=tabulate, **keywords):
    with pytest.raises(InputError) as error:
        command(data, **keywords)
    assert error.value.questions, error.value
    return error.value.questions


def answered(data, *picks, command=tabulate, **keywords):
    """The result, once every question has had the choice that `picks` names, or else its first.

    There must be a question, and one round of answers must do.
    """
    for question in questions_of(data, command, **keywords):
        picked = [choice for choice in question.choices if any(p in choice.text for p in picks)]
        keywords = with_answer(keywords, (picked or question.choices)[0])
    return command(data, **keywords)


def flagged_of(cells):
    return int(cells.flagged.sum()), int(cells.rows.sum())
