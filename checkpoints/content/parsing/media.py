"""Images, audio and files inside JSON, described in words such as "PNG image, 60 KB"."""

import re

from checkpoints.content.parsing.values import Value

# How base64 spells the first bytes of common files, in both of its alphabets.
_SIGNATURES = {
    "iVBORw0KGg": "image/png",
    "/9j/": "image/jpeg",
    "_9j_": "image/jpeg",
    "R0lGOD": "image/gif",
    "JVBERi0": "application/pdf",
}
_NAMES = {
    "application/pdf": "PDF document",
    "audio/mpeg": "MP3 audio",
    "image/jpg": "JPEG image",
    "image/webp": "WebP image",
    "text/plain": "Text file",
    "application/octet-stream": "File",
}
# Masking may have put its dots into data that happened to look like a card number or a key.
_BASE64 = r"[A-Za-z0-9+/_•-]++(?:(?<=•) [A-Za-z0-9+/_•-]++)*={0,2}"
_DATA_URI = r"data:(?P<type>[\w.+/-]{0,100})(?:;[\w.+-]{1,40}=[\w.+%-]{1,100}){0,4};base64,"
_SIGNATURE = rf"(?<![\w+/-])(?=(?:{'|'.join(_SIGNATURES)})[\w+/-]{{60}})"
_MEDIA = re.compile(rf"(?:{_DATA_URI}|{_SIGNATURE})(?P<data>{_BASE64})")
_ONLY_BASE64 = re.compile(rf"(?:[A-Za-z0-9+/]++\r?\n)*{_BASE64}\s?")
_MIXED = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])")
# Shorter base64 of no known type could be a key or an id, which people compare by eye.
_SHORTEST_OF_NO_TYPE = 2000


def kind_of_file(media_type: str, noun: str = "file") -> str:
    """`media_type` is such as "image/png", or only "png" with the `noun` "image"."""
    media_type = media_type[:100].partition(";")[0].lower()
    family, _, subtype = media_type.rpartition("/")
    if family in ("image", "audio", "video"):
        noun = family
    subtype = subtype.removeprefix("x-").partition("+")[0]
    if name := _NAMES.get(media_type):
        return name
    return f"{subtype.upper()} {noun}" if subtype.isalnum() else noun.capitalize()


def file_size(size: int) -> str:
    if size < 1024:
        return f"{size:,} byte{'s' * (size != 1)}"
    return f"{size / 1024:,.0f} KB" if size < 1024 * 1000 else f"{size / 1024**2:,.1f} MB"


def describe_data(text: str, media_type: str = "", noun: str = "file") -> str | None:
    """For a field that is known to hold a file. None unless it is a data URI or base64."""
    if found := _MEDIA.fullmatch(text):
        return _description(found["data"], found["type"] or media_type, noun)
    return _description(text, media_type, noun) if _ONLY_BASE64.fullmatch(text) else None


def describe_media(text: str) -> str | None:
    """The description of any text that is nothing but a file's data."""
    if _MEDIA.fullmatch(text) or (len(text) >= _SHORTEST_OF_NO_TYPE and _looks_encoded(text)):
        return describe_data(text, noun="base64 data")
    return None


def with_media_described(text: str) -> str:
    if description := describe_media(text):
        return description
    if ";base64," not in text and not any(signature in text for signature in _SIGNATURES):
        return text
    return _MEDIA.sub(lambda found: f"[{_description(found['data'], found['type'] or '')}]", text)


def without_media(value: Value) -> Value:
    """A copy in which each file's data is replaced by its description."""
    if isinstance(value, dict):
        return {key: without_media(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_media(item) for item in value]
    return with_media_described(value) if isinstance(value, str) else value


def _looks_encoded(text: str) -> bool:
    """Ids on lines of their own are made of the same letters, so only one line counts."""
    return bool(_ONLY_BASE64.fullmatch(text) and "\n" not in text and _MIXED.match(text[:2000]))


def _description(data: str, media_type: str, noun: str = "file") -> str:
    known = (kind for signature, kind in _SIGNATURES.items() if data.startswith(signature))
    letters = len(data) - sum(map(data.count, "=\r\n"))
    return f"{kind_of_file(next(known, media_type), noun)}, {file_size(letters * 3 // 4)}"
