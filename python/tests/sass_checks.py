"""Reads machine code with NVIDIA's disassembler."""

import re
import subprocess
import tempfile
from pathlib import Path

import nvidia

CUDA = next(path for folder in nvidia.__path__ if (path := Path(folder, "cu13")).exists())


def opcodes(cubin):
    """With their modifiers, and without padding."""
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        listing = subprocess.check_output([CUDA / "bin/nvdisasm", "--print-code", file.name], text=True)
    return re.findall(r"/\*[0-9a-f]+\*/\s+(?:@\S+ )?(?!NOP)([A-Z][\w.]*)", listing)
