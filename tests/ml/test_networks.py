import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file

from ml.errors import RefusedError
from ml.models import weights
from ml.models.devices import Device
from ml.models.networks import Network
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons

pytestmark = pytest.mark.usefixtures("one_thread")
CPU = Device("cpu")
IMAGES = [Polygons(size_px=64).draw("test", "1", "base", index) for index in range(5)]


def test_a_recipe_survives_json_and_chooses_its_learning_rate():
    assert Recipe(**json.loads(json.dumps(asdict(Recipe())))) == Recipe()
    recipes = [Recipe(), Recipe(weights="scratch"), Recipe(mode="read-out"), Recipe(learning_rate=0.5)]
    assert [recipe.effective_learning_rate for recipe in recipes] == [1e-5, 1e-4, 1e-3, 0.5]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("network", name) for name in ["hf-hub:a/b", "hf_hub:a/b", "local-dir:/x", "a/b", "../a", "vgg16\n", ""]),
        ("weights", "model.pth"),
        ("mode", "frozen"),
        ("learning_rate", 0),
        ("learning_rate", float("nan")),
        ("weight_decay", -1),
        ("batch_size", 1),
        ("max_epochs", 2.5),
        ("factory", "lab.networks"),
    ],
)
def test_a_recipe_names_the_field_that_it_refuses(field, value):
    with pytest.raises(RefusedError, match=f"^{field} must"):
        Recipe(**{field: value})


def test_what_the_web_process_uses_needs_no_torch():
    modules = "ml.recipe, ml.convergence, ml.observers.online, ml.stimuli.catalogue"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0


@pytest.mark.parametrize(
    ("name", "library", "size_px"),
    [
        ("ResNet18", "torchvision", 64),
        ("squeezenet1_1", "torchvision", 64),
        ("googlenet", "torchvision", 64),
        ("timm/resnet18", "timm", 64),
        ("vit_tiny_patch16_224", "timm", 224),
        ("test_efficientnet.r160_in1k", "timm", 64),
    ],
)
def test_any_model_by_name_learns_and_answers(name, library, size_px):
    network = Network(Recipe(name, "scratch", batch_size=2), 64, "abc", device=CPU)
    assert (network.library, network.preprocessing.size_px) == (library, size_px)
    network.train()(network.prepare(IMAGES)).sum().backward()
    assert all(weight.grad is not None for weight in network.parameters())
    done = []
    assert network.answer(IMAGES, done.append).shape == (5, 3)
    assert done == [2, 4, 5]
    assert network.answer([]).shape == (0, 3)


def test_a_model_that_checks_its_layers_versions_can_be_loaded(tmp_path):
    network = Network(Recipe("mnasnet0_5", "scratch"), 64, "ab", device=CPU)
    network.save(tmp_path / "w.safetensors")
    assert (Network.load(tmp_path / "w.safetensors", CPU).answer(IMAGES) == network.answer(IMAGES)).all()


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(RefusedError, match="Did you mean resnet18"):
        Network(Recipe("resnet_18"), 64, "ab")


def test_the_network_is_given_the_very_pixels_with_its_own_normalisation():
    network = Network(Recipe("test_resnet", "scratch"), 64, "ab", device=CPU)
    colour = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    assert network.prepare(IMAGES).dtype == torch.uint8
    assert (network.prepare(IMAGES).numpy() == np.stack(IMAGES)[..., None]).all()
    seen = []
    network.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network.answer([IMAGES[0], colour])
    own = network.model.pretrained_cfg
    pixels = (seen[0].permute(0, 2, 3, 1).numpy() * own["std"] + own["mean"]) * 255
    assert (pixels.round() == [np.dstack([IMAGES[0]] * 3), colour]).all()


@pytest.mark.parametrize(
    ("name", "build", "repository"),
    [
        ("resnet18", torchvision.models.resnet18, "timm/resnet18.tv_in1k"),
        ("test_vit", lambda: timm.create_model("test_vit"), "timm/test_vit.r160_in1k"),
    ],
)
def test_pretrained_weights_and_a_file_of_them_give_the_same_network(name, build, repository, monkeypatch, tmp_path):
    original, path, asked = build().state_dict(), tmp_path / "model.safetensors", []
    save_file(original, path)
    monkeypatch.setattr(weights, "hf_hub_download", lambda *where, revision: asked.append(where) or str(path))
    hub, file, scratch = (
        Network(Recipe(name, each), 64, "ab", 1, CPU) for each in ("pretrained", str(path), "scratch")
    )
    assert asked == [(repository, "model.safetensors")]
    assert all(torch.equal(tensor, original[key]) for key, tensor in hub.model.state_dict().items())
    assert hub.origin["source"].endswith(repository)
    assert hub.origin["sha256"] == file.origin["sha256"] != scratch.origin["sha256"]
    assert hub.prepare(IMAGES).shape[1] == file.prepare(IMAGES).shape[1] == {"resnet18": 224, "test_vit": 160}[name]


def test_timms_copy_of_vgg_fits_torchvisions(small_vgg, tmp_path):
    original = sys.modules["lab_networks"].small_vgg().state_dict()
    theirs = {name.replace("classifier.0", "pre_logits.fc1"): tensor for name, tensor in original.items()}
    theirs["pre_logits.fc1.weight"] = theirs["pre_logits.fc1.weight"].reshape(32, 16, 4, 4)
    save_file(theirs, tmp_path / "vgg.safetensors")
    network = Network(Recipe(factory=small_vgg, weights=str(tmp_path / "vgg.safetensors")), 64, "ab", 1, CPU)
    assert torch.equal(network.model.classifier[0].weight, original["classifier.0.weight"])


@pytest.mark.parametrize("name", ["resnet18", "squeezenet1_1", "test_vit"])
def test_weights_that_cannot_be_had_say_what_to_do(name, monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(weights, "hf_hub_download", offline)
    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", offline)
    with pytest.raises(RefusedError, match=rf"{name}\S* could not be downloaded from https://.*\.safetensors file"):
        Network(Recipe(name), 64, "ab")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda tensors: tensors.pop("bn1.bias"), r"1 missing \(such as bn1.bias"),
        (lambda tensors: tensors.update({"bn1.bias": torch.zeros(1)}), r"1 of another shape \(such as bn1.bias"),
        (lambda tensors: tensors.update(extra=torch.zeros(1)), r"1 not in the network \(such as extra"),
        (lambda tensors: tensors["conv1.0.weight"].fill_(torch.nan), "not finite"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(spoil, cause, tmp_path):
    tensors = timm.create_model("test_resnet").state_dict()
    spoil(tensors)
    save_file(tensors, tmp_path / "w.safetensors")
    with pytest.raises(RefusedError, match=cause):
        Network(Recipe("test_resnet", str(tmp_path / "w.safetensors")), 64, "ab").answer(IMAGES)


def test_a_missing_cut_or_pickled_file_is_refused(tmp_path):
    path, tensors = tmp_path / "w.safetensors", timm.create_model("test_resnet").state_dict()
    recipe = Recipe("test_resnet", str(path))
    with pytest.raises(RefusedError, match="no file at"):
        Network(recipe, 64, "ab")
    save_file(tensors, path)
    for write in (lambda: path.write_bytes(path.read_bytes()[:-9]), lambda: torch.save(tensors, path)):
        write()
        with pytest.raises(RefusedError, match="not a readable safetensors file"):
            Network(recipe, 64, "ab")


@pytest.mark.parametrize(
    ("factory", "cause"),
    [("no_such_lab:net", "Cannot import"), ("builtins:dict", "must return"), ("torch.nn:ReLU", "no dense")],
)
def test_a_factory_that_gives_no_classifier_is_refused(factory, cause):
    with pytest.raises(RefusedError, match=cause):
        Network(Recipe(factory=factory), 64, "ab")
