"""What every benchmark shares: the `--quick` option, a timer, and Markdown tables."""

import argparse
import statistics
import time


def option_parser(description):
    """A parser that has `--quick`, to which a benchmark may add its own options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, to check that it works")
    return parser


def timed(work, repeats=1, warm_up=False):
    """Return the median seconds that `work()` takes, and its last result."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def timed_in_turns(*works, turns=9):
    """The median seconds of each warm `work`. Taking turns spreads the machine's noise evenly."""
    for work in works:
        work()
    times = [[timed(work)[0] for work in works] for _ in range(turns)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def percents(shares):
    return [f"{share:.1%}" for share in shares]


def duration(seconds):
    """A time to about three digits: '0.42 ms', '310 ms', '12.5 s'."""
    value, unit = (seconds * 1000, "ms") if seconds < 0.9995 else (seconds, "s")
    return f"{value:.3g} {unit}" if value < 999.5 else f"{value:,.0f} {unit}"


def print_table(header, rows, title=None):
    """Print a Markdown table. Integers get commas, floats two decimals, and None a dash."""
    lines = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    if title:
        print(f"### {title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def _cell(value):
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if type(value) is int else str(value).replace("|", r"\|")
