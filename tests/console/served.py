"""A console on loopback, and a plant for it to show."""

import re
from contextlib import contextmanager
from html import unescape
from urllib.parse import urljoin

import httpx

from driftguard.console import listening
from tests.monitored_site import Site

ODD = '<b>dock & "1" #2?'


def plant(folder, **keys):
    """East is healthy, and the dock with the odd name has lost focus in its second window."""
    site = Site(folder, segments=["east", ODD], **{"window": 20} | keys)
    site.add(20, "east")
    site.add(20, ODD)
    site.run()
    site.add(20, ODD, blur=True)
    site.run()
    return site


@contextmanager
def served(site, host="127.0.0.1", port=0, keep_port=False):
    with (
        listening.console(site.config, host, port, keep_port=keep_port) as console,
        httpx.Client(base_url=console.url, trust_env=False, timeout=120) as client,
    ):
        yield client


def submit(client, path, action, **fields):
    """Send the page's form for that action, as a browser would."""
    page = client.get(path)
    for target, inside in re.findall(r'<form [^>]*action="([^"]*)"(.*?)</form>', page.text, re.S):
        if re.search(rf"/{action}(\?|$)", target):
            given = re.findall(
                r'(?:"hidden" |"radio" )name="(\w+)" value="([^"]*)"(?:>| checked)', inside
            )
            url = urljoin(str(page.url), unescape(target))
            return client.post(url, data=dict(given) | fields, follow_redirects=True)
    raise AssertionError(f"{path} has no form for {action}")


def states(client):
    return {each["segment"]: each["state"] for each in client.get("/api/fleet").json()["segments"]}
