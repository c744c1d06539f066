"""Making the checkout's `.venv`, with the standard library alone. All that it says goes to standard error."""

import contextlib
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

CHECKOUT = Path(__file__).resolve().parent.parent
VENV = CHECKOUT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = CHECKOUT / "packaging" / "pins.txt"
TORCH = "2.13.0"
_TORCH_BUILDS = "https://download.pytorch.org/whl"
_FIRST_DRIVER_FOR_CUDA_13 = 580


def say(message: str) -> None:
    print(f"Viewfold: {message}", file=sys.stderr, flush=True)


def nvidia_driver() -> int | None:
    """The driver's major version, if there is a working NVIDIA card."""
    if shutil.which("nvidia-smi"):
        with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
            query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
            return int(subprocess.check_output(query, text=True, timeout=30).partition(".")[0])
    return None


def torch_build(system: str, driver: int | None) -> str | None:
    """The build to ask PyTorch's own index for, or None where the default one suits.

    The default is CUDA 13 on Linux (gigabytes that only an NVIDIA card uses), CPU only on Windows,
    and Metal on macOS.
    """
    if system == "Darwin":
        return None
    if driver is None:
        return "cpu" if system == "Linux" else None
    if driver < _FIRST_DRIVER_FOR_CUDA_13:
        return "cu126"
    return "cu130" if system == "Windows" else None


def prepare(extra: str = "") -> None:
    """Install Viewfold, and its `extra`, unless that was done for these very requirements."""
    inputs = PINS.read_bytes() + (CHECKOUT / "pyproject.toml").read_bytes() + os.fsencode(CHECKOUT)
    wanted, stamp = hashlib.sha256(inputs).hexdigest(), VENV / f"viewfold-ready{extra}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    if not PYTHON.exists() or not _run("pip", "--version", quiet=True):
        say(f"making a Python environment in {VENV}")
        if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV], stdout=sys.stderr):
            sys.exit("Viewfold: Python could not make it. On Debian and Ubuntu: sudo apt-get install python3-venv")
    _install_torch()
    say("installing Viewfold and its libraries (once; this takes a few minutes)")
    if not _run("pip", "install", "--constraint", PINS, "--editable", f".[{extra}]" if extra else "."):
        sys.exit("Viewfold: the installation failed for the reason above. Run this again to resume it.")
    for done in {stamp, VENV / "viewfold-ready"}:
        done.write_text(wanted)
    say("ready")


def become(module: str, *arguments: str) -> NoReturn:
    """Hand over to `module` in the environment. -P keeps the current folder from shadowing any package."""
    command = [str(PYTHON), "-P", "-m", module, *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    child = subprocess.Popen(command)
    while True:
        with contextlib.suppress(KeyboardInterrupt):  # The child gets Ctrl+C too, and decides.
            sys.exit(child.wait())


def _install_torch() -> None:
    if not (build := torch_build(platform.system(), nvidia_driver())):
        return
    say(f"installing torch {TORCH} for {'the processor' if build == 'cpu' else 'the NVIDIA card'} ({build})")
    install = ("pip", "install", f"torch=={TORCH}+{build}")
    # First wherever pip already looks, which serves mirrors and machines set up for working offline.
    if not _run(*install, "--constraint", PINS, quiet=True) and not _run(
        *install, "--extra-index-url", f"{_TORCH_BUILDS}/{build}"
    ):
        say("that build cannot be had, so the default one will be used")


def _run(module: str, *arguments: str | Path, quiet: bool = False) -> bool:
    output = subprocess.DEVNULL if quiet else sys.stderr
    return not subprocess.call([PYTHON, "-m", module, *arguments], cwd=CHECKOUT, stdout=output, stderr=output)
