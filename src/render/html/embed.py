"""Turns files into C arrays: embed.py OUTPUT FILE... The array for page.js is cs_page_js."""

import sys
from pathlib import Path

arrays = []
for source in map(Path, sys.argv[2:]):
    numbers = ",".join(f"'\\x{byte:02x}'" for byte in source.read_bytes())
    arrays.append(f"const char cs_{source.name.replace('.', '_')}[] = {{{numbers},0}};\n")
Path(sys.argv[1]).write_text("".join(arrays))
