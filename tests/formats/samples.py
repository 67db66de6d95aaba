"""Synthetic inputs in each format, and helpers that parse them."""

import io
import json
import zipfile

from memcli import formats


def parse_data(data, name=None, **options):
    """Parse `data`, which is text, bytes or a JSON value, and return the parse result and its items."""
    result = formats.parse_input(io.BytesIO(encode_data(data)), name, formats.ParseOptions(**options))
    return result, list(result.items)


def parse_turns(data, name=None, **options):
    return [turn for conversation in parse_data(data, name, **options)[1] for turn in conversation.turns]


def parse_messages(data, name=None, **options):
    return [(turn.speaker, turn.text) for turn in parse_turns(data, name, **options)]


def parse_times(data, name=None, **options):
    return [turn.time and turn.time.isoformat() for turn in parse_turns(data, name, **options)]


def collect_notices(data, name=None, **options):
    return " ".join(parse_data(data, name, **options)[0].notices)


def encode_data(data):
    if isinstance(data, list | dict):
        data = json.dumps(data, indent=1)
    return data.encode() if isinstance(data, str) else data


def make_json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, encode_data(data))
    return buffer.getvalue()


def make_chatgpt_node(parent, role, text, time=None, **message):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": time, "content": content} | message}


def make_chatgpt_conversation(name, *texts, start=1614852000):
    """Return a conversation with alternating user and assistant messages, starting at 2021-03-04 10:00 UTC."""
    mapping, parent = {"root": {"parent": None, "message": None}}, "root"
    for index, text in enumerate(texts):
        mapping[f"{name}-{index}"] = make_chatgpt_node(parent, ("user", "assistant")[index % 2], text, start + index)
        parent = f"{name}-{index}"
    return {"id": name, "title": f"About {name}", "create_time": start, "mapping": mapping, "current_node": parent}


def make_claude_code_record(kind, content, index=0, **fields):
    metadata = {
        "sessionId": "s1",
        "uuid": f"u{index}",
        "cwd": "/srv/loom",
        "timestamp": f"2024-05-06T10:00:{index:02}Z",
    }
    return metadata | {"type": kind, "message": {"role": kind, "content": content}} | fields


def make_codex_record(kind, **payload):
    return {"timestamp": "2024-05-06T10:00:00.500Z", "type": kind, "payload": payload}


def make_slack_message(ts, text, **fields):
    return {"type": "message", "user": "U1", "ts": f"{1714989600 + ts}.000100", "text": text} | fields


SLACK_EXPORT = {
    "users.json": [{"id": "U1", "name": "ilse", "profile": {"real_name": "Ilse Maas"}}, {"id": "U2", "name": "koa"}],
    "channels.json": [{"id": "C1", "name": "dyes"}],
    "dyes/2024-05-06.json": [make_slack_message(0, "Madder is in, <@U2>")],
    "dyes/2024-05-07.json": [make_slack_message(86400, "Thanks", user="U2")],
}

ASK, REPLY = "Is the café open?", "Yes, until six."
_TIMESTAMP = "2024-05-16T10:00:00Z"
# Every sample contains ASK and then REPLY.
SAMPLES = {
    "native": make_json_lines(
        {"text": ASK, "speaker": "Ilse", "time": _TIMESTAMP, "ref": "a"}, {"text": REPLY, "tags": ["x"]}
    ),
    "chatgpt": json.dumps([make_chatgpt_conversation("cafe", ASK, REPLY)], indent=1),
    "claude": make_json_lines(
        {
            "uuid": "c1",
            "chat_messages": [
                {"uuid": "a", "sender": "human", "text": ASK, "created_at": _TIMESTAMP},
                {"uuid": "b", "parent_message_uuid": "a", "sender": "assistant", "content": [{"text": REPLY}]}
                | {"created_at": _TIMESTAMP},
            ],
        }
    ),
    "claude-code": make_json_lines(
        make_claude_code_record("user", ASK), make_claude_code_record("assistant", [{"type": "text", "text": REPLY}], 1)
    ),
    "codex": make_json_lines(
        make_codex_record("session_meta", id="x1", cwd="C:\\code\\loom"),
        make_codex_record("event_msg", type="user_message", message=ASK),
        make_codex_record(
            "event_msg", type="item_completed", item={"type": "AgentMessage", "content": [{"text": REPLY}]}
        ),
    ),
    "llm": make_json_lines(
        [{"id": "r1", "prompt": ASK, "response": REPLY, "conversation_id": "c", "datetime_utc": _TIMESTAMP}]
    ),
    "telegram": make_json_lines(
        {
            "id": 7,
            "messages": [
                {"id": n, "date": _TIMESTAMP, "from": "Ilse", "text": [t]} for n, t in enumerate((ASK, REPLY))
            ],
        }
    ),
    "slack": make_json_lines(
        [make_slack_message(0, ASK, user_profile={"real_name": "Ilse"}), make_slack_message(1, REPLY, user="U2")]
    ),
    "jrnl-json": make_json_lines(
        {"entries": [{"title": t, "body": "", "date": "2024-05-16", "time": "10:00"} for t in (ASK, REPLY)]}
    ),
    "sharegpt": make_json_lines(
        {"id": "0", "conversations": [{"from": "human", "value": ASK}, {"from": "gpt", "value": REPLY}]}
    ),
    "messages": make_json_lines(
        {"role": "user", "content": ASK, "timestamp": _TIMESTAMP}, {"role": "assistant", "content": REPLY}
    ),
    "subtitles": f"WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ilse>{ASK}\n\n2\n00:02.000 --> 00:03.000\n<v Koa>{REPLY}\n",
    "whatsapp": f"16/05/2024, 10:00 - Ilse: {ASK}\n16/05/2024, 10:01 - Koa: {REPLY}\n",
    "csv": f'Date,Time,Sender,Text\n16.05.2024,10:00,Ilse,{ASK}\n16.05.2024,10:01,Koa,"{REPLY}"\n',
    "jrnl": f"[2024-05-16 10:00] {ASK}\n\n[2024-05-16 06:01:00 PM] {REPLY}\n",
    "notes": f"---\ntags: [town]\n---\n# 2024-05-16\n\n{ASK}\n\n# Friday, May 17, 2024\n\n{REPLY}\n",
    "transcript": f"# Coffee\n\n**User:** {ASK}\n\n---\n\n**Assistant:** {REPLY}\n",
}
