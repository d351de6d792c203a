"""Migration of the JSON of release 0.1.0, which did not observe the machine's condition."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from reorderlab.errors import InputError
from reorderlab.models.serialization import iter_differences
from reorderlab.selector.rule import CONTROL_ARM, STUDY_KERNELS

RECORD_V1, RECORD_V2 = "reorderlab-record/v1", "reorderlab-record/v2"
EVIDENCE_V1, EVIDENCE_V2 = "reorderlab-evidence/v1", "reorderlab-evidence/v2"
ADVICE_V1 = "reorderlab-advice/v1"
ADVICE_V1_REUSES = (1, 2, 10, 100)
# The study's arms up to release 0.2.0, with their orders.
LEGACY_STUDY_ORDERS = {arm: arm for arm in ("original", "rabbit", "candidate")}
LEGACY_STUDY_ORDERS[CONTROL_ARM] = "rabbit"
_UNKNOWN_OBSERVATION = {"condition": "unknown"}


def get_schema(document: object) -> object:
    """Return the `schema` key of the JSON value `document`, or None."""
    return document.get("schema") if isinstance(document, dict) else None


def check_schema(document: object, supported: Collection[str], label: str) -> None:
    """Raise InputError unless the schema of `document` is among the `supported` ones."""
    if (schema := get_schema(document)) not in list(supported):
        names = " and ".join(map(repr, supported))
        raise InputError(f"{label}: its schema is {schema!r}; this version reads {names}")


@contextmanager
def report_malformed(label: str) -> Iterator[None]:
    """Turn an access that fails on unvalidated JSON into an InputError about `label`."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{label}: the required key {error} is missing") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise InputError(f"{label}: a value has the wrong type: {error}") from error


def migrate_record(record: Any, label: str) -> Any:
    """Return a `record` of version 1 as one of version 2, and any other value unchanged."""
    if get_schema(record) != RECORD_V1:
        return record
    record = record | {"schema": RECORD_V2, "start": "shuffled"}
    if record.get("status") != "measured":
        return record
    with report_malformed(label):
        orders = LEGACY_STUDY_ORDERS | record["settings"]["extra_arms"]
        return record | {
            "settings": record["settings"] | {"arms": orders, "kernels": [*STUDY_KERNELS]},
            "observations": [_UNKNOWN_OBSERVATION] * len(record["feature_seconds"]),
            "decisions": {},
            # Version 1 charged a stored mapping (13:FILE) the time to read it.
            "arms": {
                name: arm | {"has_cost": not orders.get(name, "").startswith("13:")}
                for name, arm in record["arms"].items()
            },
        }


def restore_stored_values(derived: Any, stored: Any) -> None:
    """Overwrite the floats and verdicts in `derived` with those of `stored`, of version 1.

    Opening the old file then changes none, and verification still detects an edited one.
    """
    verdicts = {claim["id"]: claim["verdict"] for claim in stored.get("claims", ())}
    for claim in derived["claims"]:
        claim["verdict"] = verdicts.get(claim["id"], claim["verdict"])
    for path, derived_value, stored_value in list(iter_differences(derived, stored)):
        is_result = path[0] in ("records", "aggregates")
        if is_result and isinstance(derived_value, float) and isinstance(stored_value, float):
            parent = derived
            for key in path[:-1]:
                parent = parent[key]
            parent[path[-1]] = stored_value


def _convert_advice_case(case: Any, setting: Any) -> Any:
    """Return the record of one `case` of the adviser's comparison, measured under `setting`."""
    draws, traits = case["draws"], case["traits"]
    first_kernel = draws[0]["kernels"]["pr"]
    policies = [policy for policy, by_reuse in first_kernel["decisions"].items() if by_reuse]

    def collect_by_kernel(draw: Any, field: str, name: str) -> Any:
        return {kernel: results[field][name] for kernel, results in draw["kernels"].items()}

    arms = {
        arm: {
            "has_cost": True,
            "draws": [
                {
                    "seconds": draw["seconds"][arm],
                    "trials": collect_by_kernel(draw, "trials", arm),
                    "noisy": [],
                }
                for draw in draws
            ],
        }
        for arm in first_kernel["trials"]
    }
    return {
        "schema": RECORD_V2,
        "graph": case["graph"],
        "start": "given" if case["start"] == "own" else "shuffled",
        "phase": f"advice_{case['origin']}",
        "origin": case["origin"],
        "status": "measured",
        "detail": None,
        "vertices": traits["vertices"],
        "edges": traits["arcs"] // 2,
        "traits": traits,
        "settings": {
            "engine": "reorderlab",
            "threads": setting["threads"],
            "llc_bytes": None,
            "arms": {name: name for name in (*arms, *policies)},
            "kernels": [*STUDY_KERNELS],
        },
        "provenance": setting | dict.fromkeys(("code_hash", "graph_hash", "threading_layer")),
        "observations": [_UNKNOWN_OBSERVATION] * len(draws),
        "decisions": {
            policy: [collect_by_kernel(draw, "decisions", policy) for draw in draws]
            for policy in policies
        },
        "arms": arms,
    }


def extract_legacy_records(document: Any) -> list[Any]:
    """Return the records of `document`, which is evidence or advice of version 1."""
    if get_schema(document) == EVIDENCE_V1:
        return [row["raw"] for row in document["records"]]
    records = [_convert_advice_case(case, document["setting"]) for case in document["cases"]]
    missing = {"schema": RECORD_V2, "phase": "advice_real", "origin": "real", "start": "shuffled"}
    missing |= {"status": "unavailable", "detail": "not in the mirror"}
    return records + [missing | {"graph": name} for name in document["missing"]]
