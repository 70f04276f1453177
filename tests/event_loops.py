import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor


def run_apart(coroutine):
    """`asyncio.run` in a thread, since Playwright keeps a loop running in the main one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def on_its_own_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        run_apart(test(**fixtures))

    return run
