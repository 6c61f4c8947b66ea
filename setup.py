"""Has CMake build the extension of the Python package. pyproject.toml says the rest."""

import os
import re
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        options = [
            "-DCMAKE_BUILD_TYPE=" + os.environ.get("CMAKE_BUILD_TYPE", "Release"),
            "-DTFRT_PYTHON_HEADERS=" + sysconfig.get_path("include"),
            *(f"-DTFRT_{part}=OFF" for part in ("BUILD_TESTS", "BUILD_TOOL", "INSTALL")),
        ]
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        self.spawn(["cmake", "-S", str(ROOT), "-B", self.build_temp, *options])
        self.spawn(["cmake", "--build", self.build_temp, "-j", jobs, "--target", "tfrt_python"])
        target = os.path.join(self.build_lib, "tfrt_fallback", "_native.abi3.so")
        self.mkpath(os.path.dirname(target))
        self.copy_file(os.path.join(self.build_temp, "python", "_native.abi3.so"), target)


setup(
    version=re.findall(r"tfrt_fallback VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("tfrt_fallback._native", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": "build-python"}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
