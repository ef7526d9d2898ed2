"""Vibration compression in a small open FPGA.

The API is loaded on first use, so that `vibzip --help` waits for neither numpy nor torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vibzip.model.errors import DeviceError, InputError, ToolError, VibzipError, VibzipWarning

if TYPE_CHECKING:
    from vibzip.host.container.info import Info
    from vibzip.host.decoding.reader import decode, open
    from vibzip.host.encoding import encode
    from vibzip.host.formats.reading import read
    from vibzip.host.live.doctor import doctor
    from vibzip.host.live.recording import record
    from vibzip.host.model_file import load_model, save_model
    from vibzip.host.recording import Recording
    from vibzip.host.report import report
    from vibzip.host.toolchain.building import build
    from vibzip.host.toolchain.exporting import export
    from vibzip.host.toolchain.flashing import flash
    from vibzip.host.training import train
    from vibzip.model.codecs.base import Model
    from vibzip.model.metrics import metrics

_HOMES = {
    "Model": "model.codecs.base",
    "Info": "host.container.info",
    "Recording": "host.recording",
    "build": "host.toolchain.building",
    "decode": "host.decoding.reader",
    "encode": "host.encoding",
    "load_model": "host.model_file",
    "metrics": "model.metrics",
    "open": "host.decoding.reader",
    "read": "host.formats.reading",
    "save_model": "host.model_file",
    "report": "host.report",
    "record": "host.live.recording",
    "doctor": "host.live.doctor",
    "export": "host.toolchain.exporting",
    "flash": "host.toolchain.flashing",
    "train": "host.training",
}
__all__ = [
    "DeviceError",
    "Info",
    "InputError",
    "Model",
    "Recording",
    "ToolError",
    "VibzipError",
    "VibzipWarning",
    "build",
    "decode",
    "doctor",
    "encode",
    "export",
    "flash",
    "load_model",
    "metrics",
    "open",
    "read",
    "record",
    "report",
    "save_model",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vibzip' has no attribute {name!r}")
    return getattr(import_module(f"vibzip.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
