"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import subprocess
from contextlib import contextmanager

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--remote-debugging-pipe", "--window-size=1200,900"),
]


@contextmanager
def browser(program, profile):
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()


class Page:
    def __init__(self, process):
        self.process, self.unread, self.session, self.events = process, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"]
        self.call("Browser.grantPermissions", permissions=permissions)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "the browser is silent"
            piece = self.process.stdout.read(1 << 16)
            assert piece, "the browser has ended"
            self.unread += piece
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def wait_for(self, method, since=0, **params):
        def is_wanted(event):
            return event.get("method") == method and params.items() <= event["params"].items()

        while not (found := list(filter(is_wanted, self.events[since:]))):
            self.receive()
        return found[0]["params"]

    def open(self, path, width=1200, height=900):
        self.events.clear()
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    def mouse(self, kind, x, y, **more):
        """`kind` is Moved, Pressed or Released, at a point of the window."""
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def click_at(self, x, y, **more):
        for kind in ("Pressed", "Released"):
            self.mouse(kind, x, y, **{"button": "left", "clickCount": 1} | more)

    def middle_of(self, selector):
        return self.value(f"""{{
            const found = document.querySelector({selector!r});
            found.scrollIntoView({{ block: "nearest" }});
            const {{ x, y, width, height }} = found.getBoundingClientRect();
            [x + width / 2, y + height / 2];
        }}""")

    def click(self, selector):
        self.click_at(*self.middle_of(selector))

    def press(self, *keys):
        for key in keys:
            code = {"windowsVirtualKeyCode": 9} if key == "Tab" else {}
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, **code)

    def type_in(self, selector, text):
        self.value(
            f"{{ const box = document.querySelector({selector!r}); box.focus(); box.select(); }}"
        )
        self.call("Input.insertText", text=text)

    def download(self, selector, folder):
        """The file that a click there saves."""
        settings = {"behavior": "allow", "downloadPath": str(folder), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **settings)
        since = len(self.events)
        self.click(selector)
        self.wait_for("Browser.downloadProgress", since, state="completed")
        return folder / self.wait_for("Browser.downloadWillBegin", since)["suggestedFilename"]

    def value(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def errors(self):
        complaints = ("Runtime.exceptionThrown", "Log.entryAdded")
        return [event for event in self.events if event.get("method") in complaints]
