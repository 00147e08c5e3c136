"""Non-maximum suppression. Results must come in Paddle's order, so many rows are full of ties."""

from operators.rows import N, Varying, api, fed, feed, generator, paddle, refused
from operators.scenes import boxes, by_image, counted, fluid, polygons, rows, scores, total, without_api

M = Varying(40, 23)
COUNTS = Varying([9, 0, 14], [20])
R = total(COUNTS)
# In the order of PIR's arguments.
GREEDY = {
    "score_threshold": 0.25,
    "nms_top_k": -1,
    "keep_top_k": -1,
    "nms_threshold": 0.25,
    "normalized": True,
    "nms_eta": 1.0,
    "background_label": -1,
}
REQUIRED = {"score_threshold": 0.25, "nms_top_k": 20, "keep_top_k": 12}


def nms3(name, *operands, **attributes):
    def build(boxes, scores, counts=None):
        inputs = {"BBoxes": boxes, "Scores": scores, "RoisNum": counts}
        outputs = {"Out": boxes.dtype, "Index": "int32", "NmsRoisNum": "int32"}
        return without_api("multiclass_nms3", inputs, outputs, **GREEDY | attributes)

    return api(name, build, *operands)


def legacy(name, op_type, boxes, scores, **attributes):
    out = ("Out", "Index") if op_type == "multiclass_nms2" else "Out"
    return fluid(name, op_type, out=out, BBoxes=boxes, Scores=scores, **REQUIRED | attributes)


def matrix(name, boxes, scores, **options):
    options = REQUIRED | {"post_threshold": 0.3, "return_index": True} | options
    return api(name, lambda *operands: paddle.vision.ops.matrix_nms(*operands, **options), boxes, scores)


def nms(name, boxes, threshold):
    return api(name, lambda x: paddle.vision.ops.nms(x, threshold), boxes)


def retinanet(name, anchors, classes, levels=1024, **attributes):
    return fluid(
        name,
        "retinanet_detection_output",
        BBoxes=[feed(N, count, 4, span=(-0.5, 0.5)) for count in anchors],
        Scores=[scores(N, count, classes, levels=levels) for count in anchors],
        Anchors=[boxes(count) for count in anchors],
        ImInfo=rows([[20, 17, 1.25], [9, 12, 0.75]], N),
        **REQUIRED | {"nms_threshold": 0.3, "nms_eta": 1.0} | attributes,
    )


def drawn_rows(seed):
    random = generator("suppression", seed)

    def size(low, high):
        return int(random.randint(low, high))

    def limits():
        return {
            "score_threshold": random.uniform(0, 0.6),
            "nms_top_k": size(3, 30),
            "keep_top_k": size(3, 20),
        }

    def greedy():
        return limits() | {
            "nms_threshold": random.uniform(0.1, 0.8),
            "nms_eta": float(random.choice([1, 0.9])),
            "normalized": bool(size(0, 2)),
        }

    def batch(classes):
        images, count = size(1, 4), size(10, 70)
        return boxes(images, count), scores(images, classes, count, levels=size(4, 60))

    counts, classes = [size(0, 15) for _ in range(3)], size(2, 5)
    regions = boxes(sum(counts), classes), scores(sum(counts), classes, levels=16), counted(counts)
    return [
        nms3(f"nms3_drawn_{seed}", *batch(size(1, 5)), **greedy()),
        nms3(f"nms3_regions_drawn_{seed}", *regions, **greedy(), background_label=size(-1, classes)),
        legacy(f"nms1_drawn_{seed}", "multiclass_nms", *batch(size(2, 5)), **greedy()),
        legacy(f"nms2_drawn_{seed}", "multiclass_nms2", *batch(size(2, 5)), **greedy()),
        legacy(f"locality_drawn_{seed}", "locality_aware_nms", *batch(1), **greedy()),
        matrix(
            f"matrix_nms_drawn_{seed}",
            *batch(size(2, 5)),
            **limits(),
            use_gaussian=bool(seed % 2),
            gaussian_sigma=random.uniform(0.5, 3),
            normalized=bool(size(0, 2)),
        ),
        nms(f"nms_drawn_{seed}", boxes(size(10, 70)), random.uniform(0.1, 0.6)),
        retinanet(
            f"retinanet_drawn_{seed}", [size(4, 20) for _ in range(size(1, 4))], size(1, 4), 16, **limits()
        ),
    ]


SCENE = boxes(N, M), scores(N, 3, M)
TIES = boxes(N, M), scores(N, 3, M, levels=4)
REGIONS = boxes(R, 3), scores(R, 3, levels=8)
# Points, lines and inverted boxes, many of which coincide.
DEGENERATE = {"within": (0, 1), "sides": (-0.25, 0.5)}

ROWS = [
    nms3("nms3", *SCENE),
    nms3("nms3_limits", *SCENE, nms_top_k=10, keep_top_k=7, background_label=1),
    nms3("nms3_ties", *TIES, nms_top_k=15, keep_top_k=9),
    nms3("nms3_pixels", *SCENE, normalized=False, nms_threshold=0.5),
    nms3("nms3_adaptive", boxes(N, M, within=(0, 3)), SCENE[1], nms_threshold=0.8, nms_eta=0.9),
    nms3("nms3_degenerate", boxes(N, M, **DEGENERATE), SCENE[1]),
    nms3("nms3_touching", *SCENE, nms_threshold=0.0),
    nms3("nms3_negative_threshold", *SCENE, nms_threshold=-1.0),
    nms3("nms3_nothing", *SCENE, score_threshold=2.0),
    nms3("nms3_keeps_none", *SCENE, keep_top_k=0),
    nms3("nms3_one_empty_image", boxes(3, 1), fed([[[0.5]], [[0.25]], [[0.75]]])),
    nms3("nms3_float64", boxes(N, M, dtype="float64"), scores(N, 2, M, dtype="float64"), keep_top_k=9),
    nms3("nms3_regions", *REGIONS, counted(COUNTS), normalized=False, background_label=2),
    nms3("nms3_regions_limits", *REGIONS, counted(COUNTS), nms_top_k=6, keep_top_k=8),
    legacy("nms1", "multiclass_nms", *SCENE),
    legacy("nms1_marks_nothing", "multiclass_nms", *SCENE, score_threshold=2.0),
    legacy("nms1_regions", "multiclass_nms", *(by_image(COUNTS, operand) for operand in REGIONS)),
    legacy("nms1_quadrangles", "multiclass_nms", polygons(N, M, corners=4), SCENE[1], keep_top_k=-1),
    legacy("nms1_octagons", "multiclass_nms", polygons(N, M, corners=8), SCENE[1], nms_threshold=0.45),
    legacy("nms2", "multiclass_nms2", *TIES),
    legacy("nms2_nothing", "multiclass_nms2", *SCENE, score_threshold=2.0),
    legacy("locality", "locality_aware_nms", boxes(N, M, within=(0, 5)), scores(N, 1, M), normalized=False),
    legacy(
        "locality_quadrangles",
        "locality_aware_nms",
        polygons(N, 6, corners=4),
        scores(N, 1, 6),
        nms_threshold=0.5,
    ),
    legacy(
        "locality_marks_nothing", "locality_aware_nms", boxes(N, M), scores(N, 1, M), score_threshold=99.0
    ),
    matrix("matrix_nms", *SCENE),
    matrix("matrix_nms_gaussian", *SCENE, use_gaussian=True, normalized=False, background_label=-1),
    matrix("matrix_nms_ties", *TIES, nms_top_k=-1, keep_top_k=-1),
    matrix("matrix_nms_degenerate", boxes(N, M, **DEGENERATE), SCENE[1]),
    matrix("matrix_nms_nothing", *SCENE, post_threshold=2.0),
    nms("nms", boxes(M), 0.25),
    nms("nms_degenerate", boxes(M, **DEGENERATE), 0.25),
    retinanet("retinanet", [M, 6], 3, score_threshold=0.7),
    retinanet("retinanet_ties", [M, 9, 4], 2, levels=4, nms_top_k=8, nms_threshold=0.7, nms_eta=0.8),
    *(row for seed in range(3) for row in drawn_rows(seed)),
]

OF_FIVE = {"BBoxes": boxes(5, 2), "Scores": scores(5, 2), **REQUIRED}

REFUSALS = [
    refused(
        "more_scores",
        "multiclass_nms",
        "axis 2 of Scores",
        BBoxes=boxes(1, 4),
        Scores=scores(1, 2, 5),
        **REQUIRED,
    ),
    refused("triangles", "multiclass_nms", "has 6", BBoxes=feed(1, 4, 6), Scores=scores(1, 2, 4), **REQUIRED),
    refused("no_counts", "multiclass_nms3", "no LoD", **OF_FIVE),
    refused("too_many", "multiclass_nms3", ("5 boxes", "[4,2]"), RoisNum=counted([4, 2]), **OF_FIVE),
    refused("negative_count", "multiclass_nms3", "[6,-1]", RoisNum=counted([6, -1]), **OF_FIVE),
    refused(
        "classes",
        "locality_aware_nms",
        "axis 1 of Scores",
        BBoxes=boxes(1, 4),
        Scores=scores(1, 2, 4),
        **REQUIRED,
    ),
    refused("integers", "nms", "floating-point", out="KeepBoxesIdxs", Boxes=feed(3, 4, dtype="int32")),
]
