"""The language model that a pass command uses."""

from memcli.errors import UsageError
from memcli.models.llm import LanguageModel
from memcli.passes.service_context import ServiceContext


def load_pass_model(
    services: ServiceContext, name: str | None, max_calls: int | None, dry_run: bool
) -> LanguageModel | None:
    """Return the model `name`, which defaults to the setting `passes.model`, or None if neither is set."""
    if max_calls is not None and max_calls < 0:
        raise UsageError(f"--max-calls cannot be negative, but is {max_calls}. Use 0 or more.")
    if not (name := name or services.get_setting("passes.model")):
        return None
    return LanguageModel(name, max_calls=max_calls, dry_run=dry_run)
