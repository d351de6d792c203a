"""The workflow, config and evidence: at the root of a checkout, inside the package in a wheel."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent


def get_project_path(relative_path: str) -> Path:
    """Return the absolute path of the project file `relative_path`, such as `config/graphs.csv`."""
    packaged_root = PACKAGE_DIRECTORY / "project"
    return (
        packaged_root if packaged_root.is_dir() else PACKAGE_DIRECTORY.parents[1]
    ) / relative_path
