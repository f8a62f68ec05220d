// Measures the BC7 encoder against stb's high-quality BC3, in CPU time on one core:
//
//   kiln_bench_bc7 FOLDER [fast|normal|best]...
//
// Takes the PNG and JPEG files under FOLDER whose sides are divisible by four. PSNR is over all their RGBA
// bytes together. Fails if two instruction sets give different bytes.
#include "processors/texture/bc7/bc7.hpp"
#include "tests/processors/bc7_decoder.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>
#include <stb/stb_dxt.h>
#include <stb/stb_image.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>

namespace {

namespace bc7 = kiln::processors::texture::bc7;
using Bytes = std::vector<std::uint8_t>;

constexpr std::array<std::string_view, 3> effort_names{"fast", "normal", "best"};

// Empty if the file is not one to measure.
Bytes load_blocks(const std::filesystem::path& file) {
    if (file.extension() != ".png" && file.extension() != ".jpg") return {};
    int width = 0, height = 0;
    const std::unique_ptr<stbi_uc, void (*)(void*)> image(
        stbi_load(file.c_str(), &width, &height, nullptr, 4), stbi_image_free);
    if (!image) throw std::runtime_error(fmt::format("{}: {}", file.string(), stbi_failure_reason()));
    if (width % 4 != 0 || height % 4 != 0) return {};
    Bytes pixels;
    for (std::ptrdiff_t top = 0; top < height; top += 4)
        for (std::ptrdiff_t left = 0; left < width; left += 4)
            for (std::ptrdiff_t y = top; y < top + 4; ++y)
                std::copy_n(image.get() + 4 * (y * width + left), 16, std::back_inserter(pixels));
    return pixels;
}

double seconds_of(auto work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

struct Tally {
    void add(const Bytes& pixels, const std::vector<std::int64_t>& targets) {
        Bytes blocks(pixels.size() / 4), expected;
        for (const std::int64_t target : targets) {
            hwy::SetSupportedTargetsForTest(target);
            seconds[target] += seconds_of([&] { bc7::encode(pixels, blocks, effort); });
            if (expected.empty()) expected = blocks;
            if (blocks != expected)
                throw std::runtime_error(fmt::format("{} gives other bytes", hwy::TargetName(target)));
        }
        const Bytes decoded = kiln::tests::decode_bc7(blocks);
        for (std::size_t i = 0; i < pixels.size(); ++i)
            squared_error += (pixels[i] - decoded[i]) * (pixels[i] - decoded[i]);
    }

    bc7::Effort effort;
    std::int64_t squared_error = 0;
    std::map<std::int64_t, double> seconds;  // By instruction set
};

void measure(const std::filesystem::path& folder, std::vector<Tally> tallies) {
    const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
    int images = 0;
    double megapixels = 0, stb_seconds = 0;
    // The encoders take turns, so that other load on the machine slows them alike.
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        const Bytes pixels = load_blocks(entry.path());
        if (pixels.empty()) continue;
        ++images;
        megapixels += static_cast<double>(pixels.size()) / 4e6;
        Bytes blocks(pixels.size() / 4);
        stb_seconds += seconds_of([&] {
            for (std::size_t at = 0; at < blocks.size(); at += 16)
                stb_compress_dxt_block(&blocks[at], &pixels[4 * at], 1, STB_DXT_HIGHQUAL);
        });
        for (Tally& tally : tallies) tally.add(pixels, targets);
    }
    if (images == 0)
        throw std::runtime_error(
            fmt::format("{} has no images with sides divisible by four", folder.string()));

    fmt::print("{} images, {:.2f} Mpx; stb BC3 does {:.1f} Mpx/s\n", images, megapixels,
               megapixels / stb_seconds);
    fmt::print("effort  target   PSNR dB    Mpx/s  speed / stb's\n");
    for (const Tally& tally : tallies) {
        const double psnr =
            10 * std::log10(255 * 255 * 4e6 * megapixels / static_cast<double>(tally.squared_error));
        for (const auto& [target, seconds] : tally.seconds)
            fmt::print("{:8}{:8}{:8.3f}{:9.1f}{:15.3f}\n",
                       effort_names[static_cast<std::size_t>(tally.effort)], hwy::TargetName(target), psnr,
                       megapixels / seconds, stb_seconds / seconds);
    }
}

}  // namespace

int main(int count, char** arguments) try {
    const char* usage = "usage: kiln_bench_bc7 FOLDER [fast|normal|best]...";
    if (count < 2) throw std::runtime_error(usage);
    std::vector<std::string_view> names(arguments + 2, arguments + count);
    if (names.empty()) names.assign(effort_names.begin(), effort_names.end());
    std::vector<Tally> tallies;
    for (const std::string_view name : names) {
        const auto* found = std::ranges::find(effort_names, name);
        if (found == effort_names.end()) throw std::runtime_error(usage);
        tallies.push_back({static_cast<bc7::Effort>(found - effort_names.begin())});
    }
    measure(arguments[1], std::move(tallies));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
