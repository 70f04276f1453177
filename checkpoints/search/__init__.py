"""Find runs: the search box, references and pasted lists."""
