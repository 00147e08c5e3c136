"""Exports tiny detectors with the installed Paddle, and records its results: `export_detectors.py FOLDER`.

They are written as PaddleDetection writes its models, with Python loops over the batch and branches on what
was found, so that their exports have the same loops, tensor arrays and empty tensors. Weights are random.
"""

import math
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops

from detectors import BATCHES, feeds_of, program_file, results_file
from operators.oracle import FORMAT, make_reproducible
from operators.rows import PDMODEL, generator
from operators.scenes import without_api
from run_on_paddle import plain_predictor

WIDTH = 8
CLASSES = 3
STRIDES = (4, 8, 16)
# A blank image gives every class a quarter, and so has no detections.
THRESHOLD = 0.3


def multiclass_nms(boxes, scores, counts, background):
    inputs = {"BBoxes": boxes, "Scores": scores, "RoisNum": counts}
    outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    limits = {"score_threshold": THRESHOLD, "nms_top_k": 100, "keep_top_k": 12}
    rule = {"nms_threshold": 0.45, "normalized": False, "nms_eta": 1.0, "background_label": background}
    found = without_api("multiclass_nms3", inputs, outputs, **limits, **rule)
    return found[0], found[2]


class Pyramid(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2D(3, WIDTH, 3, 2, 1)
        self.stages = nn.LayerList(nn.Conv2D(WIDTH, WIDTH, 3, 2, 1) for _ in STRIDES)
        self.laterals = nn.LayerList(nn.Conv2D(WIDTH, WIDTH, 1) for _ in STRIDES)

    def forward(self, image):
        x = F.relu(self.stem(image))
        levels = []
        for stage, lateral in zip(self.stages, self.laterals):  # noqa: B905 (to_static's zip has no `strict`)
            x = F.relu(stage(x))
            levels.append(lateral(x))
        for level in (1, 0):
            levels[level] = levels[level] + F.interpolate(levels[level + 1], scale_factor=2.0)
        return levels


class Yolo(nn.Layer):
    """YOLOv3, or with `is_pp` PP-YOLO, which predicts its overlaps and has Matrix NMS."""

    def __init__(self, is_pp):
        super().__init__()
        self.is_pp = is_pp
        self.pyramid = Pyramid()
        self.heads = nn.LayerList(nn.Conv2D(WIDTH, 2 * (5 + CLASSES + is_pp), 1) for _ in STRIDES)

    def forward(self, image, im_shape, scale_factor):
        original = (im_shape / scale_factor).astype("int32")
        levels = self.pyramid(image)
        boxes, scores = [], []
        for level, stride in enumerate(STRIDES):
            anchors = [2 * stride, 3 * stride, 4 * stride, 2 * stride]
            options = {"scale_x_y": 1.05, "iou_aware": True, "iou_aware_factor": 0.4} if self.is_pp else {}
            found = ops.yolo_box(
                self.heads[level](levels[level]), original, anchors, CLASSES, 0.1, stride, **options
            )
            boxes.append(found[0])
            scores.append(found[1].transpose([0, 2, 1]))
        boxes, scores = paddle.concat(boxes, 1), paddle.concat(scores, 2)
        if self.is_pp:
            return ops.matrix_nms(boxes, scores, THRESHOLD, THRESHOLD, -1, 12, background_label=-1)[:2]
        return multiclass_nms(boxes, scores, None, -1)


def anchors_of(features, stride):
    sides = [(4 * stride / math.sqrt(ratio), 4 * stride * math.sqrt(ratio)) for ratio in (0.5, 1, 2)]
    cell = paddle.to_tensor([[-w / 2, -h / 2, w / 2, h / 2] for w, h in sides], "float32")
    size = paddle.shape(features)
    y, x = paddle.meshgrid(
        paddle.arange(0, size[2] * stride, stride, dtype="float32"),
        paddle.arange(0, size[3] * stride, stride, dtype="float32"),
    )
    x, y = x.reshape([-1]), y.reshape([-1])
    return (paddle.stack([x, y, x, y], 1).reshape([-1, 1, 4]) + cell.reshape([1, -1, 4])).reshape([-1, 4])


def pool_regions(levels, boxes, counts, size):
    shared, restore, numbers = ops.distribute_fpn_proposals(boxes, 2, 4, 3, 24, rois_num=counts)
    pooled = []
    for level, stride in enumerate(STRIDES):
        pooled.append(ops.roi_align(levels[level], shared[level], numbers[level], size, 1 / stride, 0))
    return paddle.gather(paddle.concat(pooled), restore)


def decode(deltas, boxes):
    sides = (boxes[:, 2:] - boxes[:, :2]).unsqueeze(1)
    deltas = deltas.reshape([-1, CLASSES, 4])
    centres = boxes[:, :2].unsqueeze(1) + sides * (0.5 + deltas[:, :, :2] / 10)
    halves = sides * paddle.exp(paddle.clip(deltas[:, :, 2:] / 5, max=math.log(1000 / 16))) / 2
    return paddle.concat([centres - halves, centres + halves], -1)


class Rcnn(nn.Layer):
    """Faster R-CNN with a feature pyramid, or with `has_masks` Mask R-CNN."""

    def __init__(self, has_masks):
        super().__init__()
        self.has_masks = has_masks
        self.pyramid = Pyramid()
        self.objectness = nn.Conv2D(WIDTH, 3, 1)
        self.shifts = nn.Conv2D(WIDTH, 12, 1)
        self.hidden = nn.Linear(WIDTH * 9, 16)
        self.scores = nn.Linear(16, CLASSES + 1)
        self.deltas = nn.Linear(16, 4 * CLASSES)
        self.mask_head = nn.Sequential(
            nn.Conv2DTranspose(WIDTH, WIDTH, 2, 2), nn.ReLU(), nn.Conv2D(WIDTH, CLASSES, 1)
        )

    def propose(self, levels, im_shape):
        scores = [self.objectness(level) for level in levels]
        shifts = [self.shifts(level) / 8 for level in levels]
        anchors = [anchors_of(levels[level], stride) for level, stride in enumerate(STRIDES)]
        proposals, counts = [], []
        for i in range(paddle.shape(im_shape)[0]):
            boxes, chances = [], []
            for level in range(3):
                inputs = scores[level][i : i + 1], shifts[level][i : i + 1], im_shape[i : i + 1]
                ones = paddle.ones_like(anchors[level])
                found = ops.generate_proposals(
                    *inputs, anchors[level], ones, 60, 20, 0.7, 0.0, return_rois_num=True
                )
                boxes.append(found[0])
                chances.append(found[1])
            all_boxes, all_chances = paddle.concat(boxes), paddle.concat(chances).flatten()
            most = paddle.minimum(paddle.shape(all_chances)[0].cast("int32"), paddle.full([], 24, "int32"))
            best = paddle.gather(all_boxes, paddle.topk(all_chances, most)[1])
            proposals.append(best)
            counts.append(paddle.shape(best)[0:1].cast("int32"))
        return paddle.concat(proposals), paddle.concat(counts)

    def masks(self, levels, found, rows, counts):
        if paddle.shape(found)[0] == 0:
            masks = paddle.full([1, 1, 1], -1.0)
        else:
            logits = self.mask_head(pool_regions(levels, rows[:, 2:], counts, 4))
            own = paddle.arange(paddle.shape(rows)[0], dtype="int32") * CLASSES + rows[:, 0].cast("int32")
            masks = F.sigmoid(paddle.gather(logits.reshape([-1, 8, 8]), own))
        return masks

    def by_image(self, found, counts, scale_factor):
        """The rows, with a stand-in for each image that has none; their counts; and their boxes' factors."""
        start = paddle.zeros([1], "int32")
        # These grow, because Paddle 3 can only join a list of tensors that have one shape.
        rows = paddle.slice(found, [0], [start], [counts[0:1] * 0])
        factors, numbers = rows[:, 2:], []
        for i in range(paddle.shape(counts)[0]):
            if counts[i] == 0:
                own = paddle.to_tensor([[0.0, 0.0, 0.0, 0.0, 1.0, 1.0]])
            else:
                own = paddle.slice(found, [0], [start], [start + counts[i : i + 1]])
            start = start + counts[i : i + 1]
            number = paddle.shape(own)[0:1].cast("int32")
            rows = paddle.concat([rows, own])
            factor = paddle.tile(paddle.flip(scale_factor[i], 0), [2])
            factors = paddle.concat([factors, paddle.expand(factor, [number, 4])])
            numbers.append(number)
        return rows, paddle.concat(numbers), factors

    def forward(self, image, im_shape, scale_factor):
        levels = self.pyramid(image)
        proposals, counts = self.propose(levels, im_shape)
        hidden = F.relu(self.hidden(pool_regions(levels, proposals, counts, 3).flatten(1)))
        boxes = decode(self.deltas(hidden), proposals)
        # The background's score comes last, and is given a box too.
        boxes = paddle.concat([boxes, boxes[:, :1]], 1).clip(min=0)
        found, numbers = multiclass_nms(boxes, F.softmax(self.scores(hidden)), counts, CLASSES)
        rows, numbers, factors = self.by_image(found, numbers, scale_factor)
        original = paddle.concat([rows[:, :2], rows[:, 2:] / factors], 1)
        if self.has_masks:
            return original, numbers, self.masks(levels, found, rows, numbers)
        return original, numbers


MODELS = {
    "yolov3": lambda: Yolo(False),
    "ppyolo": lambda: Yolo(True),
    "faster_rcnn": lambda: Rcnn(False),
    "mask_rcnn": lambda: Rcnn(True),
}


def export(model, program):
    for name, parameter in model.named_parameters():
        if name.endswith("weight"):
            fan_in = parameter.shape[0] if parameter.ndim == 2 else math.prod(parameter.shape[1:])
            values = generator(name).randint(-8, 9, parameter.shape) / 8 * math.sqrt(4 / fan_in)
            parameter.set_value(values.astype("float32"))
    model.eval()
    shapes = {"image": [-1, 3, -1, -1], "im_shape": [-1, 2], "scale_factor": [-1, 2]}
    inputs = [paddle.static.InputSpec(shape, "float32", name) for name, shape in shapes.items()]
    paddle.jit.save(paddle.jit.to_static(model, inputs, full_graph=True), str(program.with_suffix("")))
    program.with_suffix(".pdiparams.info").unlink(missing_ok=True)
    if FORMAT == PDMODEL:
        with paddle.base.framework._dygraph_guard(None):
            make_reproducible(program)


def main(folder):
    for name, make in MODELS.items():
        program = program_file(folder, name, FORMAT)
        with paddle.utils.unique_name.guard():
            export(make(), program)
        predictor = plain_predictor(program)
        for batch in BATCHES:
            for feed, array in feeds_of(batch).items():
                predictor.get_input_handle(feed).copy_from_cpu(array)
            predictor.run()
            outputs = [
                predictor.get_output_handle(each).copy_to_cpu() for each in predictor.get_output_names()
            ]
            np.savez(results_file(program, batch), *outputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
