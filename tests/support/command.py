"""Runs the `fastehmm` command."""

import json

from click.testing import CliRunner

from fastehmm.cli import main


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def result_of(*arguments):
    done = run(*arguments, "--json")
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def refusal_of(*arguments, **options):
    done = run(*arguments, **options)
    assert done.exit_code != 0
    assert done.stdout == ""
    return done.stderr
