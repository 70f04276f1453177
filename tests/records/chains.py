from audit.chains import walk_chain


def chain_faults(stream):
    return [found for found in walk_chain(stream) if isinstance(found, str)]
