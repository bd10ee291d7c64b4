"""Stand-ins on loopback for the vendors' APIs. Each refuses what its vendor documents as wrong."""

import json
import re
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

import httpx
from requests.adapters import HTTPAdapter

from tests.services import HOST, http_server

ROUTING_KEY, GENIE_KEY, SIGNATURE = "r" * 32, "genie-key", "Sig_nature-1"
PAGERDUTY = f"pagerduty://{ROUTING_KEY}@api-key"
OPSGENIE = f"opsgenie://{GENIE_KEY}"
SLACK_HOOK, SLACK_BOT = "slack://T1/B2/c3", "slack://xoxb-1234-abcd/#cameras"
DISCORD = f"discord://{'1' * 20}/{'t' * 64}"
TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@15550100100/15550100101"


@dataclass
class Request:
    host: str
    path: str
    query: dict
    headers: object
    content: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"].startswith("application/json")
        return json.loads(self.content)

    @property
    def files(self):
        head = f"Content-Type: {self.headers['Content-Type']}\n\n".encode()
        parts = message_from_bytes(head + self.content, policy=policy.default).iter_parts()
        return {p.get_filename(): p.get_payload(decode=True) for p in parts if p.get_filename()}


@dataclass
class Vendors:
    """A broken rule is answered with 400, and kept in `faults`."""

    requests: list = field(default_factory=list)  # that were accepted
    faults: list = field(default_factory=list)
    texts: list = field(default_factory=list)  # as people read them
    files: dict = field(default_factory=dict)
    open: dict = field(default_factory=dict)  # on-call incidents by key, with their events
    resolved: dict = field(default_factory=dict)
    allowance: float = float("inf")  # requests until all are answered with 429
    loses_answers: bool = False  # it acts on a request, and a gateway answers 504
    takes_files: bool = True
    slack_interval: float = 0  # its documented limit is a second
    _slack_free_at: float = 0

    @contextmanager
    def standing_in(self, monkeypatch):
        """Every request of `requests` and `httpx` to another host comes here instead."""
        vendors = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                url = urlsplit(f"https:/{self.path}")
                content = self.rfile.read(int(self.headers["Content-Length"] or 0))
                query = dict(parse_qsl(url.query))
                request = Request(url.hostname, url.path, query, self.headers, content)
                status, answer = vendors._answer(request)
                answer = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        with http_server(Handler) as here:

            def divert(owner, method, make_url):
                send = getattr(owner, method)

                def diverted(self, request, *arguments, **options):
                    url = str(request.url)
                    if urlsplit(url).hostname not in (HOST, "localhost"):
                        request.url = make_url(f"{here}/{url.partition('://')[2]}")
                    return send(self, request, *arguments, **options)

                monkeypatch.setattr(owner, method, diverted)

            monkeypatch.setenv("no_proxy", "*")
            divert(HTTPAdapter, "send", str)
            divert(httpx.HTTPTransport, "handle_request", httpx.URL)
            yield self

    def _answer(self, request):
        if self.allowance <= 0:
            return 429, ""
        self.allowance -= 1
        vendor = request.host.split(".")[-2].replace("azure", "teams")
        vendor = vendor.replace("powerplatform", "teams").replace("atlassian", "opsgenie")
        try:
            status, answer = getattr(self, f"_{vendor}", lambda _: (200, {}))(request)
        except (AssertionError, LookupError) as fault:
            self.faults.append(fault)
            return 400, ""
        if status < 300:
            self.requests.append(request)
        return (504, "") if self.loses_answers else (status, answer)

    def _trigger(self, key, event):
        self.open.setdefault(key or uuid.uuid4().hex, []).append(event)

    def _resolve(self, key):
        if key in self.open:  # an unknown key is accepted, and does nothing
            self.resolved[key] = self.open.pop(key)

    def _pagerduty(self, request):
        event = request.json
        assert request.path == "/v2/enqueue" and len(request.content) <= 512_000
        assert event["routing_key"] == ROUTING_KEY and len(event.get("dedup_key", "")) <= 255
        if event["event_action"] == "resolve":
            self._resolve(event["dedup_key"])
        else:
            payload = event["payload"]
            assert event["event_action"] == "trigger" and payload["source"]
            assert payload["severity"] in ("critical", "error", "warning", "info")
            assert 0 < len(payload["summary"]) <= 1024
            assert all(link["href"].startswith("http") for link in event.get("links", []))
            self._trigger(event.get("dedup_key"), event)
            self.texts.append(payload["summary"])
        return 202, {"status": "success"}

    def _opsgenie(self, request):
        assert request.headers["Authorization"] == f"GenieKey {GENIE_KEY}"
        alert = request.json
        if closing := re.search(r"/v2/alerts/([^/]+)/close$", request.path):
            assert len(alert.get("note", "")) <= 25_000
            if request.query.get("identifierType") == "alias":
                self._resolve(closing[1])
        else:
            assert request.path.endswith("/v2/alerts") and re.fullmatch("P[1-5]", alert["priority"])
            assert 0 < len(alert["message"]) <= 130 and len(alert["description"]) <= 15_000
            assert len(alert.get("alias", "")) <= 512
            self._trigger(alert.get("alias"), alert)
        return 202, {"requestId": uuid.uuid4().hex}

    def _victorops(self, request):
        alert = request.json
        assert alert["message_type"] in ("CRITICAL", "WARNING", "INFO", "RECOVERY")
        if alert["message_type"] == "RECOVERY":
            self._resolve(alert["entity_id"])
        elif alert["message_type"] != "INFO":  # which only goes into the timeline
            self._trigger(alert["entity_id"], alert)
        self.texts.append(f"{alert['entity_display_name']}\n{alert['state_message']}")
        return 200, {"result": "success"}

    def _teams(self, request):
        prefix = r"/powerautomate/automations/direct(/cu/\d+)?" if "power" in request.host else ""
        assert re.fullmatch(rf"{prefix}/workflows/\w+/triggers/manual/paths/invoke", request.path)
        assert (request.query["sig"], request.query["sp"]) == (SIGNATURE, "/triggers/manual/run")
        assert request.query["api-version"] and len(request.content) <= 28_000
        (card,) = request.json["attachments"]
        assert request.json["type"] == "message" and card["content"]["type"] == "AdaptiveCard"
        assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
        self.texts.append("\n".join(part.get("text", "") for part in card["content"]["body"]))
        return 202, ""

    def _slack(self, request):
        if request.path == "/upload":
            self.files |= request.files
            return 200, "OK"
        if request.host != "hooks.slack.com":
            assert request.headers["Authorization"].startswith("Bearer xoxb-")
        if request.path.startswith("/api/files."):
            if not self.takes_files:
                return 200, {"ok": False, "error": "missing_scope"}
            upload = {"file_id": "F1", "upload_url": "https://files.slack.com/upload"}
            return 200, {"ok": True, "files": [{"id": "F1"}], **upload}
        if time.monotonic() < self._slack_free_at:
            return 429, "rate_limited"
        self._slack_free_at = time.monotonic() + self.slack_interval
        (post,) = request.json["attachments"]
        sections = [block["text"]["text"] for block in post.get("blocks", []) if "text" in block]
        assert all(len(text) <= 3000 for text in sections) and len(post.get("text", "")) <= 40_000
        self.texts.append("\n".join(sections or [post["title"], post["text"]]))
        if request.host == "hooks.slack.com":
            assert request.path == "/services/T1/B2/c3"
            return 200, "ok"
        assert request.path == "/api/chat.postMessage" and request.json["channel"]
        return 200, {"ok": True, "channel": "C1"}

    def _discord(self, request):
        if request.headers["Content-Type"].startswith("multipart"):
            return self._upload(request.files)
        assert 0 < len(request.json["content"]) <= 2000
        self.texts.append(request.json["content"])
        return 200, {}

    def _telegram(self, request):
        if request.path.endswith("/sendPhoto"):
            return self._upload(request.files)
        assert 0 < len(request.json["text"]) <= 4096
        self.texts.append(request.json["text"])
        return 200, {"ok": True}

    def _ntfy(self, request):
        if "filename" in request.query:
            return self._upload({request.query["filename"]: request.content})
        self.texts.append(request.json["message"])
        return 200, {}

    def _twilio(self, request):
        text = dict(parse_qsl(request.content.decode()))["Body"]
        assert 0 < len(text) <= 1600
        self.texts.append(text)
        return 201, {}

    def _example(self, request):
        """Somebody's own receiver, which may want nothing but `text`."""
        if request.path == "/strict" and set(request.json) != {"text"}:
            return 400, ""
        return (413, "") if request.json.get("attachments") and not self.takes_files else (200, "")

    def _upload(self, files):
        if not self.takes_files:
            return 413, ""
        self.files |= files
        return 200, {"ok": True}
