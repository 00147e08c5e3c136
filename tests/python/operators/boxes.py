"""Anchors, and the operators that encode, decode, clip and match boxes."""

from operators.rows import EMPTY, POSITIVE, H, N, Varying, W, api, feed, generator, op, paddle, refused
from operators.scenes import boxes, by_image, counted, fluid, rows, scores, total, without_api

M = Varying(5, 3)
COUNTS = Varying([2, 0, 3], [4])
VARIANCES = [0.1, 0.1, 0.2, 0.2]
MAP = feed(N, 1, Varying(2, 3), Varying(3, 1))
IMAGE = feed(N, 1, Varying(20, 33), Varying(31, 14))
INFOS = [[16, 21, 1.5], [9, 9, 1], [7, 5, 0.5]]


def prior_box(name, features=MAP, image=IMAGE, **options):
    return api(name, lambda x, y: paddle.vision.ops.prior_box(x, y, **options), features, image)


def density(name, **attributes):
    arguments = {"Input": MAP, "Image": IMAGE, "variances": VARIANCES, "fixed_ratios": [1.0]} | attributes
    return fluid(name, "density_prior_box", out=("Boxes", "Variances"), **arguments)


def anchors(name, sizes, ratios, stride, offset=0.5):
    def build(x):
        attributes = {
            "anchor_sizes": sizes,
            "aspect_ratios": ratios,
            "variances": VARIANCES,
            "stride": stride,
        }
        outputs = {"Anchors": x.dtype, "Variances": x.dtype}
        return without_api("anchor_generator", {"Input": x}, outputs, **attributes, offset=offset)

    return api(name, build, MAP)


def coder(name, priors, variances, targets, code_type, **options):
    def build(priors, targets, given=variances):
        return paddle.vision.ops.box_coder(priors, given, targets, f"{code_type}_center_size", **options)

    return api(name, build, priors, targets, *([] if isinstance(variances, list) else [variances]))


def deltas(*shape, dtype="float32"):
    return feed(*shape, span=(-1, 1), dtype=dtype)


def yolo(name, classes=2, priors=(5, 7, 12, 9), threshold=0.4, stride=8, dtype="float32", **options):
    channels = len(priors) // 2 * (5 + classes + options.get("iou_aware", False))
    return api(
        name,
        lambda x, sizes: paddle.vision.ops.yolo_box(
            x, sizes, list(priors), classes, threshold, stride, **options
        ),
        feed(N, channels, Varying(2, 3), Varying(3, 1), dtype=dtype),
        rows([[40, 25], [17, 30]], N, "int32"),
    )


def match(name, similarities, match_type, threshold=0.5):
    outputs = {"ColToRowMatchIndices": "int32", "ColToRowMatchDist": "float32"}
    attributes = {"match_type": match_type, "dist_threshold": threshold}
    return api(
        name, lambda x: without_api("bipartite_match", {"DistMat": x}, outputs, **attributes), similarities
    )


def assign(name, count, classes, **attributes):
    return fluid(
        name,
        "box_decoder_and_assign",
        out=("DecodeBox", "OutputAssignBox"),
        PriorBox=boxes(count),
        PriorBoxVar=feed(4, span=(0.1, 1)),
        TargetBox=feed(count, 4 * classes),
        BoxScore=scores(count, classes, levels=4),
        **attributes,
    )


def clip(name, counts, *row_shape):
    operand = by_image(counts, boxes(total(counts), *row_shape, within=(-4, 12)))
    return fluid(name, "box_clip", out="Output", Input=operand, ImInfo=rows(INFOS, counted(counts).shape[0]))


def drawn_rows(seed):
    random = generator("boxes", seed)

    def flag():
        return bool(random.randint(2))

    def size(low=1, high=5):
        return int(random.randint(low, high))

    def reals(low, high, count):
        return [float(value) for value in random.uniform(low, high, count)]

    smallest, count, axis = reals(2, 12, size(1, 3)), size(), size(0, 2)
    return [
        prior_box(
            f"prior_box_drawn_{seed}",
            feed(1, 1, size(), size()),
            min_sizes=smallest,
            max_sizes=[1.7 * each for each in smallest] if flag() else None,
            aspect_ratios=reals(0.3, 3, size(1, 3)),
            flip=flag(),
            clip=flag(),
            offset=random.uniform(),
            min_max_aspect_ratios_order=flag(),
        ),
        density(
            f"density_drawn_{seed}",
            fixed_sizes=smallest,
            densities=[size(1, 4) for _ in smallest],
            fixed_ratios=reals(0.3, 3, 1),
            clip=flag(),
            offset=random.uniform(),
        ),
        anchors(
            f"anchors_drawn_{seed}", smallest, reals(0.3, 3, size(1, 3)), reals(4, 16, 2), random.uniform()
        ),
        coder(
            f"encode_drawn_{seed}",
            boxes(count),
            reals(0.1, 1, 4),
            boxes(size()),
            "encode",
            box_normalized=flag(),
        ),
        coder(
            f"decode_drawn_{seed}",
            boxes(count),
            feed(count, 4, span=(0.1, 1)),
            deltas(*([count, size()] if axis else [size(), count]), 4),
            "decode",
            box_normalized=flag(),
            axis=axis,
        ),
        yolo(
            f"yolo_drawn_{seed}",
            size(),
            [size(2, 20) for _ in range(2 * size(1, 4))],
            random.uniform(0, 0.6),
            size(4, 17),
            clip_bbox=flag(),
            scale_x_y=random.uniform(1, 1.3),
            iou_aware=flag(),
            iou_aware_factor=random.uniform(),
        ),
        assign(f"assign_drawn_{seed}", size(), size(2), box_clip=random.uniform(0.2, 1)),
        clip(f"clip_drawn_{seed}", [size() for _ in range(size(1, 4))], size()),
        fluid(
            f"iou_drawn_{seed}", "iou_similarity", X=boxes(size()), Y=boxes(size(5, 9)), box_normalized=flag()
        ),
        fluid(
            f"polygon_drawn_{seed}",
            "polygon_box_transform",
            out="Output",
            Input=feed(size(), 8, size(), size()),
        ),
        match(
            f"bipartite_drawn_{seed}",
            scores(size(2, 7), size(2, 7), levels=8),
            "per_prediction",
            random.uniform(),
        ),
    ]


LEGACY_DECODE = {"out": "OutputBox", "code_type": "decode_center_size"}

ROWS = [
    prior_box("prior_box", min_sizes=[4, 9]),
    prior_box(
        "prior_box_ssd",
        min_sizes=[4, 9],
        max_sizes=[9, 15],
        aspect_ratios=[2, 1, 0.5, 3],
        flip=True,
        clip=True,
    ),
    prior_box(
        "prior_box_caffe_order",
        min_sizes=[4],
        max_sizes=[9],
        aspect_ratios=[2],
        min_max_aspect_ratios_order=True,
    ),
    prior_box("prior_box_steps", min_sizes=[6], steps=[8, 4], offset=0.25),
    prior_box("prior_box_one_step", min_sizes=[6], steps=[8, 0]),
    op(
        "prior_box_defaults",
        "prior_box",
        out=("Boxes", "Variances"),
        Input=feed(1, 1, 2, 2, dtype="float64"),
        Image=feed(1, 1, 9, 9, dtype="float64"),
        min_sizes=[4.0],
        aspect_ratios=[4.0],
        variances=VARIANCES,
    ),
    density("density", fixed_sizes=[4.0, 16.0], densities=[3, 1], fixed_ratios=[1.0, 2.0], clip=False),
    density("density_flat", fixed_sizes=[6.0], densities=[2], step_w=8.0, step_h=5.0, flatten_to_2d=True),
    anchors("anchors", [8.0, 16.0], [0.5, 1.0, 2.0], [16.0, 8.0]),
    coder("encode", boxes(M), feed(M, 4, span=POSITIVE), boxes(N), "encode"),
    coder("encode_pixels", boxes(M), VARIANCES, boxes(N), "encode", box_normalized=False),
    coder("decode", boxes(M), feed(M, 4, span=(0.1, 1)), deltas(N, M, 4), "decode"),
    coder("decode_rcnn", boxes(M), VARIANCES, deltas(M, 3, 4), "decode", box_normalized=False, axis=1),
    coder("decode_nothing", boxes(EMPTY), VARIANCES, deltas(EMPTY, 3, 4), "decode", axis=1),
    op(
        "decode_float64",
        "box_coder",
        PriorBox=boxes(M, dtype="float64"),
        TargetBox=deltas(N, M, 4, dtype="float64"),
        **LEGACY_DECODE,
    ),
    op(
        "decode_lod",
        "box_coder",
        PriorBox=by_image(COUNTS, boxes(total(COUNTS))),
        TargetBox=deltas(total(COUNTS), 2, 4),
        axis=1,
        **LEGACY_DECODE,
    ),
    op(
        "encode_lod",
        "box_coder",
        out="OutputBox",
        PriorBox=boxes(3),
        TargetBox=by_image(COUNTS, boxes(total(COUNTS))),
    ),
    yolo("yolo"),
    yolo("yolo_unclipped", clip_bbox=False, scale_x_y=1.05),
    yolo("yolo_iou_aware", iou_aware=True, iou_aware_factor=0.4),
    yolo("yolo_float64", dtype="float64", iou_aware=True),
    op(
        "yolo_defaults",
        "yolo_box",
        out=("Boxes", "Scores"),
        X=feed(1, 6, 2, 2, span=(-6, 1)),
        ImgSize=rows([[30, 20]], 1, "int32"),
        anchors=[20, 30],
        class_num=1,
    ),
    assign("assign", M, 3),
    assign("assign_background_only", M, 1),
    clip("clip", Varying([2, 1, 3], [4])),
    fluid("iou", "iou_similarity", X=by_image(COUNTS, boxes(total(COUNTS))), Y=boxes(H)),
    fluid(
        "iou_degenerate",
        "iou_similarity",
        X=boxes(6, sides=(-1, 2)),
        Y=boxes(7, within=(0, 4)),
        box_normalized=False,
    ),
    fluid("polygon", "polygon_box_transform", out="Output", Input=feed(N, 4, H, W)),
    match("bipartite", scores(M, W, levels=4), "bipartite"),
    match("bipartite_leftovers", scores(M, W, levels=8), "per_prediction"),
    op(
        "bipartite_lod",
        "bipartite_match",
        out=("ColToRowMatchIndices", "ColToRowMatchDist"),
        DistMat=by_image(COUNTS, scores(total(COUNTS), 4, levels=8)),
    ),
    *(row for seed in range(3) for row in drawn_rows(seed)),
]

PRIORS = {"out": ("Boxes", "Variances"), "Input": MAP, "Image": IMAGE, "variances": VARIANCES}
YOLO = {"out": ("Boxes", "Scores"), "X": feed(2, 7, 2, 2), "class_num": 2}
SIZES = feed(2, 2, dtype="int32")

REFUSALS = [
    refused(
        "unpaired_sizes", "prior_box", "1 'max_sizes' for 2", min_sizes=[1.0, 2.0], max_sizes=[3.0], **PRIORS
    ),
    refused("negative_size", "prior_box", "'min_sizes' must be positive", min_sizes=[-1.0], **PRIORS),
    refused(
        "dense",
        "density_prior_box",
        "anchors",
        fixed_sizes=[1.0],
        fixed_ratios=[1.0],
        densities=[2**30],
        **PRIORS,
    ),
    refused(
        "too_few_priors",
        "box_coder",
        "axis 1 of TargetBox",
        PriorBox=boxes(2),
        TargetBox=deltas(1, 3, 4),
        **LEGACY_DECODE,
    ),
    refused(
        "two_variances",
        "box_coder",
        "both",
        PriorBox=boxes(2),
        PriorBoxVar=feed(2, 4),
        TargetBox=deltas(1, 2, 4),
        variance=VARIANCES,
        **LEGACY_DECODE,
    ),
    refused("yolo_channels", "yolo_box", ("7", "14"), ImgSize=SIZES, anchors=[1, 2, 3, 4], **YOLO),
    refused(
        "yolo_images",
        "yolo_box",
        "axis 0 of ImgSize",
        ImgSize=feed(1, 2, dtype="int32"),
        anchors=[1, 2],
        **YOLO,
    ),
    refused("yolo_odd_anchors", "yolo_box", "'anchors'", ImgSize=SIZES, anchors=[1, 2, 3], **YOLO),
    refused("clip_without_lod", "box_clip", "no LoD", out="Output", Input=boxes(2), ImInfo=rows(INFOS, 1)),
    refused("odd_channels", "polygon_box_transform", "3 channels", out="Output", Input=feed(1, 3, 2, 2)),
]
