import pytest

from memcli.models.llm import DATA_WARNING
from tests.chat.server import run_model_server


@pytest.fixture
def model(scripted):
    """`scripted`, with background requests sent to `background_reply` and recorded in `background_requests`."""
    generate_reply = scripted.generate_reply
    scripted.background_requests, scripted.background_reply = [], lambda request: "{}"

    def route_request(request):
        if DATA_WARNING not in request.system:
            return generate_reply(request)
        scripted.background_requests.append(request)
        return (scripted.background_reply(request),)

    scripted.generate_reply = route_request
    return scripted


@pytest.fixture
def server(tmp_path):
    with run_model_server(tmp_path / "llm") as running_server:
        yield running_server
