"""The network between a client and the real server, with faults that a test can order."""

import httpx


class Crash(BaseException):
    """Stands for the death of the agent's process: nothing in the client handles it."""


class Line(httpx.HTTPTransport):
    def __init__(self):
        # Nothing here uses TLS, and loading the certificates would slow every test.
        super().__init__(verify=False)
        self.requests = []
        self._faults = []

    def before(self, ending, fault, times=1):
        """Call `fault` ahead of requests to a path. What it returns replaces the answer."""
        self._faults += [("before", ending, fault)] * times

    def after(self, ending, fault, times=1):
        """Call `fault` once the server has handled a request, before the client hears of it."""
        self._faults += [("after", ending, fault)] * times

    def handle_request(self, request):
        self.requests.append(request)
        if isinstance(answer := self._strike("before", request), httpx.Response):
            return answer
        response = super().handle_request(request)
        response.read()
        self._strike("after", request)
        return response

    def _strike(self, moment, request):
        for entry in self._faults:
            when, ending, fault = entry
            if when == moment and request.url.path.endswith(ending):
                self._faults.remove(entry)
                return fault()
        return None


def drop():
    raise httpx.ReadError("The connection was reset.")


def crash():
    raise Crash
