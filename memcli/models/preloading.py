"""Loading the default encoder while a command imports its other modules."""

import sys
import threading
from contextlib import suppress

from memcli.errors import ModelError
from memcli.models.download import find_cached_file
from memcli.models.encoder import DEFAULT_ENCODER, load_encoder
from memcli.models.graphs import import_onnxruntime
from memcli.models.network import QUANTIZED_ONNX_FILE


def preload_default_encoder() -> None:
    """Start loading the default encoder on a background thread, if its files are cached."""

    def try_load_encoder() -> None:
        # The command gets the same error when it loads the encoder, and reports it.
        with suppress(ModelError):
            load_encoder()

    if all(find_cached_file(DEFAULT_ENCODER, file) for file in ("tokenizer.json", QUANTIZED_ONNX_FILE)):
        # The thread needs the GIL only briefly. A short switch interval keeps it from waiting behind the imports.
        sys.setswitchinterval(0.0003)
        import_onnxruntime()  # On this thread, because importing holds the GIL and loading does not.
        threading.Thread(target=try_load_encoder, daemon=True).start()
