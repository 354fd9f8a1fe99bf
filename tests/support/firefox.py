"""The system's own Firefox, driven through Marionette. Playwright needs a build of its own."""

import json
import os
import shutil
import socket
import subprocess
import time

import pytest

_NAMES = ("firefox-esr", "firefox")
_PATIENCE_S = 120
# No name is resolved and no proxy is used, so whatever these miss still reaches nothing.
_SETTINGS = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "marionette.port": 0,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class Firefox:
    """Commands are WebDriver's. Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.do("NewSession")

    def do(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def expect(self, expression, value):
        """Waits until the JavaScript expression has this value."""
        deadline = time.monotonic() + _PATIENCE_S / 4
        while (found := self.do("ExecuteScript", script=f"return {expression}")["value"]) != value:
            assert time.monotonic() < deadline, f"{expression} is {found!r}, not {value!r}"
            time.sleep(0.05)

    def expect_text(self, selector, text):
        self.expect(f"document.querySelector({selector!r})?.textContent", text)

    def click(self, selector):
        self.expect(f"document.querySelector({selector!r}) !== null", True)
        (element,) = self.do("FindElement", using="css selector", value=selector)["value"].values()
        self.do("ElementClick", id=element)

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@pytest.fixture
def firefox(tmp_path_factory):
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if program is None:
        pytest.skip(f"no Firefox on PATH (looked for {', '.join(_NAMES)})")
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _SETTINGS.items())
    (profile / "user.js").write_text("".join(lines))
    # Without the second, Firefox ignores the setting that names the server of its settings.
    environment = os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=environment) as process:
        try:
            address = "127.0.0.1", _port_of(process, profile / "MarionetteActivePort")
            with socket.create_connection(address, _PATIENCE_S) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


def _port_of(process, path):
    deadline = time.monotonic() + _PATIENCE_S
    while not (path.exists() and path.read_text()):
        assert process.poll() is None, "Firefox ended"
        assert time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return int(path.read_text())
