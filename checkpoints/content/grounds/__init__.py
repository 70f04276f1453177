"""Why an agent may have asked for an action: sources, records, warnings and titles."""
