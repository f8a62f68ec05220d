"""Makes models, and poses them in numpy: from a glTF or FBX source by its specification, or from cooked files."""

import base64
import json
import struct
import zlib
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
    return moved((np.array(palette)[joints] * (weights / weights.sum(1, keepdims=True))[..., None, None]).sum(1), positions)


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
        return self.add("bufferViews", {"buffer": self.add("buffers", {"uri": uri, "byteLength": len(data)}), "byteLength": len(data)})

    def accessor(self, values, type=5126, **keys) -> int:
        array = np.array(values, TYPES[type]).reshape(len(values), -1)
        name = next(name for name, width in WIDTHS.items() if width == array.shape[1])
        return self.add("accessors", {"bufferView": self.view(array.tobytes()), "componentType": type, "count": len(array), "type": name} | keys)

    def primitive(self, triangles, material: int | None = None, **attributes) -> dict:
        """An attribute is an accessor's index, or floats."""
        attributes = {name: values if isinstance(values, int) else self.accessor(values) for name, values in attributes.items()}
        primitive = {"attributes": attributes, "indices": self.accessor(np.ravel(triangles), 5125)}
        return primitive if material is None else primitive | {"material": material}

    def animate(self, name: str, *channels) -> None:
        """Each channel is (node, path, interpolation, times, values)."""
        samplers = [{"input": self.accessor(times), "output": self.accessor(values), "interpolation": kind} for _, _, kind, times, values in channels]
        targets = [{"sampler": index, "target": {"node": node, "path": path}} for index, (node, path, *_) in enumerate(channels)]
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
            return (2 * t**3 - 3 * t**2 + 1) * start + span * (t**3 - 2 * t**2 + t) * out + (3 * t**2 - 2 * t**3) * end + span * (t**3 - t**2) * into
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
            poses[channel["target"]["node"]][channel["target"]["path"]] = self.sample(animation["samplers"][channel["sampler"]], time)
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
                binds = self.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1) if "inverseBindMatrices" in skin else np.eye(4)
                palette = np.array([world(joint) for joint in skin["joints"]]) @ binds
                points.append(skinned(palette, streams["JOINTS_0"], streams["WEIGHTS_0"], streams["POSITION"]))
        return np.concatenate(points)


class FbxRecord:
    """One record of a binary FBX file before version 7.5, with those inside it."""

    def __init__(self, name: str, values: list, children: list):
        self.name, self.values, self.children = name, values, children

    def __getitem__(self, name: str) -> "FbxRecord":
        return next(child for child in self.children if child.name == name)

    @staticmethod
    def parse(data: bytes, at: int) -> list["FbxRecord"]:
        records = []
        while (header := struct.unpack_from("<IIIB", data, at))[0]:
            end, count, _, length = header
            name, at, values = data[at + 13 :][:length].decode(), at + 13 + length, []
            for _ in range(count):
                code, at = chr(data[at]), at + 1
                if code in "SR":
                    size = struct.unpack_from("<I", data, at)[0] + 4
                    values.append((code, data[at + 4 : at + size]))
                elif code.islower():
                    _, is_packed, size = struct.unpack_from("<III", data, at)
                    raw, size = data[at + 12 : at + 12 + size], size + 12
                    values.append((code, np.frombuffer(zlib.decompress(raw) if is_packed else raw, FBX_TYPES[code.upper()])))
                else:
                    size = np.dtype(FBX_TYPES[code]).itemsize
                    values.append((code, np.frombuffer(data, FBX_TYPES[code], 1, at)[0]))
                at += size
            records.append(FbxRecord(name, values, FbxRecord.parse(data, at) if at < end else []))
            at = end
        return records

    def append_to(self, out: bytearray) -> None:
        start, body = len(out), b""
        for code, value in self.values:
            raw = value if code in "SR" else np.array(value, FBX_TYPES[code.upper()]).tobytes()
            sizes = [len(raw)] if code in "SR" else [len(value), 0, len(raw)] if code.islower() else []
            body += code.encode() + struct.pack(f"<{len(sizes)}I", *sizes) + raw
        out += struct.pack("<IIIB", 0, len(self.values), len(body), len(self.name)) + self.name.encode() + body
        for child in self.children:
            child.append_to(out)
        out += bytes(13 if self.children or self.name.startswith("Animation") else 0)
        struct.pack_into("<I", out, start, len(out))

    @property
    def data(self) -> list:
        return [value for _, value in self.values]

    def get(self, name: str, default):
        found = [entry.data[4:] for entry in self["Properties70"].children if entry.data[0] == name.encode()]
        return np.array(found[-1]) if found else np.array(default)

    def set(self, name: str, vector) -> None:
        words = [("S", word.encode()) for word in (name, "Vector3D", "Vector", "")]
        entries = self["Properties70"].children
        entries[:] = [entry for entry in entries if entry.data[0] != name.encode()]
        entries.append(FbxRecord("P", words + [("D", number) for number in vector], []))


FBX_TYPES = {"Y": "<i2", "C": "u1", "B": "u1", "I": "<i4", "L": "<i8", "F": "<f4", "D": "<f8"}


def euler(degrees) -> np.ndarray:
    x, y, z = (matrix(rotation=[*np.eye(3)[axis] * np.sin(half), np.cos(half)]) for axis, half in enumerate(np.radians(degrees) / 2))
    return z @ y @ x


class Fbx:
    def __init__(self, data: bytes):
        self.header = data[:27]
        self.root = FbxRecord("", [], FbxRecord.parse(data, 27))
        self.objects = {record.data[0]: record for record in self.root["Objects"].children}
        self.links = [record.data[1:] for record in self.root["Connections"].children]

    def __bytes__(self) -> bytes:
        out = bytearray(self.header)
        for record in self.root.children:
            record.append_to(out)
        return bytes(out) + bytes(200)

    def all(self, kind: str) -> list[FbxRecord]:
        return [record for record in self.objects.values() if record.name == kind]

    def linked(self, record: FbxRecord, kind: str, upward=False) -> list[tuple[FbxRecord, str]]:
        """With the property that each link is for."""
        id = record.data[0]
        found = [(self.objects.get(link[upward]), b"".join(link[2:]).decode()) for link in self.links if link[not upward] == id]
        return [(other, label) for other, label in found if other and other.name == kind]

    def local(self, model: FbxRecord, layer: FbxRecord, time: float) -> np.ndarray:
        moves = {name: model.get(name, [float(name == "Lcl Scaling")] * 3) for name in ("Lcl Translation", "Lcl Rotation", "Lcl Scaling")}
        for node, name in self.linked(model, "AnimationCurveNode"):
            if name in moves and layer in [owner for owner, _ in self.linked(node, "AnimationLayer", upward=True)]:
                for curve, axis in self.linked(node, "AnimationCurve"):
                    moves[name]["XYZ".index(axis[-1])] = np.interp(time, curve["KeyTime"].data[0] / 46186158000, curve["KeyValueFloat"].data[0])
        shift, turn = (lambda name: matrix(model.get(name, [0] * 3))), (lambda name: euler(model.get(name, [0] * 3)))
        inverse = np.linalg.inv
        return np.linalg.multi_dot([
            matrix(moves["Lcl Translation"]), shift("RotationOffset"), shift("RotationPivot"), turn("PreRotation"),
            euler(moves["Lcl Rotation"]), inverse(turn("PostRotation")), inverse(shift("RotationPivot")), shift("ScalingOffset"),
            shift("ScalingPivot"), matrix(scale=moves["Lcl Scaling"]), inverse(shift("ScalingPivot")),
        ])  # fmt: skip

    def pose(self, time: float, clip: str) -> np.ndarray:
        """In metres, with Y up. Only a vertex's four heaviest joints count."""
        stack = next(stack for stack in self.all("AnimationStack") if stack.data[1].split(b"\0")[0].decode() == clip)
        layer, start = self.linked(stack, "AnimationLayer")[0][0], stack.get("LocalStart", [0])[0] / 46186158000
        worlds = {}

        def world(model):
            if model not in worlds:
                parents = self.linked(model, "Model", upward=True)
                worlds[model] = (world(parents[0][0]) if parents else np.eye(4)) @ self.local(model, layer, start + time)
            return worlds[model]

        points = []
        for geometry in self.all("Geometry"):
            model = self.linked(geometry, "Model", upward=True)[0][0]
            positions = geometry["Vertices"].data[0].reshape(-1, 3) + model.get("GeometricTranslation", [0] * 3)
            clusters = [cluster for skin, _ in self.linked(geometry, "Deformer") for cluster, _ in self.linked(skin, "Deformer")]
            weights = np.zeros((len(positions), len(clusters)))
            for index, cluster in enumerate(clusters):
                if any(child.name == "Indexes" for child in cluster.children):
                    weights[cluster["Indexes"].data[0], index] = cluster["Weights"].data[0]
            palette = [world(self.linked(cluster, "Model")[0][0]) @ cluster["Transform"].data[0].reshape(4, 4).T for cluster in clusters]
            joints = np.argsort(-weights, kind="stable")[:, :4]
            points.append(skinned(palette, joints, np.take_along_axis(weights, joints, 1), positions) if clusters else moved(world(model), positions))
        get = self.root["GlobalSettings"].get
        axes = [np.eye(3)[get(name, 0)[0]] * get(name + "Sign", 0)[0] for name in ("CoordAxis", "UpAxis", "FrontAxis")]
        return np.concatenate(points) @ np.transpose(axes) * get("UnitScaleFactor", 0)[0] / 100
