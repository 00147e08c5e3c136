"""PaddleOCR 3, which runs PaddleX's OCR pipeline."""

from driver import drive, upright_and_inverted


def read(image, det, cls, rec):
    from paddleocr import PaddleOCR

    engine = PaddleOCR(
        text_detection_model_name="PP-OCRv4_mobile_det",
        text_detection_model_dir=det,
        textline_orientation_model_name="PP-LCNet_x0_25_textline_ori",
        textline_orientation_model_dir=cls,
        text_recognition_model_name="PP-OCRv4_mobile_rec",
        text_recognition_model_dir=rec,
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
    )
    pages = engine.predict(upright_and_inverted(image))
    return [{"texts": p["rec_texts"], "boxes": p["rec_polys"], "scores": p["rec_scores"]} for p in pages]


if __name__ == "__main__":
    drive(read)
