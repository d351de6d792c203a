"""`reorderlab merge`: combining the evidence of several machines or runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reorderlab.cli.display import print_result
from reorderlab.cli.options import JsonFlag
from reorderlab.errors import InputError
from reorderlab.files import validate_output_paths
lazy from reorderlab.evidence.merge import merge_evidence
lazy from reorderlab.evidence.rows import filter_measured
lazy from reorderlab.evidence.store import read_evidence, write_evidence
lazy from reorderlab.evidence.verify import verify_evidence
lazy from reorderlab.models.evidence import Evidence


def merge(
    inputs: Annotated[list[Path], Argument(metavar="EVIDENCE.json...")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT.json", help="The merged file.")],
    as_json: JsonFlag = False,
) -> None:
    """Write one evidence file with every record of several, from any machines."""
    validate_output_paths([output], inputs)
    merged = merge_evidence([_read_verified_evidence(path) for path in inputs])
    write_evidence(merged, output)
    setups, rows = [], []
    for results in (merged, *merged.other_setups):
        if setup := results.setup:
            record_count = len(filter_measured(results.rows))
            setups.append({"cpu": setup.cpu, "threads": setup.threads, "records": record_count})
            description = f"{setup.cpu}; threads: {setup.threads}; records: {record_count}"
            rows.append(("Primary setup" if results is merged else "Other setup", description))
    fields = {"campaign": merged.campaign, "setups": setups, "output": str(output)}
    print_result(as_json, fields, [*rows, ("Wrote", str(output))])


def _read_verified_evidence(path: Path) -> Evidence:
    """Return the evidence in `path`, if its values follow from its records."""
    evidence = read_evidence(path)
    try:
        verify_evidence(evidence)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return evidence
