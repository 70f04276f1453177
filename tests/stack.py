"""Give each test one large piece of Python's call stack.

CPython keeps frames in pieces of 16 KiB, and unmaps a piece as soon as its first frame returns. So
a loop at the edge of one asks the system for memory on every call. Under pytest, the middleware and
a template, the ORM often stands at such an edge, and that took an eighth of a page test's time.
"""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    runner = item.config.pluginmanager.get_plugin("runner")
    return runner.pytest_runtest_protocol(item, nextitem)


# A piece's size is a power of two, so this frame leaves as much again for the frames above it.
pytest_runtest_protocol.__code__ = pytest_runtest_protocol.__code__.replace(co_stacksize=2**16)
