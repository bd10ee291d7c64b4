"""Real refusals: of a disk's permissions, of a MinIO policy, and of an archived object."""

import ctypes
import json
import os
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from tests.services import PASSWORD, USER, http_server

_CAPABILITIES_VERSION_3, _DAC_OVERRIDE_AND_READ_SEARCH = 0x20080522, 0b110


@contextmanager
def bound_by_permissions():
    """Root sets aside its right to read everything, in this thread and those that it starts."""
    if os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_DAC_OVERRIDE_AND_READ_SEARCH
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        assert libc.capset(header, sets) == 0


def use_keys_that_deny(bucket, monkeypatch, objects=(), prefixes=()):
    """Temporary keys, whose policy allows all but reading those objects and listing those."""
    from botocore.session import Session
    from s3fs import S3FileSystem

    arn = f"arn:aws:s3:::{bucket.name}"
    rules = [{"Effect": "Allow", "Action": "s3:*", "Resource": [arn, f"{arn}/*"]}]
    for key in objects:
        rules.append({"Effect": "Deny", "Action": "s3:GetObject", "Resource": f"{arn}/{key}"})
    for prefix in prefixes:
        below = {"Condition": {"StringLike": {"s3:prefix": f"{prefix}*"}}}
        rules.append({"Effect": "Deny", "Action": "s3:ListBucket", "Resource": arn, **below})
    service = Session().create_client(
        "sts",
        "us-east-1",
        endpoint_url=bucket.endpoint,
        aws_access_key_id=USER,
        aws_secret_access_key=PASSWORD,
    )
    keys = service.assume_role(
        RoleArn="arn:minio:iam:::role/any",
        RoleSessionName="test",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": rules}),
    )["Credentials"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys["SecretAccessKey"])
    monkeypatch.setenv("AWS_SESSION_TOKEN", keys["SessionToken"])
    S3FileSystem.clear_instance_cache()


@contextmanager
def glacier(bucket, monkeypatch):
    """MinIO has no archive, so a relay answers as S3 does for the keys in the set that it gives."""
    archived = set()

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.command == "GET" and self.path.removeprefix(f"/{bucket.name}/") in archived:
                status, headers = 403, []
                body = b"<Error><Code>InvalidObjectState</Code><Message>The operation is not "
                body += b"valid for the object's storage class</Message></Error>"
            else:
                store = HTTPConnection(urlsplit(bucket.endpoint).netloc)
                store.request(self.command, self.path, headers=dict(self.headers))
                answer = store.getresponse()
                status, headers, body = answer.status, answer.getheaders(), answer.read()
                store.close()
            self.send_response_only(status)
            for name, value in headers:
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_GET

    with http_server(Relay) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield archived
