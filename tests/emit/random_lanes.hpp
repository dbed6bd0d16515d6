#pragma once

#include <string>

#include "helpers/random_choices.hpp"

namespace outboard::test {

/// A program of several parallel loops, named `i0`, `i1` and so on, whose iterations branch, loop,
/// check and reach memory each in their own way. Its scalars are a length of at most 37, and a
/// `limit` that fails no check if it is 1000. No operation has more than one right result.
std::string random_lanes(Choices& choose, int loops);

}  // namespace outboard::test
