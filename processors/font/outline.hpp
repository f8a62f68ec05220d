// A glyph's shape as straight edges, in texels from the pen, with Y down.
#pragma once

#include <vector>

namespace kiln::processors::font {

struct Point {
    double x = 0;
    double y = 0;

    bool operator==(const Point&) const = default;
    Point operator+(Point other) const { return {x + other.x, y + other.y}; }
    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
    Point operator*(double factor) const { return {x * factor, y * factor}; }
};

inline double dot(Point a, Point b) {
    return a.x * b.x + a.y * b.y;
}

inline double cross(Point a, Point b) {
    return a.x * b.y - a.y * b.x;
}

struct Edge {
    Point from;
    Point to;

    Point step() const { return to - from; }
    Point at(double fraction) const { return from + step() * fraction; }
};

// Closed contours, which may overlap. The glyph is wherever their winding number is not zero.
using Outline = std::vector<Edge>;

}  // namespace kiln::processors::font
