"""PaddleDetection's deploy/python/infer.py."""

import runpy
import sys
from pathlib import Path

from driver import drive


def detect(script, model, images, detector):
    # The command line prints no boxes, so the script's detector is then asked for them.
    sys.path.insert(0, str(Path(script).parent))
    sys.argv = [script, "--model_dir", model, "--image_file", images[0], "--save_images", "False"]
    names = runpy.run_path(script, run_name="__main__")
    return names[detector](model).predict_image(images, visual=False)


if __name__ == "__main__":
    drive(detect)
