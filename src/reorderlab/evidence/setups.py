"""A record's setup: its machine, code, libraries and settings. Only equal setups are pooled."""

from collections import defaultdict
from collections.abc import Iterable

from reorderlab.models.record import Environment, MeasuredRecord, Setup
from reorderlab.models.serialization import encode_canonically, iter_differences, to_json_value

_NON_CONFIGURATION_FIELDS = ("threads", "threading_layer", "code_hash", "versions")


def get_setup(record: MeasuredRecord) -> Setup:
    """Return the setup of `record`, which excludes its commit, affinity and date."""
    fields = {name: getattr(record.provenance, name) for name in Environment.__struct_fields__}
    return Setup(**fields, settings=record.settings)


def get_configuration(setup: Setup) -> dict[str, object]:
    """Return the machine and settings of `setup`, without the code and libraries, as JSON.

    A campaign replaces a record only with one of the same configuration.
    """
    fields = to_json_value(setup)
    return {name: fields[name] for name in fields if name not in _NON_CONFIGURATION_FIELDS}


def group_by_setup(records: Iterable[MeasuredRecord]) -> list[list[MeasuredRecord]]:
    """Return `records` in groups of one setup: the largest first, and the newest on a tie."""
    groups = defaultdict(list)
    for record in records:
        groups[encode_canonically(get_setup(record))].append(record)

    def rank_group(group: list[MeasuredRecord]) -> tuple[int, str]:
        return len(group), max(record.provenance.measured_at for record in group)

    return sorted(groups.values(), key=rank_group, reverse=True)


def describe_differences(actual: object, expected: object) -> list[str]:
    """Return a phrase for each field in which the model `actual` differs from `expected`."""
    differences = iter_differences(to_json_value(actual), to_json_value(expected))
    return [
        f"{'.'.join(map(str, path))} is {actual_value}, not {expected_value}"
        for path, actual_value, expected_value in sorted(differences, key=lambda d: d.path)
        if path != ("settings", "threads")  # reported once, as `threads`
    ]
