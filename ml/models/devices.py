"""Where a network runs, and in what precision."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import torch
import torch.utils.deterministic


@dataclass(frozen=True)
class Device:
    kind: str
    precision: torch.dtype = torch.float32

    @property
    def layout(self) -> torch.memory_format:
        return torch.contiguous_format if self.kind == "mps" else torch.channels_last

    def autocast(self) -> AbstractContextManager[object]:
        return nullcontext() if self.precision == torch.float32 else torch.autocast(self.kind, self.precision)

    def send(self, tensor: torch.Tensor) -> torch.Tensor:
        """Copy a tensor to the device. On CUDA the copy is queued, so the host does not wait for the previous step."""
        if self.kind == "cuda":
            return tensor.pin_memory().to("cuda", non_blocking=True)
        return tensor.to(self.kind)

    def describe(self) -> str:
        if self.kind == "cuda":
            return torch.cuda.get_device_name()
        if self.kind == "mps":
            return "Apple GPU"
        threads = torch.get_num_threads()
        return f"CPU ({torch.backends.cpu.get_cpu_capability()}, {threads} {'thread' if threads == 1 else 'threads'})"


def best_device() -> Device:
    """Choose CUDA, else Apple's MPS, else the CPU, in 16 bits only where the hardware has instructions for them."""
    if torch.cuda.is_available():
        torch.backends.cudnn.benchmark = False
        torch.use_deterministic_algorithms(True, warn_only=True)
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        return Device("cuda", torch.bfloat16 if torch.cuda.get_device_capability() >= (8, 0) else torch.float16)
    if torch.backends.mps.is_available():
        return Device("mps")
    # oneDNN also accepts bfloat16 on older AVX-512 processors, but emulates it there, more slowly than float32.
    fast_bfloat16 = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()  # type: ignore[no-untyped-call]
    return Device("cpu", torch.bfloat16 if fast_bfloat16 else torch.float32)
