#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace outboard::cpu {

/// A shared library of generated code, loaded for as long as this object lives.
class Module {
 public:
  /// Loads the library whose bytes are `image`. `copy` may name a file that holds the same library,
  /// which is preferred since profilers and debuggers can read it; no file is needed, though.
  explicit Module(std::string_view image, const std::string& copy = "");

  /// The address of a function or variable, which must exist.
  [[nodiscard]] void* symbol(const char* name) const;

 private:
  struct Unload {
    void operator()(void* handle) const;
  };
  std::unique_ptr<void, Unload> handle_;
};

}  // namespace outboard::cpu
