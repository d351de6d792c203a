"""The source tree keeps the shape that docs/architecture.md describes."""

import ast
import importlib.util
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/reorderlab"
TREES = {path: ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def iter_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "keys follow only absolute imports"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parse_names(requirements):
    return {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}


def test_package_imports_only_lower_layers():
    page = (ROOT / "docs/architecture.md").read_text()
    packages = re.findall(r"^\| `(\w+)/` \|", page, re.MULTILINE)
    assert set(packages) == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    for path, tree in TREES.items():
        package = path.relative_to(PACKAGE).parts[0]
        if package not in ("__init__.py", "__main__.py"):
            allowed = packages[: packages.index(package) + 1] if package in packages else []
            used = {
                name.split(".")[1] for name in iter_imports(tree) if name.startswith("reorderlab.")
            }
            assert used & set(packages) <= set(allowed), path


def test_module_names_in_strings_exist():
    texts = (n.value for t in TREES.values() for n in ast.walk(t) if isinstance(n, ast.Constant))
    names = {text for text in texts if re.fullmatch(r"reorderlab(\.\w+)+", str(text))}
    assert names
    assert [name for name in names if not importlib.util.find_spec(name)] == []


def test_declared_dependencies_match_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = parse_names(project["dependencies"])
    optional = parse_names(project["optional-dependencies"]["formats"])
    modules = {name.partition(".")[0] for tree in TREES.values() for name in iter_imports(tree)}
    modules -= {*sys.stdlib_module_names, "reorderlab"}
    providers = packages_distributions()
    imported = {providers[module][0].lower() for module in modules} | {"snakemake"}
    assert required == imported - optional
