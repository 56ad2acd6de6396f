"""Building a backbone from torchvision's, timm's, Caffe's or a user's model, with its weights and preprocessing."""

import difflib
import importlib
from dataclasses import replace
from pathlib import Path

import timm
import torch
import torchvision
from torch import nn

from ml.errors import RefusedError
from ml.models import caffe
from ml.models.interface import Backbone, Preprocessing
from ml.models.shortcut import ShortcutBackbone
from ml.models.tensor_files import read_tensors
from ml.models.weights import fetch_timm, fetch_torchvision, load_strictly, published_weights
from ml.recipe import Recipe

IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def build_backbone(recipe: Recipe, size_px: int, *, load_weights: bool = True) -> Backbone:
    """Build the recipe's backbone for images of `size_px`. Skip the weights if a checkpoint will overwrite them."""
    library, name = _identify(recipe)
    if library == "caffe" and recipe.weights == "pretrained":
        raise RefusedError(f"{name} has no pretrained weights. Set weights to 'scratch'.")
    pretrained = load_weights and recipe.weights == "pretrained"
    source = "random initialisation"
    if library == "factory":
        model, source = _from_factory(name), name
    elif library == "caffe":
        model = caffe.NETWORKS[name](size_px)
    elif library == "torchvision":
        model = _from_torchvision(name, scratch=recipe.weights == "scratch")
    elif pretrained:
        path, source = fetch_timm(name)
        # timm's loader knows each model's older tensor names, and is strict while the last layer is unchanged.
        model = timm.create_model(name, True, pretrained_cfg_overlay={"file": str(path), "custom_load": False})
    else:
        model = timm.create_model(name)

    preprocessing = _own_preprocessing(model, library, name, size_px)
    original_tensors = list(model.state_dict())
    _remove_last_layer(model)
    if pretrained and library == "torchvision":
        weights, source = fetch_torchvision(name)
        load_strictly(model, weights, source, original_tensors)
    elif load_weights and recipe.weights_file:
        source = recipe.weights_file
        weights, notes = read_tensors(Path(source).expanduser())
        if notes:  # An earlier run's weights, learned at that run's image size.
            weights = {key.removeprefix("model."): value for key, value in weights.items() if key.startswith("model.")}
            preprocessing = replace(preprocessing, size_px=notes["network"]["preprocessing"]["size_px"])
        # Auxiliary classifiers are last layers too, and start afresh.
        classifiers = [key for key in weights if library == "caffe" and ".classifier." in key]
        load_strictly(model, weights, source, original_tensors + classifiers)

    # Random weights are tied to no image size, so resizing is needed only where the architecture insists.
    as_they_are = recipe.weights == "scratch" or not recipe.resize
    sizes_px = [size_px, preprocessing.size_px] if as_they_are else [preprocessing.size_px]
    fitting_px, feature_count = _first_size_that_fits(model, sizes_px, name)
    return _backbone_class(model)(model, replace(preprocessing, size_px=fitting_px), feature_count, library, source)


def _backbone_class(model: nn.Module) -> type[Backbone]:
    if isinstance(model, caffe.CaffeNet):
        return caffe.CaffeBackbone
    return ShortcutBackbone if type(model) in ShortcutBackbone.MODELS else Backbone


def _identify(recipe: Recipe) -> tuple[str, str]:
    """Return the library and its name for the model. Only names in the libraries' own tables get through."""
    if recipe.factory:
        return "factory", recipe.factory
    wanted = recipe.network.lower()
    if wanted in caffe.NETWORKS:
        return "caffe", wanted
    in_torchvision = torchvision.models.list_models(torchvision.models)
    if wanted in in_torchvision:
        return "torchvision", wanted
    in_timm = {name.lower(): name for name in [*timm.list_models(), *timm.list_pretrained()]}
    if name := in_timm.get(wanted.removeprefix("timm/")):
        return "timm", name
    close = difflib.get_close_matches(wanted, sorted({*in_torchvision, *in_timm, *caffe.NETWORKS}))
    hint = f" Did you mean {' or '.join(close)}?" if close else ""
    raise RefusedError(f"Neither torchvision nor timm has a network called {recipe.network!r}.{hint}")


def _from_torchvision(name: str, *, scratch: bool) -> nn.Module:
    options: dict[str, object] = {}
    if name.startswith("vgg"):
        options = {"init_weights": scratch}
    elif name in ("googlenet", "inception_v3"):
        options = {"init_weights": scratch, "transform_input": not scratch}
    elif name.startswith("vit_"):
        options = {"image_size": published_weights(name).transforms().crop_size[0]}
    model: nn.Module = torchvision.models.get_model(name, **options)
    return model


def _from_factory(factory: str) -> nn.Module:
    module, _, function = factory.partition(":")
    try:
        build = getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise RefusedError(f"Cannot import {factory} ({error}). Install it, or put it on PYTHONPATH.") from error
    model = build()
    if not isinstance(model, nn.Module):
        raise RefusedError(f"{factory} must return a torch.nn.Module, not {type(model).__name__}.")
    return model


def _own_preprocessing(model: nn.Module, library: str, name: str, size_px: int) -> Preprocessing:
    if isinstance(model, caffe.CaffeNet):
        return Preprocessing(size_px, model.mean, model.sd)
    if library == "torchvision":
        own = published_weights(name).transforms()
        return Preprocessing(own.crop_size[0], tuple(own.mean), tuple(own.std), own.interpolation.value)
    config = getattr(model, "pretrained_cfg", {})
    return Preprocessing(
        config.get("input_size", [size_px])[-1],
        tuple(config.get("mean", IMAGENET_MEAN)),
        tuple(config.get("std", IMAGENET_SD)),
        "bicubic" if config.get("interpolation") == "bicubic" else "bilinear",
    )


def _remove_last_layer(model: nn.Module) -> None:
    if isinstance(model, caffe.CaffeNet):
        return
    if reset_classifier := getattr(model, "reset_classifier", None):
        reset_classifier(0)
        return
    if isinstance(model, torchvision.models.GoogLeNet | torchvision.models.Inception3):
        # Their auxiliary classifiers would add outputs for ImageNet's classes.
        model.aux_logits, model.aux1, model.aux2, model.AuxLogits = False, None, None, None
    layers = [name for name, layer in model.named_modules() if name and isinstance(layer, nn.Linear | nn.Conv2d)]
    if not layers:
        raise RefusedError("The network has no dense or convolutional last layer to replace.")
    model.set_submodule(layers[-1], nn.Identity())


def _first_size_that_fits(model: nn.Module, sizes_px: list[int], name: str) -> tuple[int, int]:
    """Return the first size that the model accepts, and the number of features that it gives at that size."""
    model.eval()
    for size_px in sizes_px:
        try:
            with torch.no_grad():
                return size_px, model(torch.zeros(1, 3, size_px, size_px)).numel()
        except (AssertionError, RuntimeError, ValueError) as error:
            reason = error
    raise RefusedError(f"{name} does not accept colour images of {sizes_px[-1]} px: {reason}") from reason
