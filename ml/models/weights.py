"""Finding a network's starting weights, and loading all of them or none."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import timm
import torch
import torchvision
from huggingface_hub import hf_hub_download
from torch import Tensor, nn

from ml.errors import RefusedError
from ml.models.tensor_files import read_tensors

# timm stores VGG's dense layers as convolutions, under other names.
VGG_NAMES = {"pre_logits.fc1.": "classifier.0.", "pre_logits.fc2.": "classifier.3.", "head.fc.": "classifier.6."}


def published_weights(name: str) -> torchvision.models.WeightsEnum:
    """Return torchvision's first ImageNet weights for a model: they are in the literature, and its default moves."""
    choices = torchvision.models.get_model_weights(name)
    return getattr(choices, "IMAGENET1K_V1", choices.DEFAULT)


def fetch_torchvision(name: str) -> tuple[Mapping[str, Tensor], str]:
    """Return the weights and their source: timm's safetensors copy if there is one, or else torchvision's site."""
    if f"{name}.tv_in1k" in timm.list_pretrained(f"{name}.*"):
        path, source = fetch_timm(f"{name}.tv_in1k")
        return read_tensors(path)[0], source
    weights = published_weights(name)
    with _downloading(name, weights.url):
        return weights.get_state_dict(progress=False, check_hash=True, weights_only=True), weights.url


def fetch_timm(name: str) -> tuple[Path, str]:
    """Return the safetensors file, and its source, from the repository that timm's own table gives for a model."""
    config = timm.models.get_pretrained_cfg(name)
    if config is None or not config.hf_hub_id:
        raise RefusedError(
            f"timm publishes no pretrained weights for {name} on Hugging Face. "
            "Set weights to the path of a .safetensors file, or to 'scratch'."
        )
    repository, _, revision = config.hf_hub_id.partition("@")
    file_name = (config.hf_hub_filename or "model.safetensors").replace("pytorch_model.bin", "model.safetensors")
    source = f"https://huggingface.co/{repository}"
    with _downloading(name, source):
        file_name = str(Path(file_name).with_suffix(".safetensors"))
        return Path(hf_hub_download(repository, file_name, revision=revision or None)), source


@contextmanager
def _downloading(name: str, source: str) -> Iterator[None]:
    try:
        yield
    # The two clients raise their HTTP libraries' errors as well as their own, with no common base.
    except Exception as error:
        raise RefusedError(
            f"The pretrained weights of {name} could not be downloaded from {source} ({type(error).__name__}). "
            "Check the connection and the free disk space. Or fetch them on another machine, save them as a "
            ".safetensors file and set weights to its path."
        ) from error


def load_strictly(model: nn.Module, weights: Mapping[str, Tensor], source: str, unused: Iterable[str] = ()) -> None:
    """Every tensor of the model must be there, in its shape. Only those named in `unused` may be left over."""
    if isinstance(model, torchvision.models.VGG):
        weights = dict(_as_torchvision_vgg(name, tensor) for name, tensor in weights.items())
    wanted = model.state_dict()
    # Files older than this counter lack it. Batch normalisation with a fixed momentum never reads it.
    given = {name: tensor for name, tensor in wanted.items() if name.endswith("num_batches_tracked")} | dict(weights)
    faults = {
        "missing": [name for name in wanted if name not in given],
        "of another shape": [name for name in wanted if name in given and given[name].shape != wanted[name].shape],
        "not in the network": sorted(given.keys() - wanted.keys() - set(unused)),
    }
    if found := [f"{len(names)} {fault} (such as {names[0]})" for fault, names in faults.items() if names]:
        raise RefusedError(f"The tensors in {source} do not fit this network: {'; '.join(found)}.")
    # Filled in place, since it also carries the version of each layer, which some models insist on.
    wanted.update({name: given[name] for name in wanted})
    model.load_state_dict(wanted)


def _as_torchvision_vgg(name: str, tensor: Tensor) -> tuple[str, Tensor]:
    for theirs, ours in VGG_NAMES.items():
        if name.startswith(theirs):
            return name.replace(theirs, ours), tensor.flatten(1) if tensor.ndim == 4 else tensor
    return name, tensor


def weights_hash(model: nn.Module) -> str:
    """Hash the tensors, so that the same weights have the same hash whichever file they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        if not name.endswith("num_batches_tracked"):
            digest.update(name.encode())
            digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
