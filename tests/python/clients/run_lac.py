"""LAC's segmentation, tagging and ranking."""

from driver import drive


def analyse(texts):
    from LAC import LAC

    results = {}
    for mode in ("seg", "lac", "rank"):
        lac = LAC(mode=mode)
        results[mode] = {"batch": lac.run(texts), "singly": [lac.run(text) for text in texts]}
    return results


if __name__ == "__main__":
    drive(analyse)
