"""One small annotated set, written in each format."""

import csv
import io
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


def csv_text(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def label_studio_regions(objects):
    return [
        {"x": x * 2.5, "y": y * 5, "width": w * 2.5, "height": h * 5, "rotation": 0}
        | {"rectanglelabels": [label]}
        for label, x, y, w, h in objects
    ]


def label_studio_task(image, values, **more):
    size = {"original_width": 40, "original_height": 20}
    result = [{"from_name": "label", "value": value, **size} for value in values]
    return {"data": {"image": image}, "annotations": [{"result": result, **more}]}


def label_studio_rows(folder, objects):
    photos(folder / "images", objects)
    return [
        {"image": f"/data/upload/1/0a1b2c3d-{name.replace(' ', '_')}.jpg", "annotation_id": number}
        | {"label": label_studio_regions(own), "lead_time": 2.5}
        for number, (name, own) in enumerate(objects.items(), 1)
    ]


def label_studio(folder, objects=OBJECTS):
    tasks = [label_studio_task(r["image"], r["label"]) for r in label_studio_rows(folder, objects)]
    put(folder / "project-1.json", json.dumps(tasks))


def label_studio_min(folder, objects=OBJECTS):
    put(folder / "project-1.json", json.dumps(label_studio_rows(folder, objects)))


def label_studio_csv(folder, objects=OBJECTS):
    rows = [r | {"label": json.dumps(r["label"])} for r in label_studio_rows(folder, objects)]
    put(folder / "project-1.csv", csv_text([list(rows[0]), *(row.values() for row in rows)]))


def label_studio_yolo(folder, objects=OBJECTS):
    photos(folder / "images", objects)
    put(folder / "classes.txt", "cat\ndog\n")
    for name, own in objects.items():
        put(folder / "labels" / f"0a1b2c3d-{name.replace(' ', '_')}.txt", yolo_text(own))


def edge_impulse_boxes(objects):
    return [dict(zip(("label", "x", "y", "width", "height"), row, strict=True)) for row in objects]


def edge_impulse(folder, objects=OBJECTS):
    photos(folder, objects)
    boxes = {f"{name}.jpg": edge_impulse_boxes(own) for name, own in objects.items()}
    put(folder / "bounding_boxes.labels", json.dumps({"version": 1, "boundingBoxes": boxes}))


def create_ml_item(name, objects, keys=("image", "annotations")):
    boxes = [
        {"label": label, "coordinates": {"x": x + w / 2, "y": y + h / 2, "width": w, "height": h}}
        for label, x, y, w, h in objects
    ]
    return dict(zip(keys, (f"{name}.jpg", boxes), strict=True))


def create_ml(folder, objects=OBJECTS):
    photos(folder, objects)
    items = [create_ml_item(*item, ("imagefilename", "annotation")) for item in objects.items()]
    put(folder / "annotations.json", json.dumps(items))


def create_ml_sidecars(folder, objects=OBJECTS):
    photos(folder, objects)
    for name, own in objects.items():
        put(folder / f"{name}.json", json.dumps([create_ml_item(name, own)]))


def via_regions(objects):
    return [
        {
            "shape_attributes": {"name": "rect", "x": x, "y": y, "width": w, "height": h},
            "region_attributes": {"animal": label},
        }
        for label, x, y, w, h in objects
    ]


def via(folder, objects=OBJECTS):
    photos(folder, objects)
    files = {n: {"filename": f"{n}.jpg", "regions": via_regions(own)} for n, own in objects.items()}
    put(folder / "project.json", json.dumps({"_via_settings": {}, "_via_img_metadata": files}))


def via_1(folder, objects=OBJECTS):
    photos(folder, objects)
    files = {
        name: {"filename": f"{name}.jpg", "regions": dict(enumerate(via_regions(own)))}
        for name, own in objects.items()
    }
    put(folder / "via_region_data.json", json.dumps(files))


def via_csv(folder, objects=OBJECTS):
    photos(folder, objects)
    rows = [("#filename", "file_size", "region_shape_attributes", "region_attributes")]
    for name, own in objects.items():
        regions = [map(json.dumps, region.values()) for region in via_regions(own)]
        rows += [(f"{name}.jpg", 99, *cells) for cells in regions or [("{}", "{}")]]
    put(folder / "via_export.csv", csv_text(rows))


def via_3(folder, objects=OBJECTS):
    photos(folder, objects)
    regions = [
        {"vid": name, "z": [], "xy": [2, *box], "av": {"1": str(["cat", "dog"].index(label))}}
        for name, own in objects.items()
        for label, *box in own
    ]
    project = {
        "attribute": {"1": {"aname": "animal", "options": {"0": "cat", "1": "dog"}}},
        "file": {name: {"fname": f"{name}.jpg"} for name in objects},
        "view": {name: {"fid_list": [name]} for name in objects},
        "metadata": dict(enumerate(regions)),
    }
    put(folder / "project.json", json.dumps(project))


def via_3_csv(folder, objects=OBJECTS):
    photos(folder, objects)
    attributes = {"1": {"aname": "animal", "options": {"0": "cat", "1": "dog"}}}
    rows = []
    for name, own in objects.items():
        regions = [([2, *box], {"1": str(["cat", "dog"].index(label))}) for label, *box in own]
        for cells in regions or [([], {})]:
            rows.append(["1_x", json.dumps([f"{name}.jpg"]), 0, "[]", *map(json.dumps, cells)])
    heading = "metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata"
    comments = f"# ATTRIBUTE = {json.dumps(attributes)}\n# CSV_HEADER = {heading}\n"
    put(folder / "export.csv", comments + csv_text(rows))


WRITERS = [voc, yolo, darknet, coco, labelme, cvat, imglab, table, edge_impulse]
WRITERS += [label_studio, label_studio_min, label_studio_csv, label_studio_yolo]
WRITERS += [create_ml, create_ml_sidecars, via, via_1, via_csv, via_3, via_3_csv]
