"""Healthy: HTTP threads queue their searches for one warmed-up GPU thread, which mostly waits for them."""

import json
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch

CLIENT = """
import http.client, sys, time
total = 0
for shelf in range(20):
    time.sleep(0.03 + 0.04 * (shelf % 4))
    start = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=60)
    connection.request("GET", f"/{shelf}")
    reply = connection.getresponse()
    assert reply.read() and reply.status == 200
    connection.close()
    total += time.perf_counter() - start
print(f"seconds={total:.6f}")
"""
torch.set_num_threads(2)
catalogue = torch.randn(400_000, 1024, device="cuda")
shelves = torch.randn(20, 512, 1024, device="cuda")
pending = queue.Queue()


def search(shelf):
    return (shelves[shelf] @ catalogue.T).amax(0).topk(10).indices.tolist()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = Future()
        pending.put((int(self.path[1:]), answer))
        body = json.dumps(answer.result()).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def stop_after(client):
    client.wait()
    pending.put(None)


search(0)
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
client = subprocess.Popen([sys.executable, "-c", CLIENT, str(server.server_port)])
threading.Thread(target=stop_after, args=(client,), daemon=True).start()
for shelf, answer in iter(pending.get, None):
    answer.set_result(search(shelf))
server.shutdown()
sys.exit(client.returncode)
