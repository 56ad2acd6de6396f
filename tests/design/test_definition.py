import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.design.built_in_studies import builtin, builtin_files
from app.design.definition import Definition, from_toml, to_toml
from app.design.options import OWNER
from app.main import cli as commands
from app.studies.stimuli import prepare
from app.web.studies.form import form_groups, typed_from, with_typed
from ml.errors import RefusedError
from tests.support import quick_definition

HEAD = 'name = "a"\ntitle = "A"\n[stimuli]\nset = "polygons"\nsize_px = 32\ncategories = [1, 3]\n'
REFERENCE = Path(__file__).parents[2] / "docs" / "study-file.md"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("", "name: Field required"),
        ("name = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (b"name = '\x81'\n", "not text in UTF-8"),
        (HEAD + "#" * 300_000, "256 kB at most"),
        (HEAD.replace('"a"', '"My study"'), "name: "),
        (HEAD.replace('"a"', '"new"'), "name: 'new' is the page"),
        (HEAD.replace("polygons", "faces"), "stimuli.set: There is no stimulus set called 'faces'"),
        (HEAD.replace("polygons", "images"), "stimuli.images: Name the folder"),
        (HEAD + 'placement = "fixed"', 'stimuli: placement does not apply to set = "polygons"'),
        (HEAD + 'distance = "far"', "stimuli.distance: Input should be 'cosine' or 'euclidean'"),
        (HEAD + 'distanse = "cosine"', "stimuli.distanse: There is no such setting"),
        (HEAD + 'images = "a"', "stimuli: images does not apply"),
        (HEAD.replace("1, 3", "1, 1"), "stimuli.categories: Listed more than once: 1"),
        (HEAD.replace("1, 3", "1, 9"), "stimuli.categories: '9' is not one of"),
        (HEAD.replace("1, 3", "1"), "stimuli.categories: A study needs 2"),
        (HEAD.replace("1, 3", "1, 2, 3"), "protocol.training.block_trials: Should be a multiple of the 3"),
        (HEAD + "[protocol]\nexposure = 5", "protocol.exposure: There is no such setting"),
        (HEAD + "[protocol]\nexposure_ms = -5", "protocol.exposure_ms: "),
        (HEAD + "[protocol.training]\ncriterion = nan", "protocol.training.criterion: "),
        (HEAD + "[protocol.labels]\n1 = '3'", "protocol.labels: Two buttons"),
        (HEAD + "[protocol.test]\nimages_per_cell = 500", "protocol: A person would be shown 5,200 images"),
        (HEAD + "[[networks]]\n[[networks]]\nbatch_size = 0", "networks[2]: batch_size"),
        (HEAD + "[[networks]]\nfactory = 'os:abort'", "networks[1].factory: "),
        (HEAD + "[analysis]\nbasline = 'base'", "analysis.basline: There is no such setting"),
        (HEAD.replace("polygons", "none").replace("size_px = 32", "") + "[protocol]\ntask = 'z'", "no task called 'z'"),
        (HEAD + "[protocol]\ntask = 'draw'", "protocol.task: There is no task called 'draw'"),
        (HEAD + "[analysis]\nbaseline = 'Base'", "analysis.baseline: 'Base' is not one of base"),
        (HEAD + "[[analysis.contrasts]]\nname='c'\nconditions=['base']\nagainst=['base']", "analysis.contrasts[1]: "),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_study_file_is_refused_by_the_name_of_its_field(document, message):
    with pytest.raises(RefusedError, match=re.escape(message)):
        prepare(from_toml(document if isinstance(document, bytes) else document.encode()), None)


def test_an_unknown_key_hides_no_other_mistake():
    document = HEAD + "[protocol]\nexposure = 3\nfixation_ms = -1\n[[networks]]\nsede = 1\nbatch_size = 0"
    with pytest.raises(RefusedError) as refusal:
        from_toml(document.encode())
    fields = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert fields == ["protocol.fixation_ms", "protocol.exposure", "networks[1]", "networks[1].sede"]


def test_a_file_saved_on_windows_reads_the_same():
    for document in builtin_files().values():
        assert from_toml(b"\xef\xbb\xbf" + document.replace(b"\n", b"\r\n")) == from_toml(document)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_one_of_windows_own_encodings_keeps_its_accents(encoding):
    assert from_toml(HEAD.replace('"A"', '"Vögel"').encode(encoding)).title == "Vögel"


@pytest.mark.parametrize("name", builtin_files())
def test_toml_and_the_form_both_keep_a_definition(name):
    definition = builtin(name)
    assert from_toml(to_toml(definition).encode()) == definition
    assert with_typed(definition, typed_from(definition)) == definition


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\"'\\\n\r\t"), max_size=20))
def test_any_text_survives_toml(text):
    definition = quick_definition(description=text)
    assert from_toml(to_toml(definition).encode()) == definition


def test_a_choice_among_numbers_is_saved_as_a_number():
    definition = with_typed(builtin("line-objects"), {"stimuli.teaching_set": ["2"]})
    assert definition.stimuli.options["teaching_set"] == 2


def test_tables_can_be_added_to_a_written_file():
    added = "[[networks]]\n[[questions]]\nname = 'age'\nprompt = 'Age?'\nkind = 'number'"
    definition = from_toml((to_toml(quick_definition()) + added).encode())
    assert len(definition.networks) == len(definition.questions) == 1


@pytest.mark.parametrize("name", builtin_files())
def test_every_control_has_help(name):
    assert not [control.path for group in form_groups(builtin(name)) for control in group.controls if not control.help]


def test_the_reference_has_every_field_and_no_other():
    schema = Definition.model_json_schema()

    def fields(model, table):
        for name, about in model["properties"].items():
            if inner := re.search(r"#/\$defs/(\w+)", str(about)):
                yield from fields(schema["$defs"][inner[1]], f"{table}.{name}".lstrip("."))
            elif OWNER not in about:
                yield table, name

    documented = set()
    for section in re.split(r"(?m)^##+ ", REFERENCE.read_text()):
        table = re.match(r"`\[+([\w.]+)\]+`", section)
        documented |= {(table[1] if table else "", name) for name in re.findall(r"(?m)^\| `(\w+)` \|", section)}
    assert documented == set(fields(schema, ""))


def test_the_reference_has_the_table_of_options_that_the_command_prints():
    printed = CliRunner().invoke(commands, ["study", "options"]).stdout
    assert "`teaching_set` | `1`, `2`, `3` |" in printed
    assert REFERENCE.read_text().endswith(f"\n\n{printed}")
