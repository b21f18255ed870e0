"""The engine, the reference, the audit and the docs share no table, so this holds them together."""

import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
import veriboost_reference
from veriboost import objectives as engine_objectives
from veriboost.settings import dialects as engine_dialects
from veriboost.settings import parsing
from veriboost.settings import platforms as engine_platforms
from veriboost.settings.params import PAIRS_NOT_SET, PARAMETERS
from veriboost_conformance import dialects as audit_dialects
from veriboost_conformance import platforms as audit_platforms
from veriboost_conformance.auditing import parameter_table as audit_table
from veriboost_conformance.auditing.objectives import OBJECTIVES as AUDIT_OBJECTIVES
from veriboost_conformance.auditing.reading.parameters import PARAMETERS as AUDIT_PARAMETERS
from veriboost_reference import dialects as reference_dialects
from veriboost_reference import platforms as reference_platforms
from veriboost_reference.inputs import params as reference_table
from veriboost_reference.objectives.registry import objectives_of
from veriboost_reference.parameters import Parameters

DOCS = Path(__file__).parents[2] / "docs"
RELEASES = engine_dialects.DIALECTS
NEWEST = reference_dialects.RELEASES[-1]
AUDIT = {parsing.ALIASES.get(name, name): spec for name, spec in AUDIT_PARAMETERS.items()}
# Only a Booster has these: the reference and the audit take the outputs from the labels.
ENGINE_ONLY = {"boost_from_average", "disable_default_eval_metric", "num_target"}
# The audit takes these from the model unless they are stated.
UNSTATED = {"objective", "boost_from_average"}


def documented(row):
    page = (DOCS / "api-names.md").read_text(encoding="utf-8")
    return set(re.findall("`(.+?)`", re.search(rf"^\| {row} \|(.*)", page, re.MULTILINE)[1]))


def test_all_know_the_same_parameters():
    engine = {*PARAMETERS, *parsing.ALIASES}
    assert documented("Supported") | {"dialect", "order_free", "platform", "verbosity"} == engine
    reference = {field.name for field in fields(Parameters)}
    reference |= {*reference_table.ALIASES, *reference_table.WITHOUT_EFFECT, "nthread", "platform"}
    assert engine - reference <= ENGINE_ONLY
    audit = {*AUDIT, *AUDIT_PARAMETERS, *audit_table.ALIASES, *audit_table.WITHOUT_EFFECT}
    refused = {name for name, value in parsing.ONLY_VALUE.items() if value is None}
    assert parsing.NAMES - refused - audit == set()


@pytest.mark.parametrize("aliases", [reference_table.ALIASES, audit_table.ALIASES])
def test_aliases_join_the_same_names(aliases):
    def pairs(table):
        others = {"n_jobs", "n_estimators"}  # no parameters of a model
        return {frozenset(pair) for pair in table.items() if pair[0] not in others}

    assert pairs(aliases) == pairs(parsing.ALIASES)


@pytest.mark.parametrize("name", sorted(PARAMETERS.keys() & AUDIT.keys() - UNSTATED))
def test_all_have_the_same_default(name):
    def plain(value):
        return None if value in ((), PAIRS_NOT_SET) else {"auto": "hist"}.get(value, value)

    defaults = PARAMETERS[name].default, AUDIT[name][0], getattr(Parameters(), name, AUDIT[name][0])
    assert len(set(map(plain, defaults))) == 1, defaults


def accepts(read, *arguments):
    with suppress(ValueError, TypeError):
        read(*arguments)
        return True
    return False


@pytest.mark.parametrize("name", [n for n, p in PARAMETERS.items() if p.type in (int, float)])
def test_the_reference_and_the_audit_take_every_number_that_the_engine_takes(name):
    for value in (0, 0.5, 1, 1.5, 2, 1000):
        if accepts(parsing.READERS[name], name, value):
            if name in AUDIT:
                assert accepts(AUDIT[name][1], value), value
            if name not in ENGINE_ONLY | reference_table.WITHOUT_EFFECT:
                assert accepts(reference_table.read_value, name, value, NEWEST), value


def test_all_know_the_same_objectives():
    assert set(objectives_of(NEWEST)) == set(engine_objectives.OBJECTIVES)
    assert set(AUDIT_OBJECTIVES) == set(engine_objectives.OBJECTIVES) == documented("Objectives")


def test_all_know_the_same_releases():
    names = [release.name for release in reference_dialects.RELEASES]
    assert names == list(audit_dialects.DIALECTS) == list(RELEASES)


def documented_rules(text):
    """Return each rule in the tables of docs/dialects.md, with the releases that have it."""
    rules, names = {}, list(RELEASES)
    for rule, side, name in re.findall(r"^\| `(\w+)` \| (to|from) (\S+) \|", text, re.MULTILINE):
        rules[rule] = names[: names.index(name) + 1] if side == "to" else names[names.index(name) :]
    return rules


PAGE = (DOCS / "dialects.md").read_text(encoding="utf-8")
RULES = documented_rules(PAGE)


def test_the_docs_have_each_of_the_engines_rules_with_its_releases():
    names = {field.name for field in fields(engine_dialects.Dialect)}
    assert names - {"name", "version", "platform"} == RULES.keys()
    for rule, releases in RULES.items():
        values = {name: getattr(dialect, rule) for name, dialect in RELEASES.items()}
        newest = list(values.values())[-1]
        absent = False if isinstance(newest, bool) else newest
        assert [name for name, value in values.items() if value != absent] == releases, rule


def test_the_audit_has_the_engines_value_for_each_rule_that_it_knows():
    shared = RULES.keys() & {field.name for field in fields(audit_dialects.Dialect)}
    assert len(shared) > len(RULES) / 3
    for name, dialect in audit_dialects.DIALECTS.items():
        for rule in shared:
            assert getattr(dialect, rule) == getattr(RELEASES[name], rule), (name, rule)


def test_all_know_the_same_platforms_and_the_docs_their_rules():
    engine, audit = engine_platforms.PLATFORMS, audit_platforms.PLATFORMS
    assert list(engine) == list(audit) == list(reference_platforms.PLATFORMS)
    page = (DOCS / "platforms.md").read_text(encoding="utf-8")
    rules = {field.name for field in fields(engine_platforms.Platform)} - {"name", "threads"}
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == rules


def test_the_reference_names_each_rule_of_training():
    files = Path(veriboost_reference.__file__).parent.rglob("*.py")
    words = set(re.findall(r"\w+", "".join(file.read_text(encoding="utf-8") for file in files)))
    assert documented_rules(PAGE.partition("### The Python API")[0]).keys() - words == set()
    for release in reference_dialects.RELEASES:
        for rule in RULES:
            if isinstance(value := getattr(release, rule, None), bool):
                assert value == getattr(RELEASES[release.name], rule), (release.name, rule)
