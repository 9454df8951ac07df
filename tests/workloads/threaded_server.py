"""A server that starts a thread for each request and idles between them; the fix hands the GPU's work to one thread.

It prints the sum of the latencies that its client saw.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from torch import nn

REQUESTS = 16
CLIENT = f"""
import http.client, sys, time
seconds = 0
for _ in range({REQUESTS}):
    time.sleep(0.15)
    began = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    connection.request("GET", "/")
    connection.getresponse().read()
    seconds += time.perf_counter() - began
print(f"seconds={{seconds:.6f}}")
"""
torch.backends.cudnn.benchmark = True
net = nn.Sequential(nn.Conv2d(3, 32, 3), nn.Conv2d(32, 64, 3), nn.Conv2d(64, 8, 1)).cuda().requires_grad_(False)
image, worker = torch.ones(1, 3, 224, 224, device="cuda"), ThreadPoolExecutor(1)


def predict():
    return net(image).argmax().item()  # BLAME


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = worker.submit(predict).result() if sys.argv[1] == "fixed" else predict()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(str(answer).encode())


worker.submit(predict).result()
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
client = subprocess.Popen([sys.executable, "-c", CLIENT, str(server.server_port)])
for _ in range(REQUESTS):
    server.handle_request()
sys.exit(client.wait())
