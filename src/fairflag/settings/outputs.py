"""What a command does with its result. In Python, the result's own methods do these things."""

from fairflag.arguments import MIN_GROUP
from fairflag.errors import mention
from fairflag.settings.declaring import Settings
from fairflag.settings.kinds import FilePath, SomeOf, Switch, WholeNumber

AUDIT_GATES = ("beyond-tolerance", "disparity", "inconclusive")  # From the rarest result.
SCORE_GATES = (*AUDIT_GATES, "miscalibrated")
TREND_GATES = ("above-now", "probably-above-now", "changed", "alarm")
GATES = (*TREND_GATES, *SCORE_GATES)  # Every word that some command takes.
DEFAULT_DECISIONS = "fairflag-decisions.json"


class JsonOutputs(Settings):
    json: Switch = Switch("Print the result as JSON instead of text.")


class ReportOutputs(JsonOutputs):
    report: FilePath = FilePath("Write a self-contained HTML report.")
    workbook: FilePath = FilePath("Write its tables, one to a sheet.", takes="FILE.xlsx")


class AuditOutputs(ReportOutputs):
    csv: FilePath = FilePath("Write the findings as CSV.")
    descriptors: Switch = Switch("Add Davidson and Ravi's tests to the output.")
    fail_on: SomeOf = SomeOf(
        "Exit with status 1 on this result. Each also fails those listed before it.", AUDIT_GATES
    )


class AuditScoreOutputs(ReportOutputs):
    fail_on: SomeOf = SomeOf(
        "Exit with status 1 on this result. The first three are about the gaps, as in an audit. "
        "The last is that one score means different outcomes for different groups.",
        SCORE_GATES,
    )


class TrendOutputs(ReportOutputs):
    fail_on: SomeOf = SomeOf(
        "Exit with status 1 on this. The first two are about the latest periods, and pass again "
        "after a mend. An alarm stays, and alone keeps its error rate over reruns. The audit's "
        "words mean alarm.",
        (*TREND_GATES, *AUDIT_GATES),
    )


class StudyOutputs(ReportOutputs):
    fail_on: SomeOf = SomeOf(
        "Exit with status 1 if any part has this result. Each word is for the parts whose command "
        "takes it.",
        GATES,
    )


class FrontierOutputs(JsonOutputs):
    min_group: WholeNumber[int] = WholeNumber(
        "The smallest group to print.", least=1, default=MIN_GROUP
    )


class DescriptorOutputs(FrontierOutputs):
    review: Switch = Switch(
        "Show one descriptor at a time, and ask about each. The answers are added to "
        f"{mention('decisions')}, or to {DEFAULT_DECISIONS}."
    )


class InitOutputs(Settings):
    output: FilePath = FilePath(
        "The plan to write. It must not exist yet.",
        takes="PLAN.toml",
        default="plan.toml",
        aliases=["-o"],
    )


class FitOutputs(Settings):
    output: FilePath = FilePath(
        "The model file to write.",
        takes="MODEL",
        required=f"Name the model file to write, with {mention('output')}.",
        aliases=["-o"],
    )


class ScoreOutputs(Settings):
    output: FilePath = FilePath(
        "A .csv, .tsv, .jsonl (or .gz, .bz2, .xz) or .parquet file, or - for standard output.",
        required=f"Name the file to write, with {mention('output')}.",
        aliases=["-o"],
    )
