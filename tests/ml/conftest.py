import pytest


@pytest.fixture(scope="module")
def one_thread():
    """The networks here are tiny, and threads that wait for each other are slow on a busy machine."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def small_vgg(monkeypatch):
    """The name of a factory for torchvision's VGG class, with few and narrow layers."""
    import sys
    from types import ModuleType

    from torch import nn
    from torchvision.models import vgg

    def build():
        model = vgg.VGG.__new__(vgg.VGG)
        nn.Module.__init__(model)
        model.features = vgg.make_layers([8, 8, "M", 16, "M", 16, "M"])
        model.avgpool = nn.AdaptiveAvgPool2d(4)
        model.classifier = nn.Sequential(nn.Linear(256, 32), nn.ReLU(True), nn.Dropout(), nn.Linear(32, 10))
        return model

    module = ModuleType("lab_networks")
    module.small_vgg = build
    monkeypatch.setitem(sys.modules, "lab_networks", module)
    return "lab_networks:small_vgg"
