"""Ultralytics' YOLO11 on the picture that it ships: detect.py FOLDER. It prints what startup.py does.

The first run only writes random weights into FOLDER.
"""

import os
import sys
import time
from pathlib import Path

os.environ["YOLO_OFFLINE"] = "1"

import torch
from ultralytics import ASSETS, YOLO

weights = Path(sys.argv[1], "random-yolo11x.pt")
if not weights.exists():
    torch.manual_seed(0)
    YOLO("yolo11x.yaml").save(weights)
    sys.exit()

model = YOLO(weights)
began = time.time()
(found,) = model.predict(ASSETS / "bus.jpg", conf=1e-5, verbose=False)
result = found.boxes.data.double().sum().item()
now = time.time()
print(f"ready={now} first={now - began:.3f} result={len(found.boxes)}:{result}")
