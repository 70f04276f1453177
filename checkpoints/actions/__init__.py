"""Every action across runs: filters, comparisons on parameters, and totals."""
