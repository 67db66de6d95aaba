"""Locates model files in a directory or the Hugging Face cache without a request, or downloads them once."""

import json
import logging
import os
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from memcli.errors import ModelError
from memcli.paths import is_directory, is_regular_file

# The pinned commit of each built-in model. User-specified models use their main branch.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank": "5f0c82792b7ea14c6484e015b6a072009496b7f2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# The hub's HTTP client overflows on a timeout above about 2,147,000 seconds.
MAX_TIMEOUT_SECONDS = 300


class MissingFileError(ModelError):
    """The model does not have the requested file. Network failures raise `ModelError` instead."""


def find_cached_file(model: str, file: str) -> Path | None:
    """Return the path of `file` in the directory `model` or in its cached download, or None."""
    try:
        snapshots = sorted(_get_cache_directory(model).glob(f"snapshots/{REVISIONS.get(model, '*')}"))
        return next(filter(is_regular_file, (directory / file for directory in (Path(model), *snapshots))), None)
    except OSError as error:
        raise ModelError(f"Cannot access model file {error.filename}: {error.strerror}.") from error


def fetch_model_file(model: str, *files: str) -> Path:
    """Return the path of the first of `files` that `model` has, downloading it if it is not cached."""
    for file in files:
        if path := find_cached_file(model, file):
            return path
    if is_directory(Path(model)):
        raise MissingFileError(f"Model directory {model} has no {' or '.join(files)}.")
    if Path(model).is_absolute():
        raise ModelError(f"Model directory {model} does not exist. Restore it, or run `mem reindex --embedding MODEL`.")
    for file in files:
        if path := _download_file(model, file):
            return path
    raise MissingFileError(f"The model hub has no {' or '.join(files)} for {model}. Check the model's name.")


def make_corruption_error(model: str, path: Path) -> ModelError:
    """Return the `ModelError` for the unreadable file `path` of `model`."""
    if is_directory(Path(model)):
        return ModelError(f"Model file {path} is corrupt or truncated. Replace it with a complete copy.")
    # Name the directory: `path` is a symlink, which the hub client would relink to the same corrupt blob.
    directory = _get_cache_directory(model)
    return ModelError(f"{path.name} of {model} is corrupt or truncated. Delete {directory} to download it again.")


def _configure_hub() -> ModuleType:
    """Return `huggingface_hub.constants`, with telemetry disabled and the timeouts capped."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read when `constants` is imported.
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The host program may have imported it earlier.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_SECONDS)
    return constants


def _get_cache_directory(model: str) -> Path:
    # The hub's lookup function imports its HTTP client, which takes longer than loading the model.
    return Path(_configure_hub().HF_HUB_CACHE) / f"models--{model.replace('/', '--')}"


@cache
def _announce_download(model: str) -> None:
    logging.getLogger("memcli").warning("Downloading the model %s (first use only).", model)


def _download_file(model: str, file: str) -> Path | None:
    """Download one file of `model`. Return None if the hub responds with status 404."""
    timeout_seconds, revision = _configure_hub().HF_HUB_ETAG_TIMEOUT, REVISIONS.get(model)
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    _announce_download(model)
    try:
        # `hf_hub_download` retries an unresponsive hub for minutes. This request fails after one timeout.
        get_hf_file_metadata(hf_hub_url(model, file, revision=revision), timeout=timeout_seconds)
        return Path(hf_hub_download(model, file, revision=revision))
    except Exception as error:  # The hub and its HTTP client share no base error.
        responses = [getattr(exception, "response", None) for exception in (error, error.__cause__)]
        if any(getattr(response, "status_code", None) == 404 for response in responses):
            return None
        cause = str(error.__cause__ or error).strip().split("\n")[0][:120]
        raise ModelError(f"The model {model} could not be downloaded ({cause}). Check the network.") from error


def read_config(model: str, path: Path) -> dict[str, Any]:
    """Parse the JSON file `path` of `model`. Raises `ModelError` if it is unreadable."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise make_corruption_error(model, path) from error
