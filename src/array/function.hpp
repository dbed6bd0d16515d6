#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/placement.hpp"
#include "outboard/array/jit.hpp"

namespace outboard::ir {
struct Program;
}

namespace outboard::program {
struct Signature;
}

namespace outboard::array {

struct Storage;

/// A number or an array, for the length of one call.
struct Argument {
  enum class Form : std::uint8_t { weak_number, number, array };

  Form form = Form::array;
  DType dtype = DType::float64;
  bool writable = true;
  /// A number's bytes, or element [0, 0, ...].
  void* data = nullptr;
  std::span<const std::int64_t> shape{};
  /// In bytes. They and `data` must be multiples of the size of the type, or of its parts.
  std::span<const std::int64_t> strides{};
  /// Arrays with the same positive number are known not to overlap, like the fields of a record.
  int family = 0;
  /// An `Array`'s. Then `data` only tells where the elements have their home.
  Storage* storage = nullptr;
};

Argument::Form form_of(const Array& array);

/// What a front door knows of a call besides its arguments' values. It may say nothing.
struct Provenance {
  struct Source {
    std::string path;
    int rank = 0;  ///< Orders those that the caller passes. It is negative for the others.
    std::size_t record_axes = 0;
  };
  std::vector<Source> sources{};  ///< For each argument.
  /// Its constants, returns, failures and objections, and the names of its callbacks.
  std::shared_ptr<const program::Signature> rest{};
};

/// A number or an array that a call gave back.
struct Returned {
  Argument::Form form = Argument::Form::array;
  /// A number's bytes are at `first` too. For a view of an argument or of what the function holds,
  /// `first` owns nothing.
  Strided elements;
  std::optional<std::size_t> argument{};  ///< The one that it is a view of.
  /// Or its storage, if the function holds that, or if results share it on an accelerator's run.
  std::shared_ptr<Storage> held{};
  /// Or that of all the memory, if the call allocated it on such a run.
  std::shared_ptr<runtime::Residence> residence{};
};

struct Results {
  std::int64_t site = -1;  ///< That of the `give` that was reached, if any was.
  std::vector<Returned> values;
  Placement placement{};  ///< Of the call.
};

/// In a trace: these are the function's results. It must go on to its end without further effects.
void give(std::int64_t site, const std::vector<Array>& values);

/// A function, compiled for each kind of arguments that it has met. A kind fixes the types and
/// ranks, which axes have length 1, the order and density in memory, which arrays overlap, and the
/// trace's guards. It may be used from several threads at once.
class Function {
 public:
  class Variant;
  using Body = std::function<void(std::vector<Array>)>;

  /// With a state, it follows that program's schedule.
  explicit Function(JitOptions options, detail::StatePointer state = {});
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  /// Null if none fits.
  [[nodiscard]] const Variant* find(std::span<const Argument> arguments) const;
  /// Traces the body for these arguments, and compiles it. A `PathEnded` ends the trace; any other
  /// exception passes through.
  const Variant& add(std::span<const Argument> arguments, const Body& body);
  /// Traces it in the same way, but compiles nothing, and gives the program behind the call.
  [[nodiscard]] detail::StatePointer state_for(
      std::span<const Argument> arguments, const Body& body, const std::string& name,
      const std::function<Provenance()>& provenance = {}) const;
  [[nodiscard]] const JitOptions& options() const;

 private:
  struct Data;
  void trace(Variant& variant, std::span<const Argument> arguments, const Body& body) const;

  std::unique_ptr<Data> data_;
};

/// Runs on the device that the function names, else where its arrays were put, else on the default
/// one. `poll` is called now and then in a long run, and may throw to stop it. Results come home
/// for those who use their memory, and not `to_array`.
Results run(const Function::Variant& variant, std::span<const Argument> arguments,
            const std::function<void()>& poll = {}, bool results_come_home = false);

/// An `Array` as an argument, for as long as this lives.
class Lent {
 public:
  explicit Lent(const Array& array);
  [[nodiscard]] Argument argument() const;

 private:
  Argument::Form form_;
  Strided elements_;
  std::shared_ptr<Storage> storage_;
};

/// One of the results, which stays where it is. `argument` is the one that it is a view of, if any.
Array to_array(const Results& results, const Returned& result, const Array& argument);

/// The program that a variant was compiled from.
const ir::Program& program_of(const Function::Variant& variant);

}  // namespace outboard::array
