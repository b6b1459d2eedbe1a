"""The manual's recipes, commands, code, links and quoted messages are those of the product."""

import ast
import re
import shlex
from importlib import import_module

import pytest
import typer

from corpusmill.cli.main import app
from corpusmill.recipe.loading import parse_recipe, read_settings
from corpusmill.recipe.pool import read_pools
from docs.write_reference import PAGE, reference
from tests.support.manual import PAGES, ROOT, blocks, spans, tokens
from tests.support.schema import as_an_editor_reads, validator

PATHS = {"input": "s3://crawl/2026", "output": "/out"}


def each(found_in):
    found = [(page, item) for page in PAGES for item in found_in(page)]
    assert found
    return pytest.mark.parametrize(("page", "item"), found, ids=[page.name for page, _ in found])


def recipes(page):
    for block in blocks(page, "yaml"):
        lines = block.splitlines()
        are_alternatives = len({line.partition(":")[0] for line in lines}) == 1
        yield from lines if are_alternatives else [block]


@each(recipes)
def test_a_recipe_passes_the_models_and_the_schema(page, item, tmp_path):
    file = tmp_path / "recipe.yaml"
    file.write_text(item)
    if page.name == "pools.md" and "teams:" in item:
        assert read_pools(file)
        return
    paths = {"output": PATHS["output"]} if "sources" in read_settings(file) else PATHS
    recipe = parse_recipe(paths | read_settings(file), tmp_path)
    validator().validate(paths | as_an_editor_reads(item))
    validator().validate(recipe.to_dict())


def command_lines(program):
    for page in PAGES:
        fenced = "".join(blocks(page, "sh", "console")).replace("\\\n", " ").splitlines()
        for line in [*fenced, *(span.content for span in spans(page, "code_inline"))]:
            if found := re.match(rf"(?:\$ )?(?:\w+=(?:'.*?'|\S*) )*(?:\S*/)?{program} ([^|>&]*)", line):
                yield page.name, shlex.split(re.sub(r"[\[\]]|\.\.\.", "", found[1]), comments=True)


def test_commands_have_the_options_and_arguments_that_are_shown():
    commands = typer.main.get_command(app).commands
    lines = list(command_lines("corpusmill"))
    assert {name for _, (name, *_) in lines} == set(commands)
    for page, (name, *words) in lines:
        parameters = commands[name].params
        options = {option: one for one in parameters if one.param_type_name == "option" for option in one.opts}
        arguments, rest = [], iter(words)
        for word in rest:
            if not word.startswith("-"):
                arguments.append(word)
                continue
            assert word in options, f"{page}: {name} has no {word}"
            if not options[word].is_flag:
                next(rest, None)
        assert len(arguments) <= sum(one.param_type_name == "argument" for one in parameters), (page, name, words)


def test_options_that_are_named_alone_exist():
    commands = typer.main.get_command(app).commands.values()
    options = {option for command in commands for one in command.params for option in one.opts}
    for name in ("running", "getting-started", "troubleshooting", "reruns"):
        code = " ".join(span.content for span in spans(ROOT / "docs" / f"{name}.md", "code_inline"))
        assert set(re.findall(r"--[\w-]+", code)) <= options, name


def test_make_has_the_targets_that_are_shown():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    shown = {word for _, words in command_lines("make") for word in words if "=" not in word}
    assert "demo" in shown
    assert shown <= targets


@each(lambda page: blocks(page, "python"))
def test_python_compiles_and_imports_names_that_we_have(page, item):
    compile(item, page.name, "exec")
    for node in ast.walk(ast.parse(item)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("corpusmill"):
            assert [name.name for name in node.names if not hasattr(import_module(node.module), name.name)] == []


def anchors(page):
    found = tokens(page)
    titles = [found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for span in spans(page, "link_open", "image"):
        address = span.attrs.get("href") or span.attrs["src"]
        if "://" not in address:
            path, _, anchor = address.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}


def test_the_reference_is_fresh():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run `make reference`"


def test_troubleshooting_quotes_real_messages():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("provider/corpusmill/**/*.py"))
    source = re.sub(r'"\n +f?"', "", source)
    messages = re.findall(r"^\| `(.+?)` \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert messages
    for message in messages:
        # Capitals stand for a field of an f-string, and a field may have words of its own.
        parts = re.split(r"\b[A-Z]+\b(?!-)", message)
        assert re.search(".+".join(map(re.escape, parts)).strip(".+"), source), message
