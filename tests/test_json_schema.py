"""The JSON Schemas for tidemark.yaml and query headers, judged by an independent validator."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from harness.project import PROGRAM, ROOT


@pytest.fixture(scope="module")
def validators():
    def load(what):
        schema = json.loads(subprocess.check_output([PROGRAM, "generate", what]))
        jsonschema.Draft7Validator.check_schema(schema)
        return jsonschema.Draft7Validator(schema)

    return {"project": load("schema"), "header": load("header-schema")}


def as_json(text):
    """Editors read YAML 1.2, in which a date is text."""
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def test_the_examples_are_valid(validators):
    projects = list(ROOT.glob("examples/*/tidemark.yaml"))
    texts = [path.read_text() for path in ROOT.glob("examples/*/queries/**/*.sql")]
    headers = [text.split("/*---")[1].split("---*/")[0] for text in texts if "/*---" in text]

    assert projects and headers
    for path in projects:
        validators["project"].validate(as_json(path.read_text()))
    for header in headers:
        validators["header"].validate(as_json(header))


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("project", "timezone: UTC", "timezon: UTC"),
        ("project", "sources: {a: {time: ts}, b: }", "sources: {a: {tim: ts}}"),
        ("project", "sources: {a: {format: csv}}", "sources: {a: {format: xml}}"),
        ("project", "notify: {email: a@example.com}", "notify: [{tls: maybe}]"),
        ("project", "params: {a: [1, x], b: null}", "params: {a: {b: 1}}"),
        ("header", "strategy: window", "strategy: windows"),
        ("header", "retries: ${TRIES}", "retries: -1"),
        ("header", "delay: 2 hours", "delay: 2"),
        ("header", "checks: {unique: id}", "checks: {uniq: id}"),
        ("header", "combine: {n: sum}", "combine: {n: avg}"),
        ("header", "fetch: https://example.com/a.csv", "fetch: a.csv"),
        ("header", "for_each: {a: [1]}", "for_each: {a: 1}"),
    ],
)
def test_a_wrong_file_is_rejected(validators, kind, right, wrong):
    assert validators[kind].is_valid(as_json(right))
    assert not validators[kind].is_valid(as_json(wrong))


def test_the_manuals_headers_and_configs_are_valid(validators):
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    headers = re.findall(r"```sql\n(?:--.*\n)*/\*---\n((?s:.*?))---\*/", text)
    configs = [
        block
        for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)
        if re.search("^(connections|sources|notify):", block, re.MULTILINE)
    ]

    assert headers and configs
    for kind, examples in (("header", headers), ("project", configs)):
        for example in examples:
            validators[kind].validate(as_json(example))
