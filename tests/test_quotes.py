"""Each measured value in README.md and docs/ derives from the committed trials."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from quotes import find_stale_pages, refresh_quotes

from reorderlab.campaign.snapshots import verify_evidence_files
from reorderlab.errors import InputError

ROOT = Path(__file__).parents[1]
SNAPSHOTS = sorted((ROOT / "evidence").rglob("evidence.json"))


def test_committed_tables_match_committed_trials(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    verified = verify_evidence_files(SimpleNamespace(results=tmp_path))
    assert sorted(file.resolve() for file in verified) == SNAPSHOTS


@pytest.mark.skipif(not SNAPSHOTS, reason="needs the published evidence")
def test_docs_quote_committed_evidence():
    assert list(find_stale_pages(ROOT)) == [], "run python tools/quotes.py"


def test_refresh_quotes_rewrites_stale_quotes(tmp_path):
    page, table = tmp_path / "README.md", tmp_path / "table.md"
    table.write_text("| a \\1 |\n")
    (tmp_path / "e.json").write_text('{"records": [{"graph": "g", "t/u": [1.23456, 2]}]}')
    example = "`<!-- quote: none.md -->`\n```\n<!-- quote: none.md -->\n```\n"
    template = (
        "<!-- quote: table.md -->{}<!-- /quote -->\n"
        "It is <!-- quote: e.json#/records/g/t~1u/0 -->{}<!-- /quote --> times.\n"
    )
    page.write_text(example + template.format("", "9"))
    assert refresh_quotes(tmp_path) == [page]
    assert page.read_text() == example + template.format("\n\n| a \\1 |\n\n", "1.235")
    assert find_stale_pages(tmp_path) == {}
    table.write_text("| b |\n")
    assert list(find_stale_pages(tmp_path)) == [page]


def test_resources_view_sums_time_and_counts_each_graph_once(tmp_path):
    def create_row(graph, seconds, peak_mib):
        stage = {"seconds": seconds, "peak_bytes": peak_mib * 2**20}
        usage = {"prepare": {"seconds": 10, "peak_bytes": 1}, "measure": stage}
        record = {"graph": graph, "vertices": 2**20, "edges": 2**20, "usage": usage}
        return {"status": "measured", "raw": record}

    rows = [create_row("a", 50, 100), create_row("a", 50, 2000), create_row("b", 110, 300)]
    (tmp_path / "e.json").write_text(json.dumps({"records": [*rows, {"status": "not_run"}]}))
    (tmp_path / "README.md").write_text("<!-- quote: e.json#resources --><!-- /quote -->")
    (text,) = find_stale_pages(tmp_path).values()
    # A stored graph has 12 bytes a vertex and 4 an arc.
    assert "-->2 graphs, 4 min, 2,000 MiB memory, 40 MiB disk<!--" in text


def test_settings_view_gives_config_arguments(tmp_path):
    settings = {"threads": 1, "engine": "reorderlab", "draws": 3, "trials": 2, "budget": 8}
    (tmp_path / "e.json").write_text(json.dumps({"setup": {"settings": settings}}))
    (tmp_path / "README.md").write_text("<!-- quote: e.json#settings --><!-- /quote -->")
    (text,) = find_stale_pages(tmp_path).values()
    assert "-->threads=1 draws=3 trials=2 budget=8<!--" in text


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    return anchors + [f"{anchor}-1" for anchor in anchors if anchors.count(anchor) > 1]


def test_relative_links_resolve():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r'(?:\]\(|src=")(?!http)([^)" ]+)[)"]', page.read_text()):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in list_anchors(target), f"{page.name}: {link}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- quote: none.md --><!-- /quote -->", "none.md does not exist"),
        ("<!-- quote: e.json#/a/b --><!-- /quote -->", "e.json#/a/b does not exist"),
        ("<!-- quote: e.json --> prose <!-- quote: e.json --><!-- /quote -->", "the quote has no"),
    ],
)
def test_refresh_quotes_rejects_broken_quote_and_keeps_page(tmp_path, text, message):
    (tmp_path / "e.json").write_text('{"a": 1}')
    (tmp_path / "README.md").write_text(f"\n{text}")
    with pytest.raises(InputError, match=f"README.md, line 2: {message}"):
        refresh_quotes(tmp_path)
    assert (tmp_path / "README.md").read_text() == f"\n{text}"
