#include "outboard/array/jit.hpp"

#include <algorithm>

#include "array/build.hpp"
#include "array/control.hpp"
#include "array/form.hpp"
#include "array/function.hpp"
#include "array/rebinding.hpp"
#include "ir/build.hpp"
#include "support/error.hpp"

namespace outboard::array {
namespace {

thread_local Rebindings* innermost_rebindings = nullptr;

constexpr const char* stop_name = "stop";

/// Thrown when a body has assigned to a variable that was not being carried.
struct Discovery {};

/// Passes the C++ variables that a loop or a branch rebinds through its trace.
class Carrier {
 public:
  /// `construct` traces the loop or the branch, calling `run` for each body.
  void carry(const std::function<Variables(Variables)>& construct) {
    while (true) {
      const Variables before = detached(taken());
      const std::size_t count = handles_.size();
      try {
        give_back(construct(attached(before)));
        return;
      } catch (const Discovery&) {
        give_back(attached(before));
        if (handles_.size() == count) throw;
      }
    }
  }

  Variables run(Variables variables, const std::function<void()>& body) {
    give_back(std::exchange(variables, {}));
    const std::size_t count = handles_.size();
    {
      Rebindings rebindings;
      for (const Array* handle : handles_) Rebindings::constructed(handle);
      // Those that were not carried get their values back, however the body ends.
      const auto undo = [&] {
        for (const auto& [handle, old] : rebindings.assigned) *handle = Array(old);
      };
      try {
        body();
      } catch (...) {
        undo();
        throw;
      }
      undo();
      for (const auto& entry : rebindings.assigned) handles_.push_back(entry.first);
    }
    if (handles_.size() > count) throw Discovery{};
    return taken();
  }

 private:
  static std::string name_of(std::size_t number) { return fmt::format("x{}", number); }

  Variables taken() {
    Variables variables;
    for (Array* handle : handles_)
      variables.emplace(name_of(variables.size()), std::exchange(*handle, Array()));
    return variables;
  }

  void give_back(const Variables& variables) {
    for (std::size_t i = 0; i < handles_.size(); ++i) {
      const auto found = variables.find(name_of(i));
      if (found == variables.end()) continue;
      if (const auto* conflict = std::get_if<Conflict>(&found->second)) {
        fail(Error::Kind::unsupported, {},
             "a variable is {}.\nGive it one type and rank on all paths.", conflict->reason);
      }
      *handles_[i] = std::get<Array>(found->second);
    }
  }

  std::vector<Array*> handles_;
};

Array negation(const Array& condition) {
  return operation("condition", [&] { return scalar(!truth_of(condition), DType::boolean, true); });
}

bool is_true(const Array& condition) { return !negation(condition).item<bool>(); }

std::vector<Argument> arguments_of(const std::vector<Lent>& lent) {
  std::vector<Argument> given;
  for (const Lent& one : lent) given.push_back(one.argument());
  return given;
}

Function::Body giving(const detail::Traced::Body& body) {
  return [&body](const std::vector<Array>& traced) { give(0, body(traced)); };
}

}  // namespace

Rebindings::Rebindings() : outer_(std::exchange(innermost_rebindings, this)) {}
Rebindings::~Rebindings() { innermost_rebindings = outer_; }

void Rebindings::constructed(const Array* array) noexcept {
  if (innermost_rebindings != nullptr) innermost_rebindings->own_.insert(array);
}

void Rebindings::destroyed(const Array* array) noexcept {
  for (Rebindings* level = innermost_rebindings; level != nullptr; level = level->outer_) {
    if (level->own_.erase(array) > 0) return;
    std::erase_if(level->assigned, [&](const auto& entry) { return entry.first == array; });
  }
}

void Rebindings::about_to_assign(Array* array) {
  if (innermost_rebindings == nullptr || innermost_rebindings->own_.contains(array)) return;
  auto& assigned = innermost_rebindings->assigned;
  if (std::ranges::none_of(assigned, [&](const auto& entry) { return entry.first == array; }))
    assigned.emplace_back(array, array->value());
}

}  // namespace outboard::array

namespace outboard::detail {

using namespace array;

Traced::Traced(const JitOptions& options) : function_(std::make_shared<Function>(options)) {}

Traced::Traced(const Traced& original, const StatePointer& state)
    : function_(std::make_shared<Function>(original.function_->options(), state)) {}

StatePointer Traced::state_for(const std::vector<Array>& arguments, const Body& body) const {
  const std::vector<Lent> lent(arguments.begin(), arguments.end());
  return function_->state_for(arguments_of(lent), giving(body), "function");
}

std::vector<Array> Traced::operator()(const std::vector<Array>& arguments, const Body& body) const {
  if (is_tracing()) return body(arguments);
  Results results;
  {
    const std::vector<Lent> lent(arguments.begin(), arguments.end());
    const std::vector<Argument> given = arguments_of(lent);
    const Function::Variant* variant = function_->find(given);
    if (variant == nullptr) variant = &function_->add(given, giving(body));
    results = run(*variant, given);
  }
  std::vector<Array> arrays;
  for (const Returned& result : results.values)
    arrays.push_back(
        to_array(results, result, result.argument ? arguments[*result.argument] : Array()));
  return arrays;
}

}  // namespace outboard::detail

namespace outboard {

using namespace array;

void repeat(const Array& begin, const Array& end, const std::function<void(const Array&)>& body) {
  if (!is_tracing()) {
    const auto bound = [](const Array& given) {
      return operation("repeat", [&] { return integer(index_of(given)); }).item<std::int64_t>();
    };
    for (std::int64_t i = bound(begin), last = bound(end); i < last; ++i) body(i);
    return;
  }
  const Steps steps{Steps::Range{begin, end}};
  Carrier carrier;
  carrier.carry([&](Variables entering) {
    return iterate(steps, std::move(entering), [&](const Array& index, Variables variables) {
      return carrier.run(std::move(variables), [&] { body(index); });
    });
  });
}

void repeat_while(const std::function<Array()>& condition, const std::function<void()>& body) {
  if (!is_tracing()) {
    while (is_true(condition())) body();
    return;
  }
  const Array stop_at_first = negation(condition());
  Carrier carrier;
  carrier.carry([&](Variables entering) {
    entering.emplace(stop_name, stop_at_first);
    return iterate({.stop = stop_name}, std::move(entering),
                   [&](const Array&, Variables variables) {
                     std::shared_ptr<const Value> stop;
                     Variables result = carrier.run(std::move(variables), [&] {
                       body();
                       stop = negation(condition()).value();
                     });
                     result.emplace(stop_name, Array(stop));
                     return result;
                   });
  });
}

void when(const Array& condition, const std::function<void()>& then,
          const std::function<void()>& otherwise) {
  const auto arm = [&](bool taken) {
    if (const auto& action = taken ? then : otherwise) action();
  };
  if (!is_tracing()) return arm(is_true(condition));
  const Array test(condition.value());
  Carrier carrier;
  const auto path = [&](bool taken) {
    return [&, taken](Variables variables) {
      return carrier.run(std::move(variables), [&] { arm(taken); });
    };
  };
  carrier.carry([&](Variables entering) {
    return branch(test, std::move(entering), path(true), path(false));
  });
}

}  // namespace outboard
