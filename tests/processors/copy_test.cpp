#include "tests/processors/host.hpp"

#include <doctest/doctest.h>

namespace kiln::tests {

TEST_CASE("copy keeps the bytes and the executable bit") {
    for (const std::size_t size : {0U, 1U, (2U << 20) + 5}) {
        std::string bytes;
        while (bytes.size() < size) bytes.push_back(static_cast<char>(bytes.size() % 251));
        Action action{"copy", "in", "out", {{"in", bytes}}};
        if (size == 1) action.executable = {"in"};
        const Result result = run(action);
        CHECK(result.ok);
        CHECK((result.output == bytes));
        CHECK(result.executable == (size == 1));
    }
}

}  // namespace kiln::tests
