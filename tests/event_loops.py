import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor


def on_its_own_loop(test):
    """Run an async test in a thread, since Playwright keeps a loop running in the main one."""

    @functools.wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, test(**fixtures)).result()

    return run
