"""Time each network's training on JAX's default device, and check that a seed repeats it.

Run it again with JAX_PLATFORMS=cpu to compare a GPU with the processor.
"""

import hashlib

import jax
import numpy as np
from scipy import sparse

from benchmarks.printing import duration, option_parser, print_table, timed
from fairflag import metrics
from fairflag.detectors import ARL, LFR, FairOD


def table(rows, columns, density=1):
    rng = np.random.default_rng(0)
    group = rng.random(rows) < 0.2
    if density < 1:
        X = sparse.random_array((rows, columns), density=density, format="csr", rng=rng)
        return X.multiply(1 + group[:, None] * (np.arange(columns) < 100)).tocsr(), group
    return rng.standard_normal((rows, columns)) + 2 * np.outer(group, np.arange(columns) < 2), group


def measure(kind, shape):
    X, group = table(*shape)
    times = []
    digests = set()
    for _ in range(3):
        seconds, model = timed(lambda: kind(random_state=0).fit(X, sensitive_features=group))
        times.append(seconds)
        digests.add(hashlib.sha256(model.outlier_score(X).tobytes()).hexdigest()[:8])
    name = f"{shape[0]:,} × {shape[1]:,}{', sparse' if sparse.issparse(X) else ''}"
    fairness = metrics.fairness(model.predict(X) == -1, group)
    cold = duration(times[0])
    warm = duration(min(times[1:]))
    return [kind.__name__, name, cold, warm, fairness, " ".join(sorted(digests))]


def main():
    quick = option_parser(__doc__).parse_args().quick
    shapes = [(30_000, 13), (300_000, 13), (30_000, 500), (4000, 10_000, 0.002)]
    cases = [*((FairOD, shape) for shape in shapes), (LFR, shapes[0]), (ARL, shapes[0])]
    rows = [measure(*case) for case in cases[: 1 if quick else None]]
    device = jax.devices()[0]
    header = ["Detector", "Table", "First fit", "Later fits", "Fairness", "Digests of three fits"]
    print_table(header, rows, f"Training on {device.device_kind}, JAX {jax.__version__}")
    if memory := device.memory_stats():
        print(f"JAX holds {memory['pool_bytes'] / 1e6:,.0f} MB of the device's memory.")


if __name__ == "__main__":
    main()
