"""The service function that answers one question."""

from memcli.arguments import list_rows, resolve_filter
from memcli.errors import UsageError
from memcli.generation.masking import mask_message
from memcli.generation.window import Window
from memcli.models.llm import load_selected_model
from memcli.passes.service_context import ServiceContext
from memcli.question_answering.llm import answer_question
from memcli.recall.feedback import update_ranking_weights
from memcli.records import Answer, Filter
from memcli.store.visibility import PUBLIC


def ask_question(
    services: ServiceContext,
    question: str,
    *,
    model: str | None = None,
    filters: Filter | None = None,
    window: int | None = None,
) -> Answer:
    """Implement `Journal.ask`."""
    question, has_password = mask_message(question)
    if not question:
        raise UsageError('The question is empty. Example: mem ask "where does Mara live?"')
    context_window = Window() if window is None else Window(window)
    model_name = model or services.get_setting("chat.model")
    services = services.restrict_visibility(resolve_filter(services, filters).visibility.intersect(PUBLIC))
    filters = filters or Filter()
    language_model = load_selected_model(model_name)
    if has_password and language_model:
        services.reporter.notice(f"The question states a password, which was masked for {language_model.name}.")
    result = answer_question(services, question, language_model, filters, context_window)
    if cited_rows := list_rows(services, [memory.id for memory in result.cited]):
        update_ranking_weights(services, question, cited_rows, list_rows(services, result.recalled), True, filters)
        services.record_uses(cited_rows, "cited")
    return result
