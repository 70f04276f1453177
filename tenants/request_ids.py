from contextvars import ContextVar

# Empty outside a request. It ties what a caller was told to the lines in the process's output.
request_id: ContextVar[str] = ContextVar("request_id", default="")
