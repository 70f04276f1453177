from django.urls.converters import UUIDConverter


class AnyCaseId(UUIDConverter):
    """`<id:name>` in a route. Some tools write UUIDs in capitals."""

    regex = UUIDConverter.regex.replace("a-f", "a-fA-F")
