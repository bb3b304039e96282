"""Copies of the reference, each with one plausible fault planted in its source."""

import inspect
import sys
import types

from fastehmm import reference

# name: (right source, wrong source, what the report must blame)
FAULTS = {
    "W ignores the nodes before the emitter": (
        "W = [delta(n) for n in before] +",
        "W =",
        "factor W",
    ),
    "W's first bound is one short": ("range(m),", "range(m - 1),", "factor W"),
    "W's first bound is one long": ("range(m),", "range(m + 1),", "factor W, at node 0"),
    "W's second bound is one late": (
        "range(max(gamma, gamma_), len(phi))",
        "range(max(gamma, gamma_) + 1, len(phi))",
        "factor W",
    ),
    "W's second bound is one early": (
        "range(max(gamma, gamma_), len(phi))",
        "range(max(gamma, gamma_) - 1, len(phi))",
        "factor W, at node 0",
    ),
    "X goes through a wait state": ("X = [tau(m)]", "X = [upsilon(m)]", "factor X"),
    "Y has tau for upsilon": ("else upsilon(n) for", "else tau(n) for", "factor Y"),
    "Y drops delta between wait states": ("Y = [delta(n) if", "Y = [value(1) if", "factor Y"),
    "Z drops delta between wait states": ("Z = [delta(n) if", "Z = [value(1) if", "factor Z"),
    "Z is omitted": ("return W, X, Y, Z", "return W, X, Y, []", "factor Z"),
    "beta is the lowest inserter": (
        "m, gamma, gamma_ = self._beta(phi_),",
        "m, gamma, gamma_ = min("
        "[n for n in range(len(phi_)) if self._chi(phi_, n) == 'I'] or [0]),",
        "factor",
    ),
    "beta is the lowest inserter everywhere": (
        "return max((n for",
        "return min((n for",
        "factor X, is node 1",
    ),
    "gamma ignores descendants": (" if n not in self._descendants(beta))", ")", "γ"),
    "allowed comes from the product": (
        "        T = self.transducers\n\n        def keeps",
        "        return self.probability(src, dst) > 0\n\n        def keeps",
        "underflows",
    ),
    "the logarithm comes from the product": (
        "return math.fsum(term for terms in self._terms(src, dst, logs=True) for term in terms)",
        "return log(math.prod(self.factors(src, dst)))",
        "underflows",
    ),
    "upsilon sums only two wait states": (
        'tau(w, psi_) for w in self.states_of("W"))',
        'tau(w, psi_) for w in self.states_of("W")[:2])',
        "factor Y, at node 1",
    ),
    "states are out of order": ("sorted(found, key=order)", "sorted(found)", "states()"),
    "the count misses End": ("return 2 + all_waiting", "return 1 + all_waiting", "count_states"),
    "a bad tuple is accepted": ("if n is not None:", "if False:", "a ValueError"),
}


def faulty_backend(name, monkeypatch):
    right, wrong, _ = FAULTS[name]
    # In one module, so that the EHMM is built on this Transducer.
    source = "".join(map(inspect.getsource, (reference.transducer, reference.ehmm)))
    source = source.replace("from .transducer import Transducer", "")
    assert source.count(right) == 1
    module = types.ModuleType("faulty")
    module.__package__ = reference.__name__
    monkeypatch.setitem(sys.modules, "faulty", module)
    exec(source.replace(right, wrong), module.__dict__)
    return module
