"""An OAuth authorization server on loopback, which signs in whoever asks."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from .mock import Mock


def reply(value, status=200):
    return status, {"content-type": "application/json"}, json.dumps(value)


class Issuer(Mock):
    def __init__(self, path="", uses_rsa=False):
        """With a path in its name, it has only OpenID Connect's metadata, as Entra ID and Cognito do."""
        place = "/.well-known/oauth-authorization-server"
        if path:
            place = f"{path.rstrip('/')}/.well-known/openid-configuration"
        super().__init__(
            {
                place: self.metadata,
                "/jwks": self.jwks,
                "/register": lambda request: reply({**json.loads(request.body), "client_id": "client"}, 201),
                "/authorize": self.authorize,
                "/token": self.exchange,
            }
        )
        self.keys, self.grants, self.audience = {}, {}, None
        self.name = self.url + path
        self.algorithm = "RS256" if uses_rsa else "ES256"
        self.rotate("first")

    def rotate(self, name):
        if self.algorithm == "RS256":
            self.keys = {name: rsa.generate_private_key(65537, 2048)}
        else:
            self.keys = {name: ec.generate_private_key(ec.SECP256R1())}

    def token(self, key=None, algorithm=None, header_type="JWT", **claims):
        """A claim that is None is left out, and so is such a `header_type`."""
        algorithm = algorithm or self.algorithm
        [(name, own)] = self.keys.items()
        usual = {"iss": self.name, "aud": self.audience, "sub": "ann", "org": "acme", "exp": int(time.time()) + 600}
        claims = {claim: value for claim, value in (usual | claims).items() if value is not None}
        return jwt.encode(
            claims, None if algorithm == "none" else key or own, algorithm, {"kid": name, "typ": header_type}
        )

    def metadata(self, _):
        endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
        return reply(
            {
                "issuer": self.name,
                "jwks_uri": f"{self.url}/jwks",
                **{f"{kind}_endpoint": f"{self.url}/{path}" for kind, path in endpoints.items()},
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }
        )

    def public_keys(self):
        public = jwt.get_algorithm_by_name(self.algorithm).to_jwk
        return [{**public(key.public_key(), as_dict=True), "kid": name} for name, key in self.keys.items()]

    def jwks(self, _):
        return reply({"keys": [{"kty": "unheard of"}, *self.public_keys()]})

    def authorize(self, request):
        asked, code = dict(parse_qsl(urlsplit(request.path).query)), str(len(self.grants))
        self.grants[code] = asked
        return 302, {"location": f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"}, ""

    def exchange(self, request):
        form = dict(parse_qsl(request.body.decode()))
        asked, proof = self.grants[form["code"]], hashlib.sha256(form["code_verifier"].encode()).digest()
        if base64.urlsafe_b64encode(proof).decode().rstrip("=") != asked["code_challenge"]:
            return reply({"error": "invalid_grant"}, 400)
        token = self.token(aud=form["resource"], scope=asked.get("scope"))
        return reply({"access_token": token, "token_type": "Bearer", "expires_in": 600})
