from audit.chains import walk_chains
from audit.findings import Finding


def chain_faults(stream):
    return [found.text for found in walk_chains([stream]) if isinstance(found, Finding)]
