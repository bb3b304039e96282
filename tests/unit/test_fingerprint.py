"""A model object's fingerprint is the same in every process, and changes when the model does."""

import os
import subprocess
import sys

import pytest

import fastehmm
from fastehmm.api.job import fingerprint_of_settings

MODELS = """
import functools, os, threading
from dataclasses import dataclass, field
import numpy as np
import fastehmm
from fastehmm.api.job import fingerprint_of_settings
from fastehmm.models.indels import IndelModel

LONG = 7.0

@functools.cache
def stretched(length):
    return length * 1.5 if length > LONG else length

def bend(factor):
    return lambda length: length * factor if length > 9 else length

class Own(IndelModel):
    name = "own"
    ins_rate, del_rate = 0.04, 0.05

    def __init__(self):
        self.tags = {"one", "two", "three", "four"}
        self.table, self.lock = np.array([1.0, 2.0]), threading.Lock()
        self.bend, self.itself = bend(1.1), self

    @functools.cached_property
    def inner(self):
        return fastehmm.TKF91(self.ins_rate, self.del_rate)

    @staticmethod
    def capped(length):
        return min(length, 30)

    def _branch(self, length):
        assert self.name in {"own", "mine", "ours"}
        return self.inner.branch(self.capped(self.bend(stretched(length))))

    def root(self):
        return fastehmm.TKF91(0.04, float(os.environ["ROOT_RATE"])).root()

@dataclass(frozen=True)
class Derived(fastehmm.H20):
    labels: frozenset = field(default_factory=lambda: frozenset("abcde"))

    def root(self):
        return super().root()

alphabet = fastehmm.Alphabet("wxyz", {"?": "wxyz", "!": "wx"}, {"v": "w"})
subst = fastehmm.SubstitutionModel(alphabet, 1 - np.eye(4)).with_gamma(0.5)
models = [
    fastehmm.Parameters(indel=Own()),
    fastehmm.Parameters(indel=Derived(0.01, 0.02, 0.5, 0.6), subst=subst),
    fastehmm.Parameters(indel=fastehmm.TKF92(0.04, 0.05, 0.6), subst=fastehmm.lg()),
]
prints = [fingerprint_of_settings(model, {}) for model in models]
"""


@pytest.fixture(autouse=True)
def _a_setting(monkeypatch):
    monkeypatch.setenv("ROOT_RATE", "0.05")


def defined(source):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


def test_it_is_the_same_in_every_process_and_after_use():
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", "# moved\n" * seed + MODELS + "print(*prints)"],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            text=True,
        ).split()
        for seed in (1, 2)
    ]
    here = defined(MODELS)
    assert outputs[0] == outputs[1] == here["prints"]
    for model in here["models"]:
        fastehmm.simulate("(a:0.1,b:8);", model, seed=1, length=5)
    assert [fingerprint_of_settings(model, {}) for model in here["models"]] == here["prints"]


@pytest.mark.parametrize(
    ("old", "new", "model"),
    [
        ("LONG = 7.0", "LONG = 8.0", 0),
        ("length * 1.5", "length / 1.5", 0),
        ("bend(1.1)", "bend(1.2)", 0),
        ("min(length, 30)", "max(length, 30) if length > 5 else length", 0),
        ("min(length, 30)", "min(length, 40)", 0),
        ("[1.0, 2.0]", "[1.0, 2.000000000001]", 0),
        ('"four"', '"five"', 0),
        ("LONG = 7.0", "LONG = 7.0; os.environ['ROOT_RATE'] = '0.06'", 0),
        ('"abcde"', '"abcd"', 1),
        ("fastehmm.H20", "fastehmm.Affine", 1),
        ('"!": "wx"', '"!": "wy"', 1),
        ('{"v": "w"}', '{"v": "x"}', 1),
        ("with_gamma(0.5)", "with_gamma(0.6)", 1),
        ("0.05, 0.6)", "0.05, 0.7)", 2),
        ("fastehmm.lg()", "fastehmm.wag()", 2),
    ],
)
def test_it_changes_with_the_model_alone(old, new, model):
    assert MODELS.count(old) == 1
    before, after = (defined(source)["prints"] for source in (MODELS, MODELS.replace(old, new)))
    assert [n for n in range(len(before)) if before[n] != after[n]] == [model]
