"""PaddleOCR 2's detector, angle classifier and recogniser."""

from driver import drive, upright_and_inverted


def read(image, det, cls, rec):
    from paddleocr import PaddleOCR

    engine = PaddleOCR(det_model_dir=det, cls_model_dir=cls, rec_model_dir=rec, use_angle_cls=True)
    pages = []
    for pixels in upright_and_inverted(image):
        boxes, readings = zip(*engine.ocr(pixels)[0], strict=True)
        texts, scores = zip(*readings, strict=True)
        pages.append({"texts": texts, "boxes": boxes, "scores": scores})
    return pages


if __name__ == "__main__":
    drive(read)
