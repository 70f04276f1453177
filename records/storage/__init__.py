"""How evidence packs are kept: encrypted, and in chunks."""
