"""Write docs/api.md from the docstrings: `python tools/api_reference.py`."""

import ast
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import reorderlab
import reorderlab.jit

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PREAMBLE = """# Python API

Generated from the docstrings by `python tools/api_reference.py`. [own-graphs.md](own-graphs.md) and
[jit.md](jit.md) show it in use."""
# Members that only the package's own modules call.
INTERNAL = {"UserGraph.*", "Semiring.bind", "Matrix.by_length", "Matrix.longest_row"}


def _parse_definition(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _format_call(name: str, function: ast.FunctionDef) -> str:
    """Return a call of `name` with the parameters and defaults of `function`, without types."""
    arguments = function.args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments.args = [argument for argument in arguments.args if argument.arg != "self"]
    return f"{name}({ast.unparse(arguments)})"


def _format_type(annotation: ast.expr | None) -> str:
    return ast.unparse(annotation).strip("'") if annotation else "None"


def _iter_members(owner: ast.ClassDef) -> Iterator[tuple[str, str, str, str]]:
    """Yield the name, usage, type and description of each member of the class `owner`."""
    for node, next_node in itertools.pairwise([*owner.body, None]):
        if isinstance(node, ast.AnnAssign):
            name = ast.unparse(node.target)
            text = ast.literal_eval(next_node.value) if isinstance(next_node, ast.Expr) else ""
            yield name, name, _format_type(node.annotation), text
        elif isinstance(node, ast.FunctionDef):
            is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
            usage = node.name if is_property else _format_call(node.name, node)
            yield node.name, usage, _format_type(node.returns), ast.get_docstring(node) or ""


def _render_member_table(owner: ast.ClassDef) -> Iterator[str]:
    rows = [
        [f"`{usage}`", "" if kind == "None" else f"`{kind}`", " ".join(text.split())]
        for name, usage, kind, text in _iter_members(owner)
        if not (name.startswith("_") or {f"{owner.name}.{name}", f"{owner.name}.*"} & INTERNAL)
    ]
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows]
    if lines:
        yield "\n".join(
            f"| {line} |" for line in ["Member | Type | Meaning", "--- | --- | ---", *lines]
        )


def _render_entry(name: str, value: Any, is_result: bool = False) -> Iterator[str]:
    yield f"### `{name}`"
    if isinstance(value, ModuleType):
        names = [
            key for key, member in vars(value).items() if type(member) is reorderlab.jit.Semiring
        ]
        yield f"{inspect.getdoc(value)}\n\n{', '.join(f'`{key}`' for key in names)}"
        return
    node = _parse_definition(value)
    if isinstance(node, ast.FunctionDef):
        returns = _format_type(node.returns)
        for default in (*node.args.defaults, *node.args.kw_defaults):
            if isinstance(default, ast.Name) and default.id.isupper():
                default.id = repr(inspect.unwrap(value).__globals__[default.id])
        usages = [_format_call(name, node) + f" -> {returns}" * returns.isidentifier()]
    else:
        usages = [
            _format_call(name, each)
            for each in node.body
            if getattr(each, "name", "") == "__init__"
        ]
    for usage in [] if is_result else usages:
        yield "```python\n" + textwrap.fill(usage, 100, subsequent_indent="    ") + "\n```"
    if text := ast.get_docstring(node):
        yield text
    if isinstance(node, ast.ClassDef):
        yield from _render_member_table(node)


def collect_result_types() -> dict[str, type]:
    """Return the classes that the package's functions return, by name."""
    result_types = {}
    for name in reorderlab.__all__:
        if inspect.isfunction(function := getattr(reorderlab, name)):
            kind = inspect.signature(function).return_annotation
            kind = function.__globals__[kind] if isinstance(kind, str) else kind
            result_types[kind.__name__] = kind
    return result_types


def _render_package(package: ModuleType, shared_notes: str) -> Iterator[str]:
    """Yield the section for `package`. The docstring of the module `shared_notes` opens it."""
    yield f"## `{package.__name__}`"
    yield inspect.getdoc(package)
    yield inspect.getdoc(import_module(shared_notes))
    for name in sorted(package.__all__, key=lambda name: name[0].isupper()):
        yield from _render_entry(name, getattr(package, name))


def render_reference() -> str:
    parts = [PREAMBLE, *_render_package(reorderlab, "reorderlab.api.calls"), "## Results"]
    for name, kind in collect_result_types().items():
        parts += _render_entry(name, kind, is_result=True)
    parts += _render_package(reorderlab.jit, "reorderlab.jit.algebra")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render_reference(), encoding="utf-8")
