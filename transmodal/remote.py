"""Calling a JSON service that may be busy or briefly down."""

from typing import Any

from transmodal.errors import InputError


def post_json(url: str, body: object, headers: dict[str, str]) -> Any:
    import urllib3

    retries = urllib3.Retry(
        total=7,
        backoff_factor=0.5,
        status_forcelist=(408, 429, 500, 502, 503, 504),
        allowed_methods=None,
        raise_on_status=False,
    )
    try:
        # Following a redirect would hand the key and the text to another host.
        response = urllib3.request(
            "POST", url, json=body, headers=headers, retries=retries, redirect=False, timeout=120
        )
    except urllib3.exceptions.HTTPError as error:
        raise InputError(f"{url}: no answer ({getattr(error, 'reason', error)})") from error
    if response.status != 200:
        detail = " ".join(response.data.decode(errors="replace").split())[:300]
        raise InputError(f"{url}: answered {response.status}: {detail}")
    try:
        return response.json()
    except ValueError as error:
        raise InputError(f"{url}: did not answer in JSON") from error
