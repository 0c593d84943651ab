"""An OAuth authorization server on loopback, with an API that takes its tokens, and a person who signs in there."""

import base64
import hashlib
import json
import secrets
import subprocess
import threading
import urllib.error
import urllib.request
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from .bay import TOOLBAY
from .mock import Mock

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
METADATA = "/.well-known/oauth-authorization-server"


def as_json(value, status=200, **headers):
    return status, {"content-type": "application/json", **headers}, json.dumps(value)


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Provider(Mock):
    """It approves every sign-in at once, as `user`. Refresh tokens rotate, and one that comes twice is refused.

    The client `app` has no secret, and `confidential` has `SECRET`. `/api` says whose token a request has.
    """

    SECRET = "client secret+7f3a"

    def __init__(self):
        super().__init__({})
        self.user = "ann"
        self.clients = {"app": None, "confidential": self.SECRET}
        # Where it looks for a client's secret.
        self.secret_places = ["basic", "body"]
        self.expires_in = 3600
        self.rotates = True
        # It may change the fields of each answer that has tokens, or give a whole page in their place.
        self.reword = lambda fields: fields
        # It runs before each request for a token, and may give a page in place of the answer.
        self.before_token = lambda form: None
        # What each poll of the device flow is told, before one gets tokens.
        self.device_errors = []
        self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}
        self.authorizations, self.token_requests, self.registrations, self.revoked, self.issued = [], [], [], [], []
        self.lock = threading.Lock()
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "device_authorization_endpoint": f"{self.url}/device",
            "registration_endpoint": f"{self.url}/register",
            "revocation_endpoint": f"{self.url}/revoke",
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        }
        self.pages.update(
            {
                METADATA: lambda _: as_json(self.metadata),
                "/authorize": self.authorize,
                "/token": self.token,
                "/device": self.device,
                "/register": self.register,
                "/revoke": self.revoke,
                "/api": self.api,
            }
        )

    def grants(self, kind):
        """The requests for a token that had this `grant_type`."""
        return [form for form in self.token_requests if form.get("grant_type") == kind]

    def grant_of(self, handler):
        """The `user` and `scope` of the request's token, or None. Use it to guard any page."""
        return self.access_tokens.get(handler.headers.get("authorization", "").removeprefix("Bearer "))

    def api(self, handler):
        if not (grant := self.grant_of(handler)):
            return 401, {"www-authenticate": 'Bearer error="invalid_token"'}, "no good token"
        return as_json({"user": grant["user"], "scope": grant.get("scope"), "body": handler.body.decode()})

    def authorize(self, handler):
        asked = query_of(handler.path)
        self.authorizations.append(asked)
        if asked["client_id"] not in self.clients or asked["code_challenge_method"] != "S256":
            return 400, {}, "unknown client, or no PKCE"
        answer = {"state": asked["state"], "iss": self.metadata["issuer"]}
        if self.user is None:
            answer["error"] = "access_denied"
        else:
            answer["code"] = secrets.token_hex(8)
            self.codes[answer["code"]] = {**asked, "user": self.user}
        return 302, {"location": f"{asked['redirect_uri']}?{urlencode(answer)}"}, ""

    def client_of(self, handler, form):
        """The client's id, if it has proved who it is."""
        client, secret, place = form.get("client_id"), form.get("client_secret"), "body"
        if login := handler.headers.get("authorization"):
            client, secret = map(unquote_plus, base64.b64decode(login.removeprefix("Basic ")).decode().split(":"))
            place = "basic"
        if client in self.clients and self.clients[client] == secret and (not secret or place in self.secret_places):
            return client
        return None

    def token(self, handler):
        form = dict(parse_qsl(handler.body.decode()))
        self.token_requests.append(form)
        if page := self.before_token(form):
            return page
        if not (client := self.client_of(handler, form)):
            return as_json({"error": "invalid_client"}, 401)
        if form["grant_type"] == DEVICE_GRANT and self.device_errors:
            return as_json({"error": self.device_errors.pop(0)}, 400)
        with self.lock:
            grant = self.redeem(client, form)
            if not grant or grant["client_id"] != client:
                return as_json({"error": "invalid_grant"}, 400)
            fields = {"access_token": self.new_token(self.access_tokens, grant), "token_type": "Bearer"}
            if form["grant_type"] != "client_credentials" and (self.rotates or form["grant_type"] != "refresh_token"):
                fields["refresh_token"] = self.new_token(self.refresh_tokens, grant)
        answer = self.reword({**fields, "expires_in": self.expires_in})
        return as_json(answer) if isinstance(answer, dict) else answer

    def redeem(self, client, form):
        if form["grant_type"] == "client_credentials":
            return {**form, "client_id": client, "user": client}
        if form["grant_type"] == "refresh_token":
            look_up = self.refresh_tokens.pop if self.rotates else self.refresh_tokens.get
            return look_up(form["refresh_token"], None)
        if form["grant_type"] == DEVICE_GRANT:
            return self.codes.pop(form["device_code"], None)
        grant = self.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        proof = {"code_challenge": challenge.rstrip("="), "redirect_uri": form["redirect_uri"]}
        return grant if grant.items() >= proof.items() else None

    def new_token(self, table, grant):
        token = f"t{secrets.token_hex(12)}"
        table[token] = grant
        self.issued.append(token)
        return token

    def device(self, handler):
        form = dict(parse_qsl(handler.body.decode()))
        code = secrets.token_hex(8)
        self.codes[code] = {**form, "client_id": self.client_of(handler, form), "user": self.user}
        page = f"{self.url}/activate"
        return as_json(
            {"device_code": code, "user_code": "WXYZ-1234", "verification_uri": page, "interval": 1, "expires_in": 600}
        )

    def register(self, handler):
        self.registrations.append(json.loads(handler.body))
        client = f"registered-{len(self.registrations)}"
        self.clients[client] = None
        return as_json({**self.registrations[-1], "client_id": client}, 201)

    def revoke(self, handler):
        form = dict(parse_qsl(handler.body.decode()))
        if not self.client_of(handler, form):
            return as_json({"error": "invalid_client"}, 401)
        self.revoked.append(form["token"])
        for table in self.access_tokens, self.refresh_tokens:
            table.pop(form["token"], None)
        return 200, {}, ""


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


def visit(url):
    """The status, headers and text of one page."""
    try:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({}), NoRedirects).open(url)
    except urllib.error.HTTPError as error:
        page = error
    with page:
        return page.status, page.headers, page.read().decode()


def approve(link):
    """The address that the provider sends the browser back to."""
    return visit(link)[1]["location"]


def browse(link):
    return visit(approve(link))


def with_browser(bay, *words, browser=browse, status=0):
    """Runs a command, and gives its stderr. `browser` gets each link to sign in at, and text that it gives is typed."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    said = ""
    with subprocess.Popen([TOOLBAY, *words], text=True, env=bay.env, cwd=bay.folder, **streams) as process:
        try:
            for line in process.stderr:
                said += line
                if "code_challenge=" in line and isinstance(typed := browser(line.strip()), str):
                    process.stdin.write(f"{typed}\n")
                    process.stdin.flush()
        except BaseException:
            process.kill()
            raise
    assert process.returncode == status, said
    return said


def login(bay, *words, **options):
    return with_browser(bay, "login", *words, **options)
