"""What the scripts in this folder share. Each runs one client of Paddle, on whatever `import paddle` gives.

usage: run_CLIENT.py ARGUMENTS RESULT_FILE, both in JSON
"""

import json
import sys
from pathlib import Path


def forbid_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise SystemExit(f"the client tried to reach a host: {event}{arguments}")


def drive(client):
    """`client` imports its package itself, so that nothing is downloaded on import either."""
    _, arguments, result_file = sys.argv
    sys.addaudithook(forbid_network)
    result = client(**json.loads(arguments))
    Path(result_file).write_text(json.dumps(result, default=lambda array: array.tolist()))


def upright_and_inverted(image):
    """The second can be read only if the angle classifier works."""
    import cv2

    pixels = cv2.imread(image)
    return [pixels, cv2.rotate(pixels, cv2.ROTATE_180)]
