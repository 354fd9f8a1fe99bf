"""An SDK client whose traffic goes through our own connection.

Left to itself, the SDK follows redirects with the key, repeats a request after a reset, reads replies
of any size, and takes its key, host and API version from the environment.
"""

import httpx2
from google import genai
from google.genai import types
from google.genai.client import DebugConfig

from earmark.models.hosted.connection import Connection

KEY_HEADER = "x-goog-api-key"


def open_client(url: str, api_version: str, connection: Connection) -> genai.Client:
    return genai.Client(
        api_key="unused",  # the connection adds the real one
        vertexai=False,
        debug_config=DebugConfig(client_mode=None),
        http_options=types.HttpOptions(
            base_url=url,
            api_version=api_version,
            httpx_async_client=httpx2.AsyncClient(transport=_Transport(url, connection), trust_env=False),
            # Never used. Without it, the SDK loads certificates and proxies for one of its own.
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport(), trust_env=False),
        ),
    )


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, url: str, connection: Connection) -> None:
        self._base = httpx2.URL(url)
        self._connection = connection

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # The service names the URL of an upload. Only its path is taken, so that the key stays on one host.
        url = self._base.copy_with(raw_path=request.url.raw_path)
        headers = {
            name: value
            for name, value in request.headers.items()
            if name == "content-type" or (name.startswith("x-goog-") and name != KEY_HEADER)
        }
        response = await self._connection.request(request.method, str(url), headers, await request.aread())
        upload_headers = {
            name: value for name, value in response.headers.items() if name.lower().startswith("x-goog-")
        }
        return httpx2.Response(200, headers=upload_headers, content=response.body)
