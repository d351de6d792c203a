"""A graph's records on disk: the latest in `GRAPH.json`, and the others in `GRAPH/`."""

from functools import cached_property
from pathlib import Path

from reorderlab.campaign.json_files import Failure
from reorderlab.campaign.keys import compute_key
from reorderlab.errors import InputError
from reorderlab.evidence.conditions import rank_reliability
from reorderlab.evidence.setups import get_configuration, get_setup
from reorderlab.files import write_atomically
from reorderlab.models.record import MeasuredRecord, Record, Setup, decode_record, encode_record

FAILURE_KEY = "unmeasured"


def compute_case_key(start: str, setup: Setup) -> str:
    """Return the key of the measurements from `start` with the machine and settings of `setup`."""
    return f"{start}-{compute_key(get_configuration(setup))}"


def compute_record_key(record: Record) -> str:
    """Return the key of `record`. Failures have their own, so none replaces a measurement."""
    if isinstance(record, MeasuredRecord):
        return compute_case_key(record.start, get_setup(record))
    return FAILURE_KEY


def read_record(path: Path) -> Record | None:
    """Return the record in the file at `path`, or None if it is missing or damaged."""
    try:
        return decode_record(path.read_bytes(), str(path))
    except FileNotFoundError, InputError:
        return None


class RecordStore:
    """The records of one graph. A measurement is replaced only by one that is as reliable."""

    def __init__(self, directory: Path, graph: str) -> None:
        self.latest_file, self._archive = directory / f"{graph}.json", directory / graph

    @cached_property
    def _by_file(self) -> dict[Path, Record]:
        files = [*sorted(self._archive.glob("[!.]*.json")), self.latest_file]
        return {file: record for file in files if (record := read_record(file))}

    @property
    def measurements(self) -> list[MeasuredRecord]:
        """The measured records, the most reliable first."""
        records = (r for r in reversed(self._by_file.values()) if isinstance(r, MeasuredRecord))
        return sorted(records, key=rank_reliability, reverse=True)

    @property
    def failure(self) -> Failure | None:
        """Why the last attempt gave no measurement, or None if it gave one."""
        records = (r for r in reversed(self._by_file.values()) if r.status != "measured")
        return next((Failure(record.status, record.detail) for record in records), None)

    def list_measurements(self, key: str) -> list[MeasuredRecord]:
        """Return the measurements that have `key`, the most reliable first."""
        return [record for record in self.measurements if compute_record_key(record) == key]

    def save(self, record: Record, is_primary: bool = True) -> None:
        """Store `record`. It replaces any failure, and each record of its key that is no better.

        If `is_primary`, a measurement becomes the latest, and the previous latest is archived.
        """
        if isinstance(record, MeasuredRecord):
            is_primary = is_primary and not self.has_better_repeat(record)
        else:
            is_primary = False
        replaced = [
            file for file, stored in self._by_file.items() if _should_replace(record, stored)
        ]
        target, latest = self.latest_file, self._by_file.get(self.latest_file)
        if latest and target not in replaced:
            if is_primary:
                self._archive.mkdir(exist_ok=True)
                target.replace(self._get_archive_path(latest))
            else:
                target = self._get_archive_path(record)
        write_atomically(target, encode_record(record))
        for file in set(replaced) - {target}:
            file.unlink()
        del self._by_file

    def has_better_repeat(self, record: MeasuredRecord) -> bool:
        """Return True if a more reliable record has the setup and the inputs of `record`."""
        rank = rank_reliability(record)
        return any(rank_reliability(stored) > rank for stored in self._list_repeats(record))

    def _list_repeats(self, record: MeasuredRecord) -> list[MeasuredRecord]:
        """Return the stored records that have the setup and the inputs of `record`."""
        return [r for r in self.measurements if _get_experiment(r) == _get_experiment(record)]

    def _get_archive_path(self, record: Record) -> Path:
        suffix = f"-{rank_reliability(record)}" if isinstance(record, MeasuredRecord) else ""
        return self._archive / f"{compute_record_key(record)}{suffix}.json"


def _get_experiment(record: MeasuredRecord) -> tuple[object, ...]:
    arm_files = record.usage.arm_files if record.usage else None
    return record.start, get_setup(record), record.provenance.graph_hash, arm_files


def _should_replace(record: Record, stored: Record) -> bool:
    """Return True if saving `record` deletes `stored`."""
    if not isinstance(stored, MeasuredRecord):
        return True
    return (
        isinstance(record, MeasuredRecord)
        and compute_record_key(record) == compute_record_key(stored)
        and rank_reliability(record) >= rank_reliability(stored)
    )
