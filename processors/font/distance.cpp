#include "processors/font/distance.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::processors::font {
namespace {

// In texels. Contours nearer than this count as touching, since rounding parts those that should.
constexpr double hair = 1.0 / 1024;
// Far past any atlas, and small enough that sums of it fit an int.
constexpr double furthest = 1e6;

int whole(double value) {
    return static_cast<int>(std::clamp(std::floor(value), -furthest, furthest));
}

// 1 if the edge goes down through the height `y`, -1 if up, and otherwise 0.
int direction(const Edge& edge, double y) {
    return static_cast<int>(edge.from.y <= y) - static_cast<int>(edge.to.y <= y);
}

// An outline with its edges indexed by the rows of texels that they touch.
class Shape {
public:
    Shape(const Outline& outline, int height) : rows_(static_cast<std::size_t>(height)) {
        for (const Edge& edge : outline) {
            for (std::vector<Edge>& row : rows_of(edge)) row.push_back(edge);
        }
    }

    // Those that may cross the height `y`.
    std::span<const Edge> edges_at(double y) const { return rows_[static_cast<std::size_t>(y)]; }

    // Calls `visit` with the parts of `edge` that divide inside from outside. The parts that are buried
    // in an overlapping contour would show as seams.
    void exposed_parts(const Edge& edge, auto visit) {
        const Point step = edge.step();
        const double length = std::sqrt(dot(step, step));
        if (length < hair) return;
        const double left = std::min(edge.from.x, edge.to.x), right = std::max(edge.from.x, edge.to.x);
        cuts_.assign({0, 1});
        for (const std::vector<Edge>& row : rows_of(edge)) {
            for (const Edge& other : row) {
                const double overlap = std::min(right, std::max(other.from.x, other.to.x)) -
                                       std::max(left, std::min(other.from.x, other.to.x));
                if (overlap < -hair) continue;
                const double before = cross(step, other.from - edge.from),
                             after = cross(step, other.to - edge.from);
                if (std::min(before, after) > hair * length || std::max(before, after) < -hair * length ||
                    before == after)
                    continue;
                const Point meeting = other.at(std::clamp(before / (before - after), 0.0, 1.0));
                const double along = dot(meeting - edge.from, step) / length;
                if (along > hair && along < length - hair) cuts_.push_back(along / length);
            }
        }
        std::ranges::sort(cuts_);
        const Point aside = Point{step.y, -step.x} * (hair / length);
        for (std::size_t i = 1; i < cuts_.size(); ++i) {
            if ((cuts_[i] - cuts_[i - 1]) * length < hair) continue;
            const Edge part{edge.at(cuts_[i - 1]), edge.at(cuts_[i])};
            if (holds(part.at(0.5) + aside) != holds(part.at(0.5) - aside)) visit(part);
        }
    }

private:
    std::span<std::vector<Edge>> rows_of(const Edge& edge) {
        const auto [top, bottom] = std::minmax(edge.from.y, edge.to.y);
        return {rows_.begin() + whole(top - hair), rows_.begin() + whole(bottom + hair) + 1};
    }

    // Has no branch on the edge, since none could be predicted.
    bool holds(Point point) const {
        int winding = 0;
        for (const Edge& edge : edges_at(point.y)) {
            const int turn = direction(edge, point.y);
            winding += turn * static_cast<int>(cross(point - edge.from, edge.step()) * turn > 0);
        }
        return winding != 0;
    }

    std::vector<std::vector<Edge>> rows_;
    std::vector<double> cuts_;
};

// Lowers each texel within `spread` of the edge to its squared distance from it.
void approach(const Edge& edge, const Box& box, int spread, std::vector<float>& squares) {
    const int left = std::max(whole(std::min(edge.from.x, edge.to.x) + 0.5) - spread, 0);
    const int right = std::min(whole(std::max(edge.from.x, edge.to.x) + 0.5) + spread, box.width);
    const int top = std::max(whole(std::min(edge.from.y, edge.to.y) + 0.5) - spread, 0);
    const int bottom = std::min(whole(std::max(edge.from.y, edge.to.y) + 0.5) + spread, box.height);
    const auto start_x = static_cast<float>(edge.from.x - 0.5),
               start_y = static_cast<float>(edge.from.y - 0.5);
    const auto step_x = static_cast<float>(edge.step().x), step_y = static_cast<float>(edge.step().y);
    const float inverse = 1 / (step_x * step_x + step_y * step_y);
    for (int y = top; y < bottom; ++y) {
        float* row = squares.data() + std::ptrdiff_t{y} * box.width;
        const float down = static_cast<float>(y) - start_y;
        for (int x = left; x < right; ++x) {
            const float across = static_cast<float>(x) - start_x;
            const float along = std::min(std::max((across * step_x + down * step_y) * inverse, 0.0F), 1.0F);
            const float gap_x = across - along * step_x, gap_y = down - along * step_y;
            row[x] = std::min(float{row[x]}, gap_x * gap_x + gap_y * gap_y);
        }
    }
}

}  // namespace

Box box_around(const Outline& outline, int spread) {
    if (outline.empty()) return {};
    Point low = outline.front().from, high = low;
    for (const Edge& edge : outline) {
        low = {std::min(low.x, edge.to.x), std::min(low.y, edge.to.y)};
        high = {std::max(high.x, edge.to.x), std::max(high.y, edge.to.y)};
    }
    const int left = whole(low.x) - spread, top = whole(low.y) - spread;
    return {left, top, spread - whole(-high.x) - left, spread - whole(-high.y) - top};
}

void draw_distances(Outline outline, Box box, int spread, std::span<std::uint8_t> texels,
                    std::size_t stride) {
    const Point corner{static_cast<double>(box.left), static_cast<double>(box.top)};
    for (Edge& edge : outline) edge = {edge.from - corner, edge.to - corner};
    Shape shape(outline, box.height);

    const auto width = static_cast<std::size_t>(box.width), height = static_cast<std::size_t>(box.height);
    std::vector<float> squares(width * height, static_cast<float>(spread * spread));
    for (const Edge& edge : outline)
        shape.exposed_parts(edge, [&](const Edge& part) { approach(part, box, spread, squares); });

    const float scale = 127.5F / static_cast<float>(spread);
    std::vector<int> turns;
    for (std::size_t y = 0; y < height; ++y) {
        turns.assign(width, 0);
        const double centre = static_cast<double>(y) + 0.5;
        for (const Edge& edge : shape.edges_at(centre)) {
            const int turn = direction(edge, centre);
            if (turn == 0) continue;
            const Point crossing = edge.at((centre - edge.from.y) / edge.step().y);
            turns[static_cast<std::size_t>(whole(crossing.x + 0.5))] += turn;
        }
        int winding = 0;
        for (std::size_t x = 0; x < width; ++x) {
            winding += turns[x];
            const float distance = std::sqrt(squares[y * width + x]) * scale;
            texels[y * stride + x] = static_cast<std::uint8_t>(128 + (winding != 0 ? distance : -distance));
        }
    }
}

}  // namespace kiln::processors::font
