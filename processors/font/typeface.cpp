#include "processors/font/typeface.hpp"

#include <fmt/core.h>
#include <hb-ot.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace kiln::processors::font {
namespace {

// How far an edge may stray from its curve, in texels.
constexpr double tolerance = 1.0 / 64;
constexpr double most_edges_per_curve = 256;

struct Pen {
    double scale;
    Point position;
    Outline outline;

    static Pen& of(void* pen) { return *static_cast<Pen*>(pen); }
    Point place(float x, float y) const { return {x * scale, -y * scale}; }

    void line(Point to) {
        if (to != position) outline.push_back({position, to});
        position = to;
    }

    // HarfBuzz turns quadratic curves into cubic ones.
    void curve(Point b, Point c, Point d) {
        const Point a = position, first = a - b * 2 + c, second = b - c * 2 + d;
        const double bend = std::sqrt(std::max(dot(first, first), dot(second, second)));
        const int count =
            static_cast<int>(std::min(most_edges_per_curve, std::sqrt(0.75 * bend / tolerance))) + 1;
        for (int i = 1; i < count; ++i) {
            const double t = static_cast<double>(i) / count, s = 1 - t;
            line(a * (s * s * s) + b * (3 * s * s * t) + c * (3 * s * t * t) + d * (t * t * t));
        }
        line(d);
    }
};

void draw_with_pen(hb_draw_funcs_t* drawing) {
    const auto move = [](hb_draw_funcs_t*, void* pen, hb_draw_state_t*, float x, float y, void*) {
        Pen::of(pen).position = Pen::of(pen).place(x, y);
    };
    const auto line = [](hb_draw_funcs_t*, void* pen, hb_draw_state_t*, float x, float y, void*) {
        Pen::of(pen).line(Pen::of(pen).place(x, y));
    };
    const auto curve = [](hb_draw_funcs_t*, void* data, hb_draw_state_t*, float x1, float y1, float x2,
                          float y2, float x3, float y3, void*) {
        Pen& pen = Pen::of(data);
        pen.curve(pen.place(x1, y1), pen.place(x2, y2), pen.place(x3, y3));
    };
    hb_draw_funcs_set_move_to_func(drawing, move, nullptr, nullptr);
    hb_draw_funcs_set_line_to_func(drawing, line, nullptr, nullptr);
    hb_draw_funcs_set_cubic_to_func(drawing, curve, nullptr, nullptr);
}

// HarfBuzz would take the missing part for blank glyphs.
bool is_truncated(std::string_view file, unsigned index) {
    const auto number = [&](std::size_t offset, std::size_t size) {
        std::size_t value = 0;
        for (const char byte : file.substr(std::min(offset, file.size()), size))
            value = value << 8 | static_cast<unsigned char>(byte);
        return value;
    };
    const std::size_t directory = file.starts_with("ttcf") ? number(12 + 4 * std::size_t{index}, 4) : 0;
    for (std::size_t table = 0; table < number(directory + 4, 2); ++table) {
        const std::size_t record = directory + 12 + 16 * table;
        if (number(record + 8, 4) + number(record + 12, 4) > file.size()) return true;
    }
    return false;
}

}  // namespace

Typeface::Typeface(const sdk::Reader& context, std::string_view name, unsigned index) {
    const std::string file = context.read(name);
    if (file.starts_with("wOF"))
        context.fail("this is a web font: use the TTF or OTF that it was made from", {name});
    const Owned<hb_blob_t> blob(hb_blob_create(file.data(), static_cast<unsigned>(file.size()),
                                               HB_MEMORY_MODE_DUPLICATE, nullptr, nullptr),
                                hb_blob_destroy);
    const unsigned faces = hb_face_count(blob.get());
    if (faces == 0) context.fail("not a TrueType or OpenType font", {name});
    if (index >= faces)
        context.fail(fmt::format("'face' is {}, but the file's last is {}", index, faces - 1), {name});
    if (is_truncated(file, index)) context.fail("the font is truncated", {name});
    const Owned<hb_face_t> face(hb_face_create(blob.get(), index), hb_face_destroy);
    font_.reset(hb_font_create(face.get()));
    if (!has_table("glyf") && !has_table("CFF ") && !has_table("CFF2"))
        context.fail("the font has no outlines: bitmap fonts cannot be cooked", {name});
    units_per_em_ = static_cast<float>(hb_face_get_upem(face.get()));
    draw_with_pen(drawing_.get());
}

void Typeface::vary(std::span<const std::string> variations) {
    std::vector<hb_variation_t> values;
    for (const std::string& text : variations) {
        hb_variation_t& value = values.emplace_back();
        hb_ot_var_axis_info_t axis;
        if (hb_variation_from_string(text.c_str(), -1, &value) == 0)
            throw std::runtime_error(fmt::format("the variation '{}' must be like 'wght=700'", text));
        if (hb_ot_var_find_axis_info(hb_font_get_face(handle()), value.tag, &axis) == 0)
            throw std::runtime_error(fmt::format("the font has no axis for the variation '{}'", text));
        if (value.value < axis.min_value || value.value > axis.max_value) {
            throw std::runtime_error(fmt::format("the variation '{}' must be from {} to {}", text,
                                                 axis.min_value, axis.max_value));
        }
    }
    if (!values.empty())
        hb_font_set_variations(handle(), values.data(), static_cast<unsigned>(values.size()));
}

bool Typeface::has_table(const char* tag) const {
    const Owned<hb_blob_t> table(
        hb_face_reference_table(hb_font_get_face(handle()), hb_tag_from_string(tag, -1)), hb_blob_destroy);
    return hb_blob_get_length(table.get()) > 0;
}

std::optional<hb_codepoint_t> Typeface::find(char32_t character) const {
    hb_codepoint_t glyph = 0;
    if (hb_font_get_nominal_glyph(handle(), character, &glyph) == 0) return std::nullopt;
    return glyph;
}

Outline Typeface::outline(hb_codepoint_t glyph, int size) const {
    Pen pen{size / double{units_per_em_}};
    hb_font_get_glyph_shape(handle(), glyph, drawing_.get(), &pen);
    return std::move(pen.outline);
}

float Typeface::advance(hb_codepoint_t glyph) const {
    return to_ems(hb_font_get_glyph_h_advance(handle(), glyph));
}

cooked::LineMetrics Typeface::metrics() const {
    const auto metric = [&](hb_ot_metrics_tag_t tag) {
        hb_position_t units = 0;
        hb_ot_metrics_get_position_with_fallback(handle(), tag, &units);
        return to_ems(units);
    };
    // Older fonts do not state these, and HarfBuzz's own guess uses round letters, which overshoot.
    const auto height = [&](hb_ot_metrics_tag_t tag, char32_t letter) {
        hb_position_t units = 0;
        hb_glyph_extents_t extents{};
        hb_ot_metrics_get_position(handle(), tag, &units);
        if (const auto glyph = find(letter)) hb_font_get_glyph_extents(handle(), *glyph, &extents);
        return to_ems(units > 0 ? units : extents.y_bearing);
    };
    const float ascender = metric(HB_OT_METRICS_TAG_HORIZONTAL_ASCENDER);
    const float descender = metric(HB_OT_METRICS_TAG_HORIZONTAL_DESCENDER);
    return {ascender,
            descender,
            ascender - descender + metric(HB_OT_METRICS_TAG_HORIZONTAL_LINE_GAP),
            height(HB_OT_METRICS_TAG_CAP_HEIGHT, 'H'),
            height(HB_OT_METRICS_TAG_X_HEIGHT, 'x'),
            metric(HB_OT_METRICS_TAG_UNDERLINE_OFFSET),
            metric(HB_OT_METRICS_TAG_UNDERLINE_SIZE)};
}

}  // namespace kiln::processors::font
