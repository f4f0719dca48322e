"""Models from the Hugging Face hub, which may refuse them or be out of reach."""

from pathlib import Path

import pytest

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHECKPOINT = ("*.json", "*.jinja", "*.safetensors")
REFUSALS = {401, 403, 404, 429, *range(500, 600)}


class Unavailable(Exception):
    """Its text names the model and the reason."""


def why_unavailable(error):
    """The reason, or None if neither `error` nor its causes are a refusal or an outage."""
    import httpx2 as httpx
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    outages = (
        httpx.NetworkError,
        httpx.ProxyError,
        httpx.RemoteProtocolError,
        httpx.TimeoutException,
    )
    while error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in REFUSALS:
            return f"the hub answers {error.response.status_code}"
        if isinstance(error, outages):
            return f"the hub is out of reach ({type(error).__name__}: {error})"
        if isinstance(error, OfflineModeIsEnabled):
            return "offline mode is on"
        error = error.__cause__
    return None


def download(name, patterns=CHECKPOINT, *, endpoint=None, cache=None, timeout=30):
    """The folder in the hub's cache with the files that match `patterns`. Raises Unavailable."""
    from huggingface_hub import HfApi

    api = HfApi(endpoint)
    try:
        # snapshot_download would wait for ever on a silent hub. This call is not retried.
        api.model_info(name, timeout=timeout)
        return Path(api.snapshot_download(name, allow_patterns=list(patterns), cache_dir=cache))
    except Exception as error:
        if reason := why_unavailable(error):
            raise Unavailable(f"{name} cannot be had: {reason}") from error
        raise


def snapshot(name, patterns=CHECKPOINT, **options):
    """As download(), but skips the test if the model cannot be had."""
    __tracebackhide__ = True
    try:
        return download(name, patterns, **options)
    except Unavailable as error:
        pytest.skip(str(error))
