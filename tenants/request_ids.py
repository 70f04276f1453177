from contextvars import ContextVar

# Empty outside a request. It is sent as X-Request-ID, and appears in the request's log lines.
request_id: ContextVar[str] = ContextVar("request_id", default="")
