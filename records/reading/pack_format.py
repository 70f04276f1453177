"""The files of an evidence pack, as `docs/formats.md` describes them."""

import re
from typing import TypedDict

FORMAT = 1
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
_EXACT = rf"exact/(?P<seq>[0-9]{{6,10}})-(?P<kind>{'|'.join(HASH_FIELDS)})\.json"
NAME = re.compile(
    rf"manifest\.json|report\.html|seal\.txt|{_RUN}/"
    rf"(?:entries\.jsonl|binding\.txt|contents\.txt|proofs/[0-9]{{6,10}}\.tlog-proof|{_EXACT})"
)
# How the manifest starts, in every format.
STATED_FORMAT = re.compile(rb'\{\s*"format": ?([0-9]{1,9}),')
OPENING = re.compile(rb"(?P<salt>[0-9a-f]{32}) (?P<content>\{.*\})\n")


class BadPack(ValueError):
    """The pack failed a check."""


class Listed(TypedDict):
    sha256: str
    size: int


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


def proof_file(run: object, seq: int) -> str:
    return f"runs/{run}/proofs/{seq:06}.tlog-proof"


def exact_file(run: object, seq: int, kind: str) -> str:
    return f"runs/{run}/exact/{seq:06}-{kind}.json"


def opening(salted_content: bytes) -> bytes:
    """The line that opens an entry's commitment."""
    return b"%s %s\n" % (salted_content[:16].hex().encode(), salted_content[16:])
