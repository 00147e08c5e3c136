"""RapidOCR 3 with its Paddle engine."""

from driver import drive, upright_and_inverted


def read(image, det, cls, rec, dictionary):
    from rapidocr import EngineType, ModelType, OCRVersion, RapidOCR

    options = {"Global.model_root_dir": ".", "Rec.rec_keys_path": dictionary}
    for stage, folder in {"Det": det, "Cls": cls, "Rec": rec}.items():
        options |= {
            f"{stage}.engine_type": EngineType.PADDLE,
            f"{stage}.ocr_version": OCRVersion.PPOCRV4,
            f"{stage}.model_type": ModelType.MOBILE,
            f"{stage}.model_dir": folder,
        }
    pages = map(RapidOCR(params=options), upright_and_inverted(image))
    return [{"texts": page.txts, "boxes": page.boxes, "scores": page.scores} for page in pages]


if __name__ == "__main__":
    drive(read)
