#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "array/arguments.hpp"

// What a call does around compiled code, as the reader has laid it out. A call's arguments are the
// first of its objects. Steps fetch more, such as globals and attributes, and check each.

namespace outboard::python {

using Objects = std::pmr::vector<nb::object>;

/// As `Step` in outboard/_jit/outside.py, which says what each word means.
struct Step {
  enum class Fetch : std::uint8_t { again, constant, item, attribute, apply };
  enum class Test : std::uint8_t { none, identical, equal, type, length, same, other, argument };

  Fetch fetch;
  std::size_t from;
  nb::object key;
  Test test;
  nb::object expected;
  std::size_t number;
};

std::vector<Step> steps_from(const nb::list& rows);

/// Whether every test passed. Each step adds one object. `missing` stands for what is not there.
bool follow(const std::vector<Step>& steps, nb::handle missing, Objects& objects,
            Arguments& arguments);

/// Makes a call's result by a recipe, which is described in outboard/_jit/results.py.
nb::object assemble(nb::handle recipe, const Objects& values, const Objects& objects);

}  // namespace outboard::python
