"""Answers test vectors, as a program in any language would: vectors in, answers out."""

import json
import sys

from fastehmm import EHMM, Transducer, Tree

for line in sys.stdin:
    record = json.loads(line)
    if "parents" in record:
        transducers = [Transducer(t["types"], t["weights"]) for t in record["transducers"]]
        ehmm = EHMM(Tree(record["parents"]), transducers)
    elif "id" in record:
        pair = record["src"], record["dst"]
        allowed = ehmm.allowed(*pair)
        answer = {
            "id": record["id"],
            **ehmm.factors(*pair)._asdict(),
            "allowed": allowed,
            "probability": ehmm.probability(*pair),
            "log_probability": ehmm.log_probability(*pair) if allowed else None,
        }
        print(json.dumps(answer))
