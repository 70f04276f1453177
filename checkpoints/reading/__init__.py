"""Pure functions that turn saved JSON into something a person can read. No Django, no ORM.

- `values`, `pointers`: exact JSON values, and places in them.
- `masking`: `mask`, `mask_text`, `Masker`, `keep_masked`, `holds_card_data`.
- `diff`: `diff` and `masked_diff`, as the API gives them.
- `comparison.compare`, then `words.in_words`, `words.one_line` and `side_by_side.side_by_side`.
- `document.document`: a state as conversations, tables and a tree, in the shapes of `nodes`.
- `pretty.pretty`: indented JSON. `phrases`: `gist` of a value, `humanise` for a key.
- `visible`: `visible` and `csv_cell`, for any text that an agent wrote.
"""
