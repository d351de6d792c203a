"""Keep the measured values in README.md and docs/ equal to the committed evidence.

    <!-- quote: SOURCE --> ... <!-- /quote -->

    SOURCE                          Quotes
    FILE                            the whole file
    FILE.json#/KEY/KEY              one value
    DIRECTORY/evidence.json#VIEW    a summary of the campaign; see `_VIEWS`

Paths start at the project's root. Refresh all quotes from there with `python tools/quotes.py`.
"""

import json
import math
import re
import sys
from pathlib import Path

from reorderlab.campaign.resource_model import STORED_BYTES, GraphSize
from reorderlab.errors import InputError
from reorderlab.evidence.render import escape_markdown, format_cell
from reorderlab.files import write_atomically

_END = "<!-- /quote -->"
# Code is matched too, so that an example of a quote is left alone.
_CODE_OR_QUOTE = re.compile(
    r"^```.*?^```|`[^`\n]*`"
    rf"|(?P<start><!-- quote: (?P<source>\S+) -->)(?:(?:(?!<!-- quote: ).)*?(?P<end>{_END}))?",
    re.DOTALL | re.MULTILINE,
)


def _get_child(value: dict | list, key: str) -> dict | list:
    """Return `value[key]`. In a list, `key` is an index, a graph's name or a claim's id."""
    if isinstance(value, dict):
        return value[key]
    if key.isdigit():
        return value[int(key)]
    return {item.get("graph", item.get("id")): item for item in value}[key]


def _describe_settings(evidence: dict) -> str:
    """Return the `--config` arguments that set how long the leading setup measured."""
    settings = evidence["setup"]["settings"]
    return " ".join(f"{key}={settings[key]}" for key in ("threads", "draws", "trials", "budget"))


def _describe_resources(evidence: dict) -> str:
    """Return the time and peak memory that the measured rows took, and their size on disk."""
    records = [row["raw"] for row in evidence["records"] if row["status"] == "measured"]
    usages = [record.get("usage", {}) for record in records]
    stages = [usage[name] for usage in usages for name in ("prepare", "measure") if name in usage]
    sizes = {r["graph"]: GraphSize(r["vertices"], 2 * r["edges"]) for r in records}
    minutes = math.ceil(sum(stage["seconds"] for stage in stages) / 60)
    memory_mib = math.ceil(max(stage["peak_bytes"] for stage in stages) / 2**20)
    disk_mib = math.ceil(sum(map(STORED_BYTES.evaluate, sizes.values())) / 2**20)
    return f"{len(sizes)} graphs, {minutes} min, {memory_mib:,} MiB memory, {disk_mib:,} MiB disk"


_VIEWS = {"settings": _describe_settings, "resources": _describe_resources}


def _render_quote(root: Path, source: str) -> str:
    file, _, pointer = source.partition("#")
    text = (root / file).read_text(encoding="utf-8")
    if not pointer:
        return f"\n\n{text.strip()}\n\n"
    value = json.loads(text)
    if pointer in _VIEWS:
        return escape_markdown(_VIEWS[pointer](value))
    for key in pointer.strip("/").split("/"):
        value = _get_child(value, key.replace("~1", "/"))  # as in a JSON Pointer
    return escape_markdown(format_cell(value))


def _refresh_page(root: Path, page: Path, text: str) -> str:
    def replace_quote(match: re.Match[str]) -> str:
        if not match["start"]:
            return match[0]
        line = text.count("\n", 0, match.start()) + 1
        if not match["end"]:
            raise InputError(f"{page}, line {line}: the quote has no {_END}")
        try:
            return f"{match['start']}{_render_quote(root, match['source'])}{_END}"
        except (OSError, LookupError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f"{page}, line {line}: {match['source']} does not exist") from error

    return _CODE_OR_QUOTE.sub(replace_quote, text)


def find_stale_pages(root: Path) -> dict[Path, str]:
    """Return the refreshed text of each page under `root` whose quotes are stale."""
    stale = {}
    for page in sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")]):
        text = page.read_text(encoding="utf-8")
        if (fresh := _refresh_page(root, page, text)) != text:
            stale[page] = fresh
    return stale


def refresh_quotes(root: Path) -> list[Path]:
    """Rewrite the stale quotes under `root`, and return the pages that changed."""
    stale = find_stale_pages(root)
    for page, text in stale.items():
        write_atomically(page, text)
    return list(stale)


if __name__ == "__main__":
    try:
        for changed in refresh_quotes(Path()):
            print(f"refreshed {changed}")
    except InputError as error:
        sys.exit(str(error))
