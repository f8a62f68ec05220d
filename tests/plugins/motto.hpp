// A shared library that only the `banner` plugin uses, built twice with different texts.
#pragma once

namespace kiln::tests {

const char* motto();

}  // namespace kiln::tests
