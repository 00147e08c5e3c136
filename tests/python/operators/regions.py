"""Region proposals, feature pyramids, and pooling over regions."""

from operators.rows import (
    PIR,
    H,
    N,
    Varying,
    W,
    api,
    feed,
    generator,
    op,
    paddle,
    raw,
    refused,
    unconvertible,
)
from operators.scenes import boxes, by_image, counted, fluid, rows, scores, total, without_api

COUNTS = Varying([3, 2], [4])
WITH_EMPTY = Varying([0, 4], [0])
INFOS = [[18, 15, 1.5], [12, 16, 0.5]]
PROPOSED = {"pre_nms_topN": 9, "post_nms_topN": 9, "nms_thresh": 0.5, "min_size": 0.0, "eta": 1.0}


def proposal_inputs(anchors=3, height=H, width=W, levels=1024):
    return {
        "Scores": scores(N, anchors, height, width, levels=levels),
        "BboxDeltas": feed(N, 4 * anchors, height, width, span=(-1, 1)),
        "ImShape": rows([info[:2] for info in INFOS], N),
        "Anchors": boxes(height, width, anchors),
        "Variances": feed(height, width, anchors, 4, span=(0.1, 1)),
    }


def proposals(name, inputs, **options):
    options = {"pre_nms_top_n": 50, "post_nms_top_n": 20, "return_rois_num": True} | options
    return api(name, lambda *x: paddle.vision.ops.generate_proposals(*x, **options), *inputs.values())


def first_proposals(name, inputs, **attributes):
    inputs = {slot: operand for slot, operand in inputs.items() if slot != "ImShape"}
    attributes = {
        "pre_nms_topN": 50,
        "post_nms_topN": 20,
        "nms_thresh": 0.5,
        "min_size": 5.0,
        "eta": 1.0,
    } | attributes
    out = ("RpnRois", "RpnRoiProbs", "RpnRoisNum")
    return fluid(name, "generate_proposals", out=out, ImInfo=rows(INFOS, N), **inputs, **attributes)


def of_all_sizes(counts):
    return boxes(total(counts), sides=(0, 12), scale=8)


def without_lod(rois):
    """Paddle 3 cannot fetch a LoD, so the raw rows check that."""
    return rois.transpose([1, 0])


def distribute(name, counts, *levels, count_type="int32", **options):
    def build(rois, rois_num):
        found = paddle.vision.ops.distribute_fpn_proposals(rois, *levels, rois_num=rois_num, **options)
        return [*map(without_lod, found[0]), found[1], *found[2]]

    return api(
        name,
        build,
        of_all_sizes(counts),
        counted(counts, count_type),
        only=None if count_type == "int32" else PIR,
    )


def distribute_by_lod(p, rois):
    out = {"MultiFpnRois": [p.var() for _ in range(3)], "RestoreIndex": p.var()}
    attributes = {"min_level": 2, "max_level": 4, "refer_level": 3, "refer_scale": 32}
    levels, restore = p.op("distribute_fpn_proposals", FpnRois=rois, out=out, **attributes)
    return [*levels, restore]


def collect(name, levels, most, ties=1024):
    def build(*x):
        inputs = {"MultiLevelRois": x[0::3], "MultiLevelScores": x[1::3], "MultiLevelRoIsNum": x[2::3]}
        inputs = {slot: list(values) for slot, values in inputs.items()}
        outputs = {"FpnRois": "float32", "RoisNum": "int32"}
        rois, counts = without_api("collect_fpn_proposals", inputs, outputs, post_nms_topN=most)
        return without_lod(rois), counts

    triples = [(boxes(total(each)), scores(total(each), 1, levels=ties), counted(each)) for each in levels]
    return api(name, build, *(operand for triple in triples for operand in triple))


def psroi_pool(x, rois, counts, side, spatial_scale):
    """Paddle 2's own function forgets to pass the counts."""
    sizes = {"pooled_height": side, "pooled_width": side, "output_channels": x.shape[1] // side**2}
    inputs = {"X": x, "ROIs": rois, "RoisNum": counts}
    return without_api("psroi_pool", inputs, {"Out": x.dtype}, **sizes, spatial_scale=spatial_scale)


def roi_align(*arguments, **options):
    return paddle.vision.ops.roi_align(*arguments, **options)


def roi_pool(*arguments, **options):
    return paddle.vision.ops.roi_pool(*arguments, **options)


def pool(name, function, size, channels=3, counts=COUNTS, dtype="float32", shapes=None, **options):
    """The boxes reach beyond the features on every side."""
    regions = boxes(total(counts), **{"within": (-3, 12), "sides": (1, 14)} | (shapes or {}), dtype=dtype)
    options = {"spatial_scale": 0.5} | options
    return api(
        name,
        lambda *x: function(*x, size, **options),
        feed(counted(counts).shape[0], channels, H, W, dtype=dtype),
        regions,
        counted(counts),
    )


def pool_by_lod(name, op_type, channels=2, **arguments):
    regions = by_image(COUNTS, boxes(total(COUNTS), within=(-1, 4), sides=(1, 5)))
    return op(
        name, op_type, X=feed(N, channels, H, W), ROIs=regions, pooled_height=2, pooled_width=3, **arguments
    )


def fluid_rcnn(p, infos, *levels):
    """A Paddle 1 R-CNN, where only LoDs tell the images apart. A level is (features, scores, deltas)."""
    proposed = []
    for index, stride in enumerate([4.0, 8.0]):
        features, chances, deltas = levels[3 * index : 3 * index + 3]
        cells = {"anchor_sizes": [2 * stride], "aspect_ratios": [1.0], "stride": [stride] * 2}
        anchors, variances = p.op(
            "anchor_generator", ("Anchors", "Variances"), Input=features, variances=[1.0] * 4, **cells
        )
        inputs = {"Scores": chances, "BboxDeltas": deltas, "Anchors": anchors, "Variances": variances}
        proposed.append(
            p.op("generate_proposals", ("RpnRois", "RpnRoiProbs"), ImInfo=infos, **inputs, **PROPOSED)
        )
    rois, chances = map(list, zip(*proposed, strict=True))
    rois = p.op(
        "collect_fpn_proposals", "FpnRois", MultiLevelRois=rois, MultiLevelScores=chances, post_nms_topN=16
    )
    out = {"MultiFpnRois": [p.var(), p.var()], "RestoreIndex": p.var()}
    shared, restore = p.op(
        "distribute_fpn_proposals", out, FpnRois=rois, min_level=2, max_level=3, refer_level=3, refer_scale=9
    )
    pooled = [p.op("roi_align", X=levels[3 * i], ROIs=shared[i], spatial_scale=0.25 / 2**i) for i in (0, 1)]
    heads = p.op(
        "reshape2",
        ("Out", "XShape"),
        X=p.op("gather", X=p.op("concat", X=pooled), Index=restore),
        shape=[-1, 2, 4],
    )[0]
    decoding = {"code_type": "decode_center_size", "variance": [0.1, 0.1, 0.2, 0.2], "axis": 1}
    found = p.op("box_coder", "OutputBox", PriorBox=rois, TargetBox=heads, **decoding)
    clipped = p.op("box_clip", "Output", Input=found, ImInfo=infos)
    limits = {"score_threshold": 0.3, "nms_top_k": -1, "keep_top_k": 5, "background_label": -1}
    return p.op("multiclass_nms", BBoxes=clipped, Scores=p.op("reduce_max", X=heads, dim=[2]), **limits)


def fluid_level(side):
    return feed(N, 8, side, side), scores(N, 1, side, side), feed(N, 4, side, side, span=(-0.5, 0.5))


def drawn_rows(seed):
    random = generator("regions", seed)

    def size(low=1, high=4):
        return int(random.randint(low, high))

    def inputs():
        return proposal_inputs(size(), size(2, 7), size(2, 7), levels=size(4, 100))

    def shared():
        return {"counts": [size() for _ in range(size())], "spatial_scale": random.uniform(0.2, 1)}

    side = size()
    suppression = {"nms_thresh": random.uniform(0.3, 0.8), "min_size": random.uniform(0, 4), "eta": 0.95}
    return [
        proposals(
            f"proposals_drawn_{seed}",
            inputs(),
            pre_nms_top_n=size(9, 40),
            pixel_offset=bool(seed % 2),
            **suppression,
        ),
        first_proposals(f"first_proposals_drawn_{seed}", inputs(), post_nms_topN=size(3, 15), **suppression),
        distribute(
            f"distribute_drawn_{seed}", [size(4, 9), size(4, 9)], size(1, 3), size(3, 7), 3, size(16, 64)
        ),
        collect(
            f"collect_drawn_{seed}", [[size(3, 6), size(3, 6)] for _ in range(size(2, 5))], size(11, 16), 16
        ),
        pool(
            f"align_drawn_{seed}",
            roi_align,
            (size(), size()),
            size(1, 9),
            sampling_ratio=size(-1, 4),
            aligned=bool(seed % 2),
            **shared(),
        ),
        pool(f"max_drawn_{seed}", roi_pool, (size(), size()), size(1, 9), **shared()),
        pool(f"sensitive_drawn_{seed}", psroi_pool, side, size(2) * side * side, **shared()),
    ]


ROWS = [
    proposals("proposals", proposal_inputs()),
    proposals(
        "proposals_pixels", proposal_inputs(), pixel_offset=True, min_size=4.0, nms_thresh=0.7, eta=0.9
    ),
    proposals("proposals_ties", proposal_inputs(levels=4)),
    proposals("proposals_unlimited", proposal_inputs(1, levels=4), pre_nms_top_n=-1, post_nms_top_n=0),
    proposals("proposals_unsuppressed", proposal_inputs(), pre_nms_top_n=25, nms_thresh=0.0),
    proposals("proposals_none_large_enough", proposal_inputs(), min_size=99.0),
    proposals(
        "proposals_growth_is_limited", proposal_inputs(1) | {"Variances": feed(H, W, 1, 4, span=(0, 9))}
    ),
    first_proposals("first_proposals", proposal_inputs()),
    distribute("distribute", Varying([9, 6], [7]), 2, 5, 4, 56),
    distribute("distribute_wide_counts", [9, 6], 2, 5, 4, 56, count_type="int64"),
    distribute("distribute_empty_levels", COUNTS, 1, 6, 2, 224, pixel_offset=True),
    raw(
        "distribute_lod",
        distribute_by_lod,
        by_image(Varying([9, 6], [7]), of_all_sizes(Varying([9, 6], [7]))),
    ),
    collect("collect", [COUNTS, Varying([4, 5], [2])], 8),
    collect("collect_ties", [[9, 8], [7, 12], [5, 3]], 25, ties=3),
    collect("collect_all", [COUNTS, COUNTS], 99),
    op(
        "collect_lod",
        "collect_fpn_proposals",
        out="FpnRois",
        MultiLevelRois=[by_image(counts, boxes(sum(counts))) for counts in ([3, 2], [2, 4])],
        MultiLevelScores=[by_image(counts, scores(sum(counts), 1)) for counts in ([3, 2], [2, 4])],
        post_nms_topN=8,
    ),
    pool("align", roi_align, (2, 3)),
    pool("align_legacy", roi_align, 2, sampling_ratio=2, aligned=False, shapes={"sides": (-2, 6)}),
    pool("align_inverted", roi_align, 2, sampling_ratio=3, shapes={"sides": (-6, 2)}),
    pool("align_many_channels", roi_align, (1, 2), channels=83, counts=[2]),
    pool("align_huge", roi_align, 2, shapes={"within": (-60, -30), "sides": (60, 120)}),
    pool("align_empty_image", roi_align, 2, counts=WITH_EMPTY),
    pool_by_lod("align_lod", "roi_align"),
    pool("max", roi_pool, (2, 3), channels=19),
    pool("max_inverted", roi_pool, 2, shapes={"sides": (-6, 2)}),
    pool_by_lod("max_lod", "roi_pool", out=("Out", "Argmax")),
    pool("sensitive", psroi_pool, 2, channels=12),
    pool("sensitive_float64", psroi_pool, 2, channels=8, dtype="float64", shapes={"sides": (-3, 5)}),
    pool_by_lod("sensitive_lod", "psroi_pool", channels=12, output_channels=2),
    unconvertible(raw("fluid_rcnn", fluid_rcnn, rows(INFOS, N), *fluid_level(4), *fluid_level(2))),
    *(row for seed in range(3) for row in drawn_rows(seed)),
]

POOLED = {"X": feed(2, 3, 4, 4), "ROIs": boxes(3)}

REFUSALS = [
    refused("no_counts", "roi_align", "no LoD", **POOLED),
    refused("too_few", "roi_align", ("3 boxes", "[1,1]"), RoisNum=counted([1, 1]), **POOLED),
    refused("other_batch", "roi_pool", "boxes for 1 images", RoisNum=counted([3]), **POOLED),
    refused("no_bins", "roi_align", "'pooled_width'", RoisNum=counted([1, 2]), pooled_width=0, **POOLED),
    refused(
        "samples", "roi_align", "'sampling_ratio'", RoisNum=counted([1, 2]), sampling_ratio=2**30, **POOLED
    ),
    refused("channels", "psroi_pool", "axis 1 of X", RoisNum=counted([1, 2]), output_channels=2, **POOLED),
    refused(
        "few_anchors",
        "generate_proposals_v2",
        "Anchors has 8 elements",
        out=("RpnRois", "RpnRoiProbs"),
        **proposal_inputs() | {"Anchors": boxes(2)},
        **PROPOSED,
    ),
    refused(
        "levels",
        "distribute_fpn_proposals",
        "from 2 to 5",
        out=("MultiFpnRois", "RestoreIndex"),
        FpnRois=boxes(3),
        RoisNum=counted([3]),
        min_level=2,
        max_level=5,
        refer_level=4,
        refer_scale=224,
    ),
]
