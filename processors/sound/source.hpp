// Decodes the action's input, a block at a time.
#pragma once

#include "processors/sound/container.hpp"
#include "processors/sound/input_file.hpp"
#include "processors/sound/mixer.hpp"

#include <sndfile.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>

namespace kiln::processors::sound {

// In frames. The end is the first frame that is not played.
struct Loop {
    std::int64_t start = 0;
    std::int64_t end = 0;
};

class Source {
public:
    explicit Source(const sdk::Reader& context);
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;

    int rate() const { return info_.samplerate; }
    Layout layout() const;
    // Warns of a loop that does not fit the sound's length, and leaves it out.
    std::optional<Loop> loop(std::int64_t frames) const;

    // Passes the whole sound to `take` as interleaved samples, and returns its length in frames.
    std::int64_t decode(const std::function<void(std::span<const float>)>& take);

private:
    bool is(int container) const { return (info_.format & SF_FORMAT_TYPEMASK) == container; }
    void open();
    // Throws whatever went wrong in libsndfile's last call.
    void check() const;
    sf_count_t read(void* bytes, sf_count_t count) noexcept;

    const sdk::Reader& context_;
    InputFile file_;
    Tags tags_;
    sf_count_t position_ = 0;
    std::exception_ptr failure_;  // Cannot be thrown through the C library
    SF_INFO info_{};
    std::unique_ptr<SNDFILE, decltype(&sf_close)> decoder_{nullptr, sf_close};
};

}  // namespace kiln::processors::sound
