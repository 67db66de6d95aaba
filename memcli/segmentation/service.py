"""Service functions that configure segmentation and compression."""

from pathlib import Path
from typing import Any

from memcli.errors import UsageError
from memcli.passes.llm import load_pass_model
from memcli.passes.service_context import ServiceContext
from memcli.records import Lesson
from memcli.segmentation.evaluation import read_examples
from memcli.segmentation.guidelines import optimize_guidelines
from memcli.segmentation.llm import GUIDELINES_SETTING
from memcli.store import settings


def learn_guidelines(
    services: ServiceContext,
    path: str | Path,
    *,
    model: str | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
) -> Lesson:
    """Implement `Journal.learn_segmenting`."""
    examples = read_examples(Path(path))
    if not (language_model := load_pass_model(services, model, max_calls, dry_run)):
        raise UsageError("--learn requires a language model. Specify one with -m or `mem config passes.model`.")
    lesson = optimize_guidelines(
        language_model,
        examples,
        services.get_setting(GUIDELINES_SETTING) or "",
        services.get_current_time(),
        services.reporter,
    )
    if lesson.kept:
        settings.set_setting(services.store, GUIDELINES_SETTING, lesson.guidelines)
    return lesson


def build_compression_options(
    rate: float | None, method: str | None, model: str | None, dry_run: bool
) -> dict[str, Any]:
    """Validate the arguments of `Journal.compress`, and return the options of the `compress` pass."""
    from memcli.models.llmlingua import DEFAULT_LINGUA, load_lingua

    if rate is not None and not 0 < rate <= 1:
        raise UsageError("--rate is the fraction to keep: greater than 0, and at most 1.")
    kind, _, name = (method or "").partition(":")
    if method not in (None, "local") and kind != "llmlingua":
        raise UsageError(f"There is no method {method!r}. Choose local or llmlingua.")
    if method and model:
        raise UsageError("Give either --method or --model.")
    options: dict[str, Any] = {"rate": rate, "method": kind}
    if kind == "llmlingua" and not dry_run:
        options["lingua"] = load_lingua(name or DEFAULT_LINGUA)
    return options
