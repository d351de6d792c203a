from api_reference import PAGE, render_reference

import reorderlab
import reorderlab.jit


def test_api_page_matches_docstrings():
    assert PAGE.read_text(encoding="utf-8") == render_reference(), (
        "run python tools/api_reference.py"
    )


def test_api_page_lists_every_public_name_and_result_type():
    text = render_reference()
    for name in (*reorderlab.__all__, *reorderlab.jit.__all__, "Run", "Reordering", "Advice"):
        assert f"### `{name}`" in text
    assert "| `verified` | `bool` | Whether the answer was checked. |" in text
