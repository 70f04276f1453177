import json
from base64 import b64decode

from audit.seals import merkle


def accepts(case):
    proof = [b64decode(each) for each in case["proof"] or []]
    if "leafIdx" in case:
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        return merkle.proves_inclusion(
            proof, leaf=leaf, index=case["leafIdx"], size=case["treeSize"], root=root
        )
    old_root, root = b64decode(case["root1"]), b64decode(case["root2"])
    return merkle.proves_consistency(
        proof, old_size=case["size1"], old_root=old_root, size=case["size2"], root=root
    )


def test_every_public_vector_gets_its_verdict(outside_data):
    cases = {path: json.loads(path.read_text()) for path in outside_data.glob("merkle/**/*.json")}

    assert len(cases) == 196
    assert [path for path, case in cases.items() if accepts(case) == case["wantErr"]] == []
