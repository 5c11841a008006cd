"""One file per execution provider. The worker imports these, so they need only numpy."""

from completion.devices.cpu import Cpu
from completion.devices.cuda import Cuda
from completion.devices.provider import Provider
from completion.devices.rocm import Rocm
from completion.devices.webgpu import WebGpu

# In the order that `auto` tries them.
PROVIDERS: dict[str, Provider] = {each.kind: each for each in (Cuda(), Rocm(), WebGpu(), Cpu())}
