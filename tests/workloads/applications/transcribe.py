"""OpenAI's Whisper on a chirp, with the times of the words: transcribe.py FOLDER. It prints what startup.py does.

The first run only writes random weights into FOLDER.
"""

import sys
import time
import zlib
from pathlib import Path

import torch
import whisper

SMALL = whisper.ModelDimensions(80, 1500, 768, 12, 12, 51865, 448, 768, 12, 12)

weights = Path(sys.argv[1], "random-small.pt")
if not weights.exists():
    torch.manual_seed(0)
    model = whisper.Whisper(SMALL)
    for embedding in model.decoder.positional_embedding, model.decoder.token_embedding.weight:
        torch.nn.init.normal_(embedding, std=0.02)
    torch.save({"dims": vars(SMALL), "model_state_dict": model.half().state_dict()}, weights)
    sys.exit()

model = whisper.load_model(str(weights))
began = time.time()
audio = torch.sin(torch.linspace(0, 100, 2 * whisper.audio.SAMPLE_RATE) ** 2)
settings = {"language": "en", "temperature": 0, "sample_len": 16, "without_timestamps": True}
heard = model.transcribe(audio, word_timestamps=True, no_speech_threshold=None, **settings)
now = time.time()
# The probabilities are left out: they differ in their fifth digit from one run to the next.
words = [(word["word"], word["start"], word["end"]) for segment in heard["segments"] for word in segment["words"]]
print(f"ready={now} first={now - began:.3f} result={zlib.crc32(repr(words).encode())}")
