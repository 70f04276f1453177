"""Pure functions that turn saved JSON into something a person can read. No Django, no ORM.

- Exact JSON values, and places in them: `values`, `pointers`, `places`.
- Hiding card numbers and secrets: `masking`. Showing unseen characters: `visible`. Both: `lens`.
- One state as conversations, tables and a tree: `document`, in the shapes of `nodes`.
- Two states: `diff` for the API; for pages `comparison`, then `words` and `side_by_side`.
- Short words for a key or a value: `phrases`. Sentences about a run: `sentences`.
- LangGraph's own format: `graphs`, `packed`.
- The policy: `rules` judges an action, and `rule_words` says what a rule means.
- What people type, paste and search for: `typed`, `pasted`, `terms`.
"""
