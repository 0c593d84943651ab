"""An OAuth authorization server on loopback, which signs in whoever asks."""

import base64
import hashlib
import json
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from .mock import Mock


def reply(value, status=200):
    return status, {"content-type": "application/json"}, json.dumps(value)


class Issuer(Mock):
    def __init__(self):
        super().__init__(
            {
                "/.well-known/oauth-authorization-server": self.metadata,
                "/jwks": self.jwks,
                "/register": lambda request: reply({**json.loads(request.body), "client_id": "client"}, 201),
                "/authorize": self.authorize,
                "/token": self.exchange,
            }
        )
        self.keys, self.grants, self.audience = {}, {}, None
        self.rotate("first")

    def rotate(self, name):
        self.keys = {name: ec.generate_private_key(ec.SECP256R1())}

    def token(self, key=None, algorithm="ES256", **claims):
        """A claim that is None is left out."""
        [(name, own)] = self.keys.items()
        usual = {"iss": self.url, "aud": self.audience, "sub": "ann", "org": "acme", "exp": int(time.time()) + 600}
        claims = {claim: value for claim, value in (usual | claims).items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or own, algorithm, {"kid": name})

    def metadata(self, _):
        endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
        return reply(
            {
                "issuer": self.url,
                "jwks_uri": f"{self.url}/jwks",
                **{f"{kind}_endpoint": f"{self.url}/{path}" for kind, path in endpoints.items()},
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }
        )

    def jwks(self, _):
        public = jwt.algorithms.ECAlgorithm.to_jwk
        keys = [{**public(key.public_key(), as_dict=True), "kid": name} for name, key in self.keys.items()]
        return reply({"keys": [{"kty": "unheard of"}, *keys]})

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
