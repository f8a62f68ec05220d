"""Makes models, and poses them in numpy: from a glTF source by its specification, or from cooked files."""

import base64
import json
from pathlib import Path

import numpy as np

MODELS = Path("/usr/share/assimp/models")
SOURCES = ["{path}.glb", "{path}.gltf", "{path}.fbx", "{path}.obj"]
TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def rule(processor: str, output, input=SOURCES, **settings) -> dict:
    return {"output": output, "input": input, "processor": processor, "settings": settings}


def rows(structs: list[dict]) -> np.ndarray:
    return np.array([list(item.values()) for item in structs], float)


def unit(vectors) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def indices(mesh: dict, part: dict | None = None) -> np.ndarray:
    every = np.array(mesh.get("indices16") or mesh["indices32"])
    return every[part["first_index"] :][: part["index_count"]] if part else every


def gap(first: np.ndarray, second: np.ndarray) -> float:
    """How far a point of either set can be from the other set."""
    first, second = (np.unique(points.round(7), axis=0) for points in (first, second))
    squares = (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T
    return max(squares.min(0).max(), squares.min(1).max(), 0) ** 0.5


def matrix(translation=(0, 0, 0), rotation=(0, 0, 0, 1), scale=(1, 1, 1)) -> np.ndarray:
    *axis, w = unit(np.array(rotation, float))
    cross = np.cross(np.eye(3), axis)
    result = np.eye(4)
    result[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * scale
    result[:3, 3] = translation
    return result


def moved(matrices: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return (matrices @ np.c_[positions, np.ones(len(positions))][..., None])[:, :3, 0]


def skinned(palette, joints, weights, positions) -> np.ndarray:
    return moved(
        (np.array(palette)[joints] * (weights / weights.sum(1, keepdims=True))[..., None, None]).sum(1), positions
    )


def cooked_pose(mesh: dict, skeleton: dict, clip: dict, time: float) -> np.ndarray:
    """What animation.fbs tells a game to do."""
    tracks = {track["joint"]: track for track in clip["tracks"]}
    worlds = []
    for index, joint in enumerate(skeleton["joints"]):
        pose = {part: list(joint[part].values()) for part in ("translation", "rotation", "scale")}
        for part in pose:
            if times := tracks.get(index, {}).get(f"{part}_times"):
                pose[part] = [np.interp(time, times, numbers) for numbers in rows(tracks[index][f"{part}s"]).T]
        assert joint["parent"] < index
        worlds.append((worlds[joint["parent"]] if joint["parent"] >= 0 else np.eye(4)) @ matrix(**pose))
    binds = [np.reshape(bind["rows"] + [0, 0, 0, 1], (4, 4)) for bind in mesh["inverse_binds"]]
    joints, weights = (np.reshape(mesh[name], (-1, 4)) for name in ("joints", "weights"))
    assert np.allclose(weights.sum(1), 1, atol=1e-5)
    return skinned(np.array(worlds) @ binds, joints, weights, rows(mesh["positions"]))


class Gltf:
    def __init__(self, text: str | None = None, **members):
        self.json = json.loads(text) if text else {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}]} | members

    def __str__(self) -> str:
        return json.dumps(self.json)

    def add(self, kind: str, item: dict) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data: bytes) -> int:
        uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
        return self.add(
            "bufferViews",
            {"buffer": self.add("buffers", {"uri": uri, "byteLength": len(data)}), "byteLength": len(data)},
        )

    def accessor(self, values, type=5126, **keys) -> int:
        array = np.array(values, TYPES[type]).reshape(len(values), -1)
        name = next(name for name, width in WIDTHS.items() if width == array.shape[1])
        return self.add(
            "accessors",
            {"bufferView": self.view(array.tobytes()), "componentType": type, "count": len(array), "type": name} | keys,
        )

    def primitive(self, triangles, material: int | None = None, **attributes) -> dict:
        """An attribute is an accessor's index, or floats."""
        attributes = {
            name: values if isinstance(values, int) else self.accessor(values) for name, values in attributes.items()
        }
        primitive = {"attributes": attributes, "indices": self.accessor(np.ravel(triangles), 5125)}
        return primitive if material is None else primitive | {"material": material}

    def animate(self, name: str, *channels) -> None:
        """Each channel is (node, path, interpolation, times, values)."""
        samplers = [
            {"input": self.accessor(times), "output": self.accessor(values), "interpolation": kind}
            for _, _, kind, times, values in channels
        ]
        targets = [
            {"sampler": index, "target": {"node": node, "path": path}}
            for index, (node, path, *_) in enumerate(channels)
        ]
        self.add("animations", {"name": name, "samplers": samplers, "channels": targets})

    def read(self, index: int) -> np.ndarray:
        accessor = self.json["accessors"][index]
        view = self.json["bufferViews"][accessor["bufferView"]]
        data = base64.b64decode(self.json["buffers"][view["buffer"]]["uri"].split(",")[1])
        type, width = np.dtype(TYPES[accessor["componentType"]]), WIDTHS[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * type.itemsize), type.itemsize
        array = np.ndarray((accessor["count"], width), type, data, offset, strides)
        return array / np.iinfo(type).max if accessor.get("normalized") else array

    def sample(self, sampler: dict, time: float) -> np.ndarray:
        times, values = self.read(sampler["input"])[:, 0].astype(float), self.read(sampler["output"]).astype(float)
        key = np.clip(np.searchsorted(times, time, "right") - 1, 0, len(times) - 2)
        span = times[key + 1] - times[key]
        t = np.clip((time - times[key]) / span, 0, 1)
        if sampler["interpolation"] == "CUBICSPLINE":
            _, start, out, into, end, _ = values[3 * key : 3 * key + 6]
            return (
                (2 * t**3 - 3 * t**2 + 1) * start
                + span * (t**3 - 2 * t**2 + t) * out
                + (3 * t**2 - 2 * t**3) * end
                + span * (t**3 - t**2) * into
            )
        start, end = values[key : key + 2]
        if sampler["interpolation"] == "STEP":
            return end if t == 1 else start
        if len(start) == 3:
            return start + t * (end - start)
        start, end = unit(start), unit(end) * (1 if start @ end >= 0 else -1)
        angle = np.arccos(min(start @ end, 1 - 1e-12))
        return np.sin((1 - t) * angle) * start + np.sin(t * angle) * end

    def pose(self, time: float, clip: int = 0) -> np.ndarray:
        nodes, animation = self.json["nodes"], self.json["animations"][clip]
        poses = [{part: node[part] for part in ("translation", "rotation", "scale") if part in node} for node in nodes]
        for channel in animation["channels"]:
            poses[channel["target"]["node"]][channel["target"]["path"]] = self.sample(
                animation["samplers"][channel["sampler"]], time
            )
        parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", [])}

        def world(index):
            return (world(parents[index]) if index in parents else np.eye(4)) @ matrix(**poses[index])

        points = []
        for index, node in enumerate(nodes):
            for primitive in self.json["meshes"][node["mesh"]]["primitives"] if "mesh" in node else []:
                streams = {name: self.read(accessor) for name, accessor in primitive["attributes"].items()}
                if "skin" not in node:
                    points.append(moved(world(index), streams["POSITION"]))
                    continue
                skin = self.json["skins"][node["skin"]]
                binds = (
                    self.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
                    if "inverseBindMatrices" in skin
                    else np.eye(4)
                )
                palette = np.array([world(joint) for joint in skin["joints"]]) @ binds
                points.append(skinned(palette, streams["JOINTS_0"], streams["WEIGHTS_0"], streams["POSITION"]))
        return np.concatenate(points)
