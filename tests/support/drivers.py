"""Stand-in driver libraries, compiled on the spot, under the real ONNX Runtime.

Their memory is the host's and their kernels do nothing. That is enough for the CUDA provider to
place a graph, bind buffers and capture it, and it makes a device that computes garbage. What the
provider allocates comes off the free memory that the driver reports.
"""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from tests.support.running import need

_HEADER = """#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>
#include <string.h>
static int setting(char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static int capability(int minor) { int n = setting("CARD", 86); return minor ? n % 10 : n / 10; }
static void *own(size_t n) { return memset(aligned_alloc(256, n + 512 - n % 256), 0, n); }
/* Large blocks are never touched, so a model of any size costs no RAM. */
static int is_small(size_t n) { return n < 1 << 20; }
size_t allocated;
"""
_MEMORY = """(size_t *free, size_t *total)
    { *free = 4153960755 - allocated; *total = 6UL << 30; return 0; }"""
_NAME = '(char *name, int size, int card) { strcpy(name, "Stand-in GPU"); return 0; }'
_COPY = """(void *to, void *from, size_t size)
    { if (is_small(size)) memmove(to, from, size); return 0; }"""
_FILL = """(void *to, char value, size_t size)
    { if (is_small(size)) memset(to, value, size); return 0; }"""
_ALLOCATE_ON_DEVICE = """(void **place, size_t size) {
    *place = is_small(size) ? own(size) : memalign(256, size);
    allocated += malloc_usable_size(*place); return 0; }"""
_FREE = "(void *place) { allocated -= malloc_usable_size(place); free(place); return 0; }"
_ALLOCATE = "(void **place, size_t size) { *place = own(size); return 0; }"
_HANDLE = "(void **handle) { *handle = own(8); return 0; }"
_ATTRIBUTE = """(int *value, int which, int card)
    { *value = which == 75 ? capability(0) : which == 76 ? capability(1) : 1024; return 0; }"""
# By their places in cudaDeviceProp: the warp, the longest grid, the capability, and the number of
# multiprocessors (in CUDA 13, then 12), which decides how attention splits its work. Before that,
# the shared memory that a block may ask for, in CUDA 13.
_PROPERTIES = """(int *fields) {
    for (int i = 72; i < 200; i++) fields[i] = 1024;
    fields[77] = 32; fields[84] = 0x7fffffff;
    fields[90] = capability(0); fields[91] = capability(1);
    fields[74] = 49152; fields[168] = 101376; fields[75] = fields[169] = 0;
    fields[96] = fields[97] = setting("MULTIPROCESSORS", 128); return 0; }"""
_BODIES = {
    "cuInit": '(int flags) { return setting("CUINIT", 0); }',
    "cuDriverGetVersion": '(int *version) { *version = setting("DRIVER", 13000); return 0; }',
    "cuDeviceGetName": _NAME,
    "cuDeviceGetAttribute": _ATTRIBUTE,
    "cuMemGetInfo_v2": _MEMORY,
    "cuMemcpyDtoD_v2": _COPY,
    "cuMemsetD8_v2": _FILL,
    "cudaDeviceGetAttribute": _ATTRIBUTE,
    "cudaGetDeviceProperties": _PROPERTIES,
    "cudaGetDeviceProperties_v2": _PROPERTIES,
    "cudaGetDevice": "(int *card) { *card = 0; return 0; }",
    "cudaGetDeviceCount": "(int *count) { *count = 1; return 0; }",
    "cudaFuncGetAttributes": "(size_t *sizes) { memset(sizes, 0, 24); return 0; }",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": "(int *n) { *n = 1; return 0; }",
    "cudaMemcpyFromSymbol": "(void *to, void *from, size_t n) { memset(to, 0, n); return 0; }",
    "cudaMemGetInfo": _MEMORY,
    "cudaStreamIsCapturing": "(void *stream, int *status) { *status = 0; return 0; }",
    "cudaGraphLaunch": '() { close(creat(getenv("REPLAYED") ?: "/dev/null", 0600)); return 0; }',
    "cudaStreamEndCapture": "(void *stream, void **graph) { *graph = own(8); return 0; }",
    **dict.fromkeys(["cudaMalloc", "cuMemAlloc_v2"], _ALLOCATE_ON_DEVICE),
    **dict.fromkeys(["cudaFree", "cuMemFree_v2"], _FREE),
    **dict.fromkeys(["cudaMallocHost", "cudaHostAlloc"], _ALLOCATE),
    **dict.fromkeys(["cudaMemcpy", "cudaMemcpyAsync"], _COPY),
    **dict.fromkeys(["cudaStreamCreateWithFlags", "cudaGraphInstantiate"], _HANDLE),
    **dict.fromkeys(["cublasCreate_v2", "cublasLtCreate", "cudnnCreate"], _HANDLE),
    "hipGetDeviceCount": "(int *count) { *count = 1; return 0; }",
    "hipDeviceGetName": _NAME,
    "hipMemGetInfo": _MEMORY,
}
_PROBED = """cuInit cuDriverGetVersion cuDeviceGet cuDeviceGetName cuDeviceGetAttribute
cuDevicePrimaryCtxSetFlags_v2 cuDevicePrimaryCtxRetain cuCtxSetCurrent cuCtxSynchronize
cuMemcpyDtoD_v2 cuMemsetD8_v2 cuMemGetInfo_v2 cuMemAlloc_v2 cuMemFree_v2"""


def compile_library(path, source, *flags):
    need(sys.platform == "linux" and shutil.which("gcc"), "Linux with gcc")
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-w", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-x", "none"]
    subprocess.run(
        [*command, f"-Wl,-soname,{path.name}", *flags], input=source, text=True, check=True
    )


def _compile(path, symbols, driver=None):
    """With `driver`, a library of the toolkit, which shares that driver's count of memory."""
    source = "".join(f"int {name}{_BODIES.get(name, '() { return 0; }')}\n" for name in symbols)
    if driver:
        header = _HEADER.replace("size_t allocated", "extern size_t allocated")
        compile_library(path, header + source, "-Wl,--default-symver", driver)
    else:
        compile_library(path, _HEADER + source)


def cuda_stand_ins(folder, python=sys.executable):
    """A driver in `folder/driver`, and in `folder/toolkit` the libraries that the wheel links."""
    code = "import importlib.util as u; print(u.find_spec('onnxruntime').origin)"
    package = Path(subprocess.check_output([python, "-c", code], text=True).strip()).parent
    provider = package / "capi" / "libonnxruntime_providers_cuda.so"
    need(provider.exists() and shutil.which("nm"), "the CUDA wheel of ONNX Runtime, and binutils")
    libraries = defaultdict(set, {"libcuda.so.1": set(_PROBED.split()), "libcurand.so.10": set()})
    undefined = subprocess.check_output(["nm", "-D", "--undefined-only", provider], text=True)
    for name, library in re.findall(r" (_*cu\w+)(?:@(\S+))?", undefined):
        libraries[library or "libcuda.so.1"].add(name)
    driver = folder / "driver" / "libcuda.so.1"
    _compile(driver, libraries.pop(driver.name))
    for library, symbols in libraries.items():
        _compile(folder / "toolkit" / library, symbols, driver)
    # Newer wheels look cuDNN's functions up by name, when they first need them.
    cudnn = set(map(bytes.decode, re.findall(rb"\0(cudnn[A-Z]\w+)(?=\0)", provider.read_bytes())))
    _compile(folder / "toolkit" / "libcudnn.so", cudnn)
    smi = folder / "driver" / "nvidia-smi"
    smi.write_text("#!/bin/sh\necho 'Stand-in GPU, 565.90'\n")
    smi.chmod(0o755)
    return folder / "driver", folder / "toolkit"


def hip_stand_in(folder):
    symbols = ["hipGetDeviceCount", "hipSetDeviceFlags", "hipDeviceGetName", "hipMemGetInfo"]
    _compile(folder / "libamdhip64.so.7", symbols)
    return folder
