"""Usage: archive_server.py [CERTIFICATE_AND_KEY]

Serves the current folder on loopback, prints its port, and logs each request to standard error.
It stands in for a mirror, for the snapshot archive, and for a proxy in front of either.
It ends with its standard input. The first part of a path can choose a behaviour:

  /cut/    breaks off after a sixth of a file, and goes on from where it is asked to
  /again/  sends only a sixth at first, and the whole file when it is asked for the rest
  /moved/  redirects, as the snapshot archive does
  /mine/   wants the user `me` with the password `secret`
  /held/   answers for packages only once the file `release` exists
"""

import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote_plus, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path = urlsplit(self.path).path.lstrip("/")
        behaviour, _, rest = path.partition("/")
        if behaviour == "moved":
            return self.answer(302, {"Location": f"/{rest}"})
        if behaviour == "mine" and self.headers["Authorization"] != "Basic bWU6c2VjcmV0":
            return self.answer(401, {})
        file = Path(unquote_plus(rest if behaviour in ("cut", "again", "mine", "held") else path))
        if not file.is_file():
            return self.answer(404, {})
        while behaviour == "held" and file.suffix == ".deb" and not Path("release").exists():
            Path("holding").touch()
            time.sleep(0.05)

        body = file.read_bytes()
        sixth = len(body) // 6 + 1
        wanted = self.headers["Range"]
        if wanted and behaviour == "cut":
            start = int(wanted.removeprefix("bytes=").removesuffix("-"))
            extent = f"bytes {start}-{len(body) - 1}/{len(body)}"
            self.answer(206, {"Content-Range": extent}, len(body) - start)
            self.wfile.write(body[start : start + sixth])
        else:
            is_cut = behaviour in ("cut", "again") and not wanted
            self.answer(200, {}, len(body))
            self.wfile.write(body[:sixth] if is_cut else body)

    def answer(self, status: int, headers: dict[str, str], length: int = 0) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(length)}.items():
            self.send_header(name, value)
        self.end_headers()


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if len(sys.argv) > 1:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sys.argv[1])
    server.socket = tls.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
