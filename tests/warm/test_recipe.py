"""The guide's recipe for containers, as it is written, with a server that compiles at its first request."""

import re
import socket

from harness import COLDSPOT, ROOT
from warming import COMPILER, PYTHON

SERVER = f"""
import http.server, signal, subprocess, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        found = subprocess.check_output([*{list(map(str, COMPILER))}, "vllm"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(found)
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


def test_it_starts_the_server_until_the_plan_is_whole_and_then_seals_it(here, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    plan = tmp_path / "plan"
    recipe = re.search(r"`make-plan`:\s+```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL)[1]
    for word, ours in (" /plan", f" {plan}"), (":8000", f":{port}"), ("coldspot ", f"{COLDSPOT} "):
        recipe = recipe.replace(word, ours)
    (tmp_path / "make-plan").write_text(recipe)
    (tmp_path / "request.json").write_text("{}")
    (tmp_path / "server.py").write_text(SERVER)
    made = here.alone("sh", "make-plan", PYTHON, "-I", "server.py", port, cwd=tmp_path, env={"no_proxy": "*"}).stdout
    assert re.fullmatch("compiledcoldspot: .* still growing.*\ncached", made)
    assert "still growing" not in (tmp_path / "start.log").read_text()
    assert not plan.stat().st_mode & 0o222
    assert "compiled" not in here.fresh(plan, *COMPILER, "vllm").stdout
