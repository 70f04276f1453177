"""The files of an evidence pack, as `docs/formats.md` describes them."""

import re
from typing import Any, NotRequired, TypedDict

FORMAT = 2
KNOWN_FORMATS = (1, 2)
EXPORTED = "evidence.exported"

MANIFEST = "manifest.json"
REPORT = "report.html"
SEAL = "seal.txt"

# For each kind of exact content, the field of its entry's content that holds its hash.
HASH_FIELDS = {
    "state": "sha256",
    "plan": "plan_sha256",
    "params": "params_sha256",
    "result": "result_sha256",
}

_RUN = r"runs/(?P<run>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_EXACT = (
    r"exact/(?P<seq>[0-9]{6,10})-"
    rf"(?:(?P<kind>{'|'.join(HASH_FIELDS)})\.json|(?:state|writes-(?P<position>[0-9]{{1,9}}))\.json\.zst)"
)
NAME = re.compile(
    rf"manifest\.json|report\.html|seal\.txt|{_RUN}/(?:entries\.jsonl|binding\.txt|"
    rf"contents\.txt|proofs\.txt|proofs/[0-9]{{6,10}}\.tlog-proof|{_EXACT})"
)
# How the manifest starts, in every format.
STATED_FORMAT = re.compile(rb'\{\s*"format": ?([0-9]{1,9}),')
OPENING = re.compile(rb"(?P<salt>[0-9a-f]{32}) (?P<content>\{.*\})\n")


class BadPack(ValueError):
    """The pack failed a check."""


class Decoding(TypedDict):
    # The file whose state is the frame's prefix.
    base: str | None
    # For a task's output, the checkpoint that it started from. Its logged hash covers these.
    namespace: NotRequired[str]
    framework_id: NotRequired[str]


class Listed(TypedDict):
    sha256: str
    size: int
    zstd: NotRequired[Decoding]


class Manifest(TypedDict):
    format: int
    job: str
    revealed: bool
    # By run id: how many of its entries the report covers.
    runs: dict[str, int]
    files: dict[str, Listed]


def entries_file(run: object) -> str:
    return f"runs/{run}/entries.jsonl"


def binding_file(run: object) -> str:
    return f"runs/{run}/binding.txt"


def contents_file(run: object) -> str:
    return f"runs/{run}/contents.txt"


def proofs_file(run: object) -> str:
    return f"runs/{run}/proofs.txt"


def proof_file(run: object, seq: int) -> str:
    """Format 1 has one of these for each entry, in place of `proofs_file`."""
    return f"runs/{run}/proofs/{seq:06}.tlog-proof"


def exact_file(run: object, seq: int, kind: str) -> str:
    return f"runs/{run}/exact/{seq:06}-{kind}.json"


def state_file(run: object, seq: int) -> str:
    return f"{exact_file(run, seq, 'state')}.zst"


def writes_file(run: object, seq: int, position: int) -> str:
    return f"{exact_file(run, seq, f'writes-{position}')}.zst"


def logged_hash(content: dict[str, Any], kind: str) -> str | None:
    """The entry that settles a dispute has the result's hash among the row's columns."""
    field = HASH_FIELDS[kind]
    found: str | None = content.get(field) or content.get("row", {}).get(field)
    return found


def opening(salted_content: bytes) -> bytes:
    """The line that opens an entry's commitment."""
    return b"%s %s\n" % (salted_content[:16].hex().encode(), salted_content[16:])
