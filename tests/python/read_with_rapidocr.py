"""Prints, as JSON, the lines of text that RapidOCR reads in an image, on whatever `import paddle` gives.

usage: read_with_rapidocr.py IMAGE
"""

import json
import sys

from rapidocr_paddle import RapidOCR

if __name__ == "__main__":
    lines, _ = RapidOCR()(sys.argv[1])
    print(json.dumps([text for _, text, _ in lines]))
