"""One small annotated set, written in each format."""

import json

from PIL import Image

SIZE = 40, 20
OBJECTS = {
    "a": [("cat", 2, 3, 10, 12), ("dog", 20, 5, 8, 8)],
    "b": [("cat", 0, 0, 30, 20)],
    "c": [],
}


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def photo(path, size=SIZE, turn=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[274] = turn
    Image.new("L", size).save(path, exif=exif)
    return path


def photos(folder, names=OBJECTS):
    for name in names:
        photo(folder / f"{name}.jpg")


def found(pictures):
    return {
        picture.source.stem: [
            (label, *box)
            for label, box in zip(picture.labels, picture.boxes.round(3).tolist(), strict=True)
        ]
        for picture in pictures
    }


def voc_text(image, objects, size=SIZE, more=""):
    boxes = "".join(
        f"<object><name>{label}</name>{more}<bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
        for label, x, y, w, h in objects
    )
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation><filename>{image}</filename>{sides}{boxes}</annotation>"


def yolo_text(objects):
    return "".join(
        f"{['cat', 'dog'].index(label)} {(x + w / 2) / 40} {(y + h / 2) / 20} {w / 40} {h / 20}\n"
        for label, x, y, w, h in objects
    )


def coco_text(objects, size=SIZE):
    images = [
        {"id": n, "file_name": f"{n}.jpg", "width": size[0], "height": size[1]} for n in objects
    ]
    boxes = [
        {"image_id": name, "category_id": label, "bbox": box}
        for name, own in objects.items()
        for label, *box in own
    ]
    return json.dumps({"images": images, "annotations": boxes})


def voc(folder, objects=OBJECTS):
    photos(folder / "JPEGImages", objects)
    for name, own in objects.items():
        put(folder / "Annotations" / f"{name}.xml", voc_text(f"{name}.jpg", own))


def yolo(folder, objects=OBJECTS, images="images", labels="labels"):
    photos(folder / images, objects)
    put(folder / labels / "classes.txt", "cat\ndog\n")
    for name, own in objects.items():
        put(folder / labels / f"{name}.txt", yolo_text(own))


def darknet(folder, objects=OBJECTS):
    yolo(folder, objects, "obj", "obj")


def coco(folder, objects=OBJECTS):
    photos(folder / "photos", objects)
    put(folder / "annotations" / "instances.json", coco_text(objects))


def labelme(folder, objects=OBJECTS):
    photos(folder, objects)
    for name, own in objects.items():
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[x + w, y], [x, y + h]]}
            for label, x, y, w, h in own
        ]
        document = {"shapes": shapes, "imagePath": f"..\\old\\{name}.jpg"}
        put(folder / f"{name}.json", json.dumps(document | {"imageWidth": 40, "imageHeight": 20}))


def cvat(folder, objects=OBJECTS):
    photos(folder / "images", objects)
    images = "".join(
        f"<image name='{name}.jpg' width='40' height='20'><tag label='day'/>"
        + "".join(
            f"<box label='{label}' xtl='{x}' ytl='{y}' xbr='{x + w}' ybr='{y + h}'/>"
            for label, x, y, w, h in own
        )
        + "</image>"
        for name, own in objects.items()
    )
    put(folder / "annotations.xml", f"<annotations><version>1.1</version>{images}</annotations>")


def imglab(folder, objects=OBJECTS):
    photos(folder, objects)
    images = "".join(
        f"<image file='C:\\Users\\me\\{name}.jpg'>"
        + "".join(
            f"<box top='{y}' left='{x}' width='{w}' height='{h}'><label>{label}</label></box>"
            for label, x, y, w, h in own
        )
        + "</image>"
        for name, own in objects.items()
    )
    put(folder / "set.xml", f"<dataset><images>{images}</images></dataset>")


def table(folder, objects=OBJECTS):
    photos(folder / "images", objects)
    rows = [(f"{name}.jpg", *box) for name, own in objects.items() for box in own or [[""] * 5]]
    lines = [",".join(map(str, row)) for row in [("image", "label", "x", "y", "w", "h"), *rows]]
    put(folder / "boxes.csv", "\n".join(lines))


WRITERS = [voc, yolo, darknet, coco, labelme, cvat, imglab, table]
