"""Running a compiled network on the processor."""

import os
from pathlib import Path

from viewfold.arrays import Array, Float32

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as onnxruntime loads.

import onnxruntime


class CpuRunner:
    """One input to its tokens or activations. Any number of threads may call at once, sharing the weights."""

    def __init__(self, file: Path, threads: int) -> None:
        onnxruntime.disable_telemetry_events()  # The variable above does not cover every Windows build.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def __call__(self, sample: Array) -> Float32:
        tokens: Float32 = self._session.run(None, {"input": sample[None]})[0][0]
        return tokens
