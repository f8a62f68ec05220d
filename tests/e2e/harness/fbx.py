"""Reads, edits and poses binary FBX files, with no help from assimp."""

import struct
import zlib

import numpy as np

from harness.models import matrix, moved, skinned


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
                    values.append(
                        (code, np.frombuffer(zlib.decompress(raw) if is_packed else raw, FBX_TYPES[code.upper()]))
                    )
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
    x, y, z = (
        matrix(rotation=[*np.eye(3)[axis] * np.sin(half), np.cos(half)])
        for axis, half in enumerate(np.radians(degrees) / 2)
    )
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
        found = [
            (self.objects.get(link[upward]), b"".join(link[2:]).decode())
            for link in self.links
            if link[not upward] == id
        ]
        return [(other, label) for other, label in found if other and other.name == kind]

    def local(self, model: FbxRecord, layer: FbxRecord, time: float) -> np.ndarray:
        moves = {
            name: model.get(name, [float(name == "Lcl Scaling")] * 3)
            for name in ("Lcl Translation", "Lcl Rotation", "Lcl Scaling")
        }
        for node, name in self.linked(model, "AnimationCurveNode"):
            if name in moves and layer in [owner for owner, _ in self.linked(node, "AnimationLayer", upward=True)]:
                for curve, axis in self.linked(node, "AnimationCurve"):
                    moves[name]["XYZ".index(axis[-1])] = np.interp(
                        time, curve["KeyTime"].data[0] / 46186158000, curve["KeyValueFloat"].data[0]
                    )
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
                worlds[model] = (world(parents[0][0]) if parents else np.eye(4)) @ self.local(
                    model, layer, start + time
                )
            return worlds[model]

        points = []
        for geometry in self.all("Geometry"):
            model = self.linked(geometry, "Model", upward=True)[0][0]
            positions = geometry["Vertices"].data[0].reshape(-1, 3) + model.get("GeometricTranslation", [0] * 3)
            clusters = [
                cluster for skin, _ in self.linked(geometry, "Deformer") for cluster, _ in self.linked(skin, "Deformer")
            ]
            weights = np.zeros((len(positions), len(clusters)))
            for index, cluster in enumerate(clusters):
                if any(child.name == "Indexes" for child in cluster.children):
                    weights[cluster["Indexes"].data[0], index] = cluster["Weights"].data[0]
            palette = [
                world(self.linked(cluster, "Model")[0][0]) @ cluster["Transform"].data[0].reshape(4, 4).T
                for cluster in clusters
            ]
            joints = np.argsort(-weights, kind="stable")[:, :4]
            points.append(
                skinned(palette, joints, np.take_along_axis(weights, joints, 1), positions)
                if clusters
                else moved(world(model), positions)
            )
        get = self.root["GlobalSettings"].get
        axes = [np.eye(3)[get(name, 0)[0]] * get(name + "Sign", 0)[0] for name in ("CoordAxis", "UpAxis", "FrontAxis")]
        return np.concatenate(points) @ np.transpose(axes) * get("UnitScaleFactor", 0)[0] / 100
