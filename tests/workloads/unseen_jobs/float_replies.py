"""An aiohttp embedding server spells out every float of a reply in JSON. The fix sends base64."""

import asyncio
import base64
import json
import socket
import sys

import torch
from aiohttp import web

CLIENT = """
import http.client, json, random, sys, time
connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=60)
total = 0
for _ in range(20):
    body = json.dumps([random.choices(range(8000), k=16) for _ in range(96)]).encode()
    time.sleep(0.05)
    start = time.perf_counter()
    connection.request("POST", "/embed", body)
    reply = connection.getresponse()
    assert reply.read() and reply.status == 200
    total += time.perf_counter() - start
print(f"seconds={total:.6f}")
"""
SLOW = sys.argv[1] == "slow"
torch.set_num_threads(2)
table = torch.randn(8000, 1024, device="cuda")
projection = torch.randn(1024, 1536, device="cuda")


def encode(tokens):
    pooled = table[torch.tensor(tokens, device="cuda")].mean(1)
    return torch.nn.functional.normalize(pooled @ projection).cpu().numpy()


async def embed(request):
    vectors = encode(await request.json())
    if SLOW:
        body = json.dumps({"vectors": vectors.tolist()})  # BLAME
    else:
        body = json.dumps({"vectors": base64.b64encode(vectors.tobytes()).decode()})
    return web.Response(text=body, content_type="application/json")


async def main():
    encode([[0] * 16] * 96)
    app = web.Application()
    app.router.add_post("/embed", embed)
    runner = web.AppRunner(app)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    client = await asyncio.create_subprocess_exec(sys.executable, "-c", CLIENT, str(listener.getsockname()[1]))
    status = await client.wait()
    await runner.cleanup()
    return status


sys.exit(asyncio.run(main()))
