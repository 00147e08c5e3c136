"""PaddleOCR 2's table recognition."""

from driver import drive


def read(image, det, rec, table, tags):
    from paddleocr import PPStructure

    # It downloads the model of a stage that is off too, unless the folder holds one.
    models = {"det": det, "rec": rec, "table": table, "layout": table, "formula": table}
    folders = {f"{stage}_model_dir": folder for stage, folder in models.items()}
    engine = PPStructure(layout=False, table_char_dict_path=tags, **folders)
    (region,) = engine(image)
    return region["res"]


if __name__ == "__main__":
    drive(read)
