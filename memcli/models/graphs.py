"""Creates onnxruntime sessions. Optimising a graph is slower than loading it, so optimised graphs are cached."""

import os
import platform
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from memcli.errors import ModelError
from memcli.models.download import fetch_model_file, make_corruption_error, read_config
from memcli.text.digests import compute_hex_digest

# Part of each cached graph's key. Increment it when the output of `bert.convert_checkpoint` changes.
_CONVERTER_VERSION = 1


def import_onnxruntime() -> Any:
    """Import and return `onnxruntime`, with telemetry disabled."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when onnxruntime is imported.
    import onnxruntime

    return onnxruntime


def open_session(name: str, weights_path: Path, thread_count: int) -> Any:
    """Return a session for the ONNX file or BERT checkpoint `weights_path`. Raises `ModelError` if it is corrupt."""
    cache_path, create_session = (
        _compute_cache_path(weights_path),
        partial(_create_session, name, weights_path, thread_count),
    )
    if cache_path.is_file():
        with suppress(ModelError):  # A corrupt cache file is rebuilt below.
            return create_session(cache_path, optimise=False)
    graph = _convert_to_onnx(name, weights_path) if weights_path.suffix == ".safetensors" else weights_path
    # Write to a temporary path and rename it, so that another process never opens a partial graph.
    temporary_path = cache_path.with_name(f"{os.getpid()}-{cache_path.name}")
    try:
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        session = create_session(graph, output_path=temporary_path)
        temporary_path.replace(cache_path)
    except OSError, ModelError:  # The cache may be full or read-only. A corrupt model raises again here.
        return create_session(graph)
    finally:
        with suppress(OSError):
            for leftover_path in cache_path.parent.glob(f"*-{cache_path.name}"):  # Includes those of killed processes.
                leftover_path.unlink()
    return session


def _create_session(
    name: str,
    weights_path: Path,
    thread_count: int,
    graph: Path | bytes,
    *,
    optimise: bool = True,
    output_path: Path | None = None,
) -> Any:
    onnxruntime = import_onnxruntime()
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.intra_op_num_threads = thread_count
    options.log_severity_level = 4
    # The next level only affects convolutions, and makes the graph specific to one processor type.
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if optimise else levels.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(output_path or "")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions have no common base class.
        raise make_corruption_error(name, weights_path) from error


def _compute_cache_path(weights_path: Path) -> Path:
    from platformdirs import user_cache_path

    file_stat, toolchain = (
        weights_path.stat(),
        (_CONVERTER_VERSION, import_onnxruntime().__version__, platform.machine()),
    )
    digest = compute_hex_digest(weights_path.resolve(), file_stat.st_size, file_stat.st_mtime_ns, *toolchain)
    return user_cache_path("memcli") / "graphs" / f"{digest}.onnx"


def _convert_to_onnx(name: str, checkpoint: Path) -> bytes:
    from safetensors import SafetensorError

    from memcli.models.bert import convert_checkpoint

    try:
        return convert_checkpoint(checkpoint, read_config(name, fetch_model_file(name, "config.json")))
    except (SafetensorError, KeyError, TypeError) as error:
        raise make_corruption_error(name, checkpoint) from error
