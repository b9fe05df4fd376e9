"""Signing in to BigQuery, against a scripted server that stands for Google."""

import base64
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from harness.api import Api, Reply
from harness.bigquery_proxy import http_error

OPENSSL = Path(sys.executable).with_name("openssl")
TOKEN = "ya29.a-secret-token"
DRY_RUN = {"statistics": {"query": {"totalBytesProcessed": "1024"}}}


def unpadded(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


@pytest.fixture
def google(duck):
    """`google.ask` makes dry runs, and `google.tokens` are the requests for a token."""
    with Api() as api, Api() as tokens:
        api.serve(DRY_RUN)
        tokens.serve({"access_token": TOKEN, "expires_in": 3600})

        def ask(options="", code=0, **env):
            url = f"bigquery://shop/sales?location=EU{options}"
            env |= {"BIGQUERY_EMULATOR_HOST": api.url}
            arguments = ["query", "select 1", "--dry-run", "--connection", url]
            return duck.cli(*arguments, env=env, code=code)

        def key_file(**fields):
            return str(duck.write("key.json", json.dumps({"token_uri": tokens.url} | fields)))

        api.ask, api.tokens, api.key_file = ask, tokens, key_file
        api.login = lambda **more: key_file(
            type="authorized_user",
            client_id="id",
            client_secret="hush-hush",
            refresh_token="1//re fresh&",
            **more,
        )
        yield api


def test_a_service_account_signs_a_token_that_openssl_verifies(google, tmp_path):
    key, signed, signature = (tmp_path / name for name in ("key.pem", "signed", "signature"))
    subprocess.run([OPENSSL, "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    path = google.key_file(
        type="service_account",
        client_email="etl@shop.example",
        private_key_id="k1",
        private_key=key.read_text(),
    )

    google.ask(GOOGLE_APPLICATION_CREDENTIALS=path)

    [request] = google.tokens.requests
    form = dict(parse_qsl(request.body.decode()))
    header, claims, proof = form["assertion"].split(".")
    signed.write_text(f"{header}.{claims}")
    signature.write_bytes(unpadded(proof))
    verify = [OPENSSL, "dgst", "-sha256", "-prverify", key, "-signature", signature, signed]
    subprocess.run(verify, check=True, capture_output=True)
    claims = json.loads(unpadded(claims))
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    assert json.loads(unpadded(header)) == {"alg": "RS256", "typ": "JWT", "kid": "k1"}
    assert (claims["iss"], claims["exp"] - claims["iat"]) == ("etl@shop.example", 3600)
    assert "https://www.googleapis.com/auth/bigquery" in claims["scope"].split()
    assert {call.headers["Authorization"] for call in google.requests} == {f"Bearer {TOKEN}"}


def test_a_gcloud_login_is_refreshed_and_names_its_quota_project(google):
    google.ask(f"&credentials={google.login(quota_project_id='payer')}")

    assert dict(parse_qsl(google.tokens.requests[0].body.decode())) == {
        "grant_type": "refresh_token",
        "client_id": "id",
        "client_secret": "hush-hush",
        "refresh_token": "1//re fresh&",
    }
    job = google.requests[0]
    assert job.headers["X-Goog-User-Project"] == "payer"
    assert job.json["jobReference"]["location"] == "EU"
    assert job.json["configuration"]["query"]["useLegacySql"] is False


def test_the_metadata_server_is_asked_only_if_the_connection_says_so(google, tmp_path):
    host = google.tokens.url.removeprefix("http://")
    missing = str(tmp_path / "missing.json")

    refused = google.ask(GCE_METADATA_HOST=host, GOOGLE_APPLICATION_CREDENTIALS=missing, code=1)
    assert "credentials=metadata" in refused.stderr
    assert google.tokens.requests == []

    google.ask("&credentials=metadata", GCE_METADATA_HOST=host)
    [request] = google.tokens.requests
    assert request.path == "/computeMetadata/v1/instance/service-accounts/default/token"
    assert request.headers["Metadata-Flavor"] == "Google"


def test_a_refused_token_is_renewed_once(google):
    google.tokens.serve(*({"access_token": f"token-{n}", "expires_in": 3600} for n in (1, 2)))
    google.serve(Reply(status=401), DRY_RUN)

    google.ask(GOOGLE_APPLICATION_CREDENTIALS=google.login())

    sent = [request.headers["Authorization"] for request in google.requests]
    assert sent[:2] == ["Bearer token-1", "Bearer token-2"]


def test_secrets_stay_out_of_errors(google):
    path = google.login()
    google.serve(http_error(403, "accessDenied", f"no access with {TOKEN}"))
    denied = google.ask(GOOGLE_APPLICATION_CREDENTIALS=path, code=1)
    google.tokens.serve(Reply({"error_description": "hush-hush is revoked"}, 400))
    revoked = google.ask(GOOGLE_APPLICATION_CREDENTIALS=path, code=1)

    assert "no access with ***" in denied.stderr
    assert "*** is revoked" in revoked.stderr


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"type": "external_account"}, "of the type external_account"),
        ({"type": "service_account", "client_email": "a"}, "has no `private_key`"),
        ({"type": "service_account", "client_email": "a", "private_key": "xyzzy"}, "cannot sign"),
        ({}, "not a JSON file of Google credentials"),
    ],
)
def test_a_bad_key_file_is_named_with_its_fault(google, fields, cause):
    result = google.ask(GOOGLE_APPLICATION_CREDENTIALS=google.key_file(**fields), code=1)

    assert cause in result.stderr
    assert google.requests == []


@pytest.mark.parametrize(
    ("reply", "is_sent_again"),
    [
        (http_error(403, "rateLimitExceeded"), True),
        (http_error(500, "backendError"), True),
        (Reply("<html>bad gateway</html>", 502, "text/html"), True),
        (Reply(status=429), True),
        (http_error(403, "quotaExceeded"), False),
        (http_error(403, "accessDenied"), False),
        (http_error(400, "invalidQuery"), False),
    ],
)
def test_a_request_is_sent_again_only_for_a_passing_reason(google, reply, is_sent_again):
    google.serve(reply, DRY_RUN)

    google.ask(code=0 if is_sent_again else 1)

    assert (len(google.requests) > 1) == is_sent_again


def test_an_unknown_option_is_refused(google):
    assert "locaton" in google.ask("&locaton=US", code=2).stderr
