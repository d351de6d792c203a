from reorderlab.text import align_columns


def test_align_columns_pads_left_and_right():
    rows = [("order", "seconds", "note"), ("rcm", "1.5", ""), ("candidate", "12", "best")]
    assert align_columns(rows, [False, True]).splitlines() == [
        "order      seconds  note",
        "rcm            1.5",
        "candidate       12  best",
    ]


def test_align_columns_ignores_last_cell_of_short_row_for_width():
    rows = [("Reason", "a long sentence"), (), ("rcm", "1 s", "never")]
    assert align_columns(rows) == "Reason  a long sentence\n\nrcm     1 s  never"
