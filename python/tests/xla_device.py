"""A description of an sm_90 GPU, for which XLA compiles where there is no GPU."""

import functools
import os
import tempfile
from pathlib import Path

import jax
from jax.experimental import topologies

# The plugin would refuse to load without cuDNN and cuBLAS, which these programs do not call.
os.environ["JAX_SKIP_CUDA_CONSTRAINTS_CHECK"] = "1"

_DESCRIPTION = """
platform_name: "CUDA"
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 128  fpus_per_core: 128  clock_rate_ghz: 2
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 200000
  registers_per_core_limit: 65536  registers_per_block_limit: 65536
  device_memory_size: 80000000000  memory_bandwidth: 3000000000000  l2_cache_size: 50000000
}
"""


@functools.cache
def _sharding():
    topology = topologies.get_topology_desc("gpu", "cuda", target_config=_DESCRIPTION, topology="1x1x1")
    return jax.sharding.SingleDeviceSharding(topology.devices[0])


def lower(function, *types, shape=(1024,)):
    return jax.jit(function).lower(*(jax.ShapeDtypeStruct(shape, ty, sharding=_sharding()) for ty in types))


def ptx(function, *types, shape=(1024,), **options):
    with tempfile.TemporaryDirectory() as folder:
        lower(function, *types, shape=shape).compile({"xla_dump_to": folder, **options})
        return "".join(path.read_text() for path in sorted(Path(folder).glob("*.ptx")))
