"""Write the commit into a built package, so that its records can name it."""

import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TARGET_PATHS = {"sdist": "COMMIT", "wheel": "reorderlab/project/COMMIT"}


class CommitHook(BuildHookInterface):
    def initialize(self, version, build_data):
        root = Path(self.root)
        file = root / "COMMIT"  # An sdist contains this file already.
        if (root / ".git").exists():
            describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            self.scratch = tempfile.TemporaryDirectory()
            file = Path(self.scratch.name, "COMMIT")
            file.write_bytes(subprocess.check_output(describe, cwd=root))
        if version != "editable" and file.exists():
            build_data["force_include"][str(file)] = TARGET_PATHS[self.target_name]
