"""Fit the adviser's cost model to the training graphs of config/advice.yaml.

    snakemake -c2 training --config mirror=DIR
    python benchmarks/fit_adviser.py results/training/evidence.json

Run both on one idle machine, since the model is in terms of its calibration. The model stores that
calibration, so any machine can repeat the fit to the same evidence. It rewrites
src/reorderlab/adviser/cost_model.json. A new model needs new test graphs.

The fit is a robust ridge regression of all log times at once. Similar kernels and similar orders
share most of each coefficient, because a few dozen graphs cannot determine them separately.
"""

import argparse
from pathlib import Path

import numpy as np
from msgspec.structs import asdict

from reorderlab import machine
from reorderlab.adviser import cost_model
from reorderlab.adviser.calibration import refresh_calibration
from reorderlab.adviser.cost_model import (
    CHOICES,
    MAX_SHORTCUT_ARCS,
    Cost,
    GraphStatistics,
    compute_break_even,
    compute_regressors,
    get_min_reuse,
    load_frozen_model,
    predict_costs,
    select_cheapest_order,
)
from reorderlab.evidence.rows import filter_measured
from reorderlab.evidence.sizes import get_size_class
from reorderlab.evidence.store import read_evidence, write_json
from reorderlab.selector.rule import STUDY_KERNELS
from reorderlab.text import align_columns

# The fitted times, as (field of Cost, kernel, order). Only sssp relocates weights.
RESPONSES = [
    *(("trial", kernel, order) for kernel in STUDY_KERNELS for order in CHOICES),
    *(("mapping", kernel, order) for kernel in ("pr", "sssp") for order in CHOICES[1:]),
]
KERNEL_FAMILIES = {"pr_spmv": "pr", "cc_sv": "cc", "sssp": "bc"}
LOCALITY_ORDERS = ("sweep", "candidate", "rabbit")
# The fit takes the one with the lowest leave-one-graph-out regret.
PRIOR_SCALES = (0.3, 1, 3, 10)
# Huber's threshold, in log time. A source in a tiny component gives a far larger residual.
MAX_RESIDUAL = 0.5
HUBER_ITERATIONS = 10


def build_prior_covariance():
    """Return the covariance of one regressor's coefficients over RESPONSES, in noise variances."""

    def list_groups(field, kernel, order):
        """Return the groups that share a term with this response, and each term's variance."""
        family, is_local = KERNEL_FAMILIES.get(kernel, kernel), order in LOCALITY_ORDERS
        return {
            "all": 1,
            (field, kernel): 1,
            (field, order): 0.3,
            (field, is_local): 0.3,
            (field, "family", family, order): 0.1,
            (field, kernel, is_local): 0.1,
            (field, kernel, order): 0.03,
        }

    groups = [list_groups(*response) for response in RESPONSES]
    return np.array([[sum(a[key] for key in a if key in b) for b in groups] for a in groups])


PRIOR_VARIANCES, PRIOR_BASIS = np.linalg.eigh(build_prior_covariance())


def get_measured_cost(row, kernel, order):
    costs = row.costs[order]
    return Cost(costs.mapping_s[kernel], costs.kernel_s[kernel])


def get_statistics(row):
    return GraphStatistics(**asdict(row.record.traits))


def round_values(values):
    return [float(f"{value:.4g}") for value in values]


def solve_ridge(regressors, log_times, prior_scale):
    """Return the coefficients, by regressor and response. The intercept, first, has no penalty."""
    means = regressors[:, 1:].mean(axis=0)
    centered = regressors[:, 1:] - means
    variances, basis = np.linalg.eigh(centered.T @ centered)
    projected = basis.T @ centered.T @ log_times @ PRIOR_BASIS
    shrunk = projected / (variances[:, None] + 1 / (prior_scale * PRIOR_VARIANCES))
    slopes = basis @ shrunk @ PRIOR_BASIS.T
    return np.vstack([log_times.mean(axis=0) - means @ slopes, slopes])


def find_min_break_even(rows, kernel):
    """Return the lowest reuse at which an order paid on a row below MAX_SHORTCUT_ARCS, or 0."""
    break_evens = [
        compute_break_even(*(get_measured_cost(row, kernel, o) for o in ("original", order)))
        for row in rows
        if get_statistics(row).arcs < MAX_SHORTCUT_ARCS
        for order in CHOICES[1:]
    ]
    return round_values([min(filter(None, break_evens), default=0)])[0]


def fit_model(rows, calibration, prior_scale):
    inputs = [compute_regressors(calibration, get_statistics(row)) for row in rows]
    unit_seconds, regressors = map(np.array, zip(*inputs, strict=True))
    seconds = [[getattr(get_measured_cost(row, k, o), f) for f, k, o in RESPONSES] for row in rows]
    log_times = clipped = np.log(seconds / unit_seconds[:, None])
    for _ in range(HUBER_ITERATIONS):
        coefficients = solve_ridge(regressors, clipped, prior_scale)
        fitted = regressors @ coefficients
        clipped = log_times.clip(fitted - MAX_RESIDUAL, fitted + MAX_RESIDUAL)
    tables = {"trial": {}, "mapping": {}}
    for (field, kernel, order), column in zip(RESPONSES, coefficients.T, strict=True):
        tables[field].setdefault(kernel, {})[order] = round_values(column)
    return tables | {"min_break_even": {k: find_min_break_even(rows, k) for k in STUDY_KERNELS}}


def compute_regrets(rows, calibration, models, reuses):
    """Return the advised order's measured cost over the best order's, by row, reuse and kernel.

    `models` has the model that advises on each graph, by the graph's name.
    """
    regrets = np.empty((len(rows), len(reuses), len(STUDY_KERNELS)))
    for i, j, k in np.ndindex(regrets.shape):
        row, reuse, kernel = rows[i], reuses[j], STUDY_KERNELS[k]
        model, statistics, order = models[row.graph], get_statistics(row), "original"
        if reuse >= get_min_reuse(model, kernel, statistics.arcs):
            costs = predict_costs(model, calibration, statistics, kernel)
            order = select_cheapest_order(costs, reuse)
        totals = {o: get_measured_cost(row, kernel, o).get_total(reuse) for o in CHOICES}
        regrets[i, j, k] = totals[order] / min(totals.values())
    return regrets


def cross_validate(rows, calibration, prior_scale, reuses):
    """Return `compute_regrets` under models that saw no start of the graph that they advise on."""
    models = {
        graph: fit_model([row for row in rows if row.graph != graph], calibration, prior_scale)
        for graph in {row.graph for row in rows}
    }
    return compute_regrets(rows, calibration, models, reuses)


def format_regrets(rows, reuses, regrets_by_title):
    """Return a table of the geometric mean and the maximum regret, by size class and reuse."""
    lines = [["regret", "class", "rows", "reuse", "mean", "worst", "worst case"]]
    classes = np.array([get_size_class(get_statistics(row).arcs) for row in rows])
    for title, regrets in regrets_by_title.items():
        for size_class in sorted(set(classes), reverse=True):
            indices = np.flatnonzero(classes == size_class)
            for reuse, table in zip(reuses, regrets[indices].swapaxes(0, 1), strict=True):
                i, k = np.unravel_index(table.argmax(), table.shape)
                row, mean = rows[indices[i]], np.exp(np.log(table).mean())
                numbers = str(len(indices)), f"{reuse:g}", f"{mean:.3f}", f"{table.max():.2f}"
                worst_case = f"{STUDY_KERNELS[k]} on {row.graph}, {row.start}"
                lines.append([title, size_class, *numbers, worst_case])
    return align_columns(lines, [False, False, True, True, True, True, False])


def get_reference(setup):
    """Return the identity of the training `setup`, with the calibration of its machine."""
    identity = {"cpu": setup.cpu, "threads": setup.threads, "code_hash": setup.code_hash}
    if identity.items() <= (stored := load_frozen_model()["reference"]).items():
        return stored
    if setup.cpu != machine.get_cpu_model():
        raise SystemExit(f"the evidence is from {setup.cpu!r}; fit the model on that machine")
    return identity | {"calibration": round_values(refresh_calibration(setup.threads))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("evidence", type=Path)
    parser.add_argument("--output", default=Path(cost_model.__file__).with_suffix(".json"))
    options = parser.parse_args()
    evidence = read_evidence(options.evidence)
    rows, reuses = filter_measured(evidence.rows), evidence.reuses
    graphs = {row.graph for row in rows}
    if len(graphs) < 2:
        parser.error(f"the fit needs at least 2 measured graphs, got {len(graphs)}")
    reference = get_reference(evidence.setup)
    calibration = reference["calibration"]
    held_out = {scale: cross_validate(rows, calibration, scale, reuses) for scale in PRIOR_SCALES}
    prior_scale = min(held_out, key=lambda scale: np.log(held_out[scale]).mean())
    model = {"reference": reference} | fit_model(rows, calibration, prior_scale)
    write_json(model, options.output)
    fitted = compute_regrets(rows, calibration, dict.fromkeys(graphs, model), reuses)
    regrets = {"training": fitted, "leave one graph out": held_out[prior_scale]}
    print(format_regrets(rows, reuses, regrets))
    print(f"The leave-one-graph-out regret also selected the prior scale, {prior_scale}.")


if __name__ == "__main__":
    main()
