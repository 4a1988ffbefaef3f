"""Builds the shared library into the wheel. It needs Go and a C compiler."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "python/lawloom/liblawloom.so"


class GoLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building lawloom needs Go on the PATH: see https://go.dev/dl")
        command = ["go", "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", LIBRARY, "./python/native"]
        subprocess.run(command, cwd=self.root, env=os.environ | {"CGO_ENABLED": "1"}, check=True)
        Path(self.root, LIBRARY).with_suffix(".h").unlink(missing_ok=True)
        build_data["artifacts"].append(LIBRARY)
        build_data["pure_python"] = False
        # ctypes loads the library, so one wheel serves every version of Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
