"""Paddle 2's post-training quantisation, to quantize_linear: `quantise_on_paddle.py SOURCE TARGET`.

Both are folders. SOURCE has the model, and sample.npy to calibrate with.
"""

import sys

import numpy as np
import paddle
from paddle.static.quantization import PostTrainingQuantization

FILES = {"model_filename": "inference.pdmodel", "params_filename": "inference.pdiparams"}

if __name__ == "__main__":
    source, target = sys.argv[1:]
    paddle.enable_static()
    images = [[image] for image in np.load(f"{source}/sample.npy")]
    feed = paddle.static.data("image", [-1, *images[0][0].shape])
    batches = paddle.io.DataLoader(images, [feed], paddle.CPUPlace(), return_list=False)
    executor = paddle.static.Executor(paddle.CPUPlace())
    quantiser = PostTrainingQuantization(
        executor, source, data_loader=batches, algo="abs_max", onnx_format=True, **FILES
    )
    quantiser.quantize()
    quantiser.save_quantized_model(target, **FILES)
