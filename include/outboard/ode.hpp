#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "outboard/array.hpp"

/// Initial value problems, with the arguments and results of SciPy's `solve_ivp`.
namespace outboard::ode {

/// A function of time and state: any callable that takes `Array`s as `f(t, y)` or `f(t, y, p)`, and
/// so on for each of `Options::args`. It returns an `Array`, or a tuple, a `std::array` or a vector
/// of them, which are stacked. As for `jit`, it is run to record what it does, and the arrays that
/// it holds are used in place.
class Function {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, Function>)
  Function(Callable callable)
      : call_(std::make_shared<const Call>(
            adapted<2>(std::make_shared<Callable>(std::move(callable))))) {}

  /// Takes t, y, and the further arguments.
  Array operator()(const std::vector<Array>& arguments) const { return (*call_)(arguments); }
  /// Whether one is a copy of the other.
  friend bool operator==(const Function&, const Function&) = default;

 private:
  using Call = std::function<Array(const std::vector<Array>&)>;
  template <std::size_t>
  using Argument = const Array&;

  static void require_count(std::size_t taken, std::size_t given);

  template <class Callable, std::size_t... i>
  static constexpr bool takes(std::index_sequence<i...> /*positions*/) {
    return std::invocable<Callable&, Argument<i>...>;
  }

  template <std::size_t count, class Callable>
  static Call adapted(const std::shared_ptr<Callable>& callable) {
    static_assert(count <= 16, "the function must take t, y, and up to 14 more Arrays");
    if constexpr (!takes<Callable>(std::make_index_sequence<count>())) {
      return adapted<count + 1>(callable);
    } else {
      return [callable](const std::vector<Array>& arguments) -> Array {
        require_count(count, arguments.size());
        return [&]<std::size_t... i>(std::index_sequence<i...>) -> Array {
          const auto& result = (*callable)(arguments[i]...);
          if constexpr (std::is_convertible_v<decltype(result), Array>) {
            return result;
          } else {
            return array_of(detail::flattened(result));
          }
        }(std::make_index_sequence<count>());
      };
    }
  }

  std::shared_ptr<const Call> call_;
};

/// The times at which a function of the solution crosses zero.
struct Event {
  Function function;
  int terminal = 0;      ///< The solve ends at the event of this number, unless that is 0.
  double direction = 0;  ///< If positive, only rising crossings count; if negative, falling ones.
};

struct Options {
  /// "RK4", "RK45", "Tsit5", "DOP853", or for stiff problems "Rodas".
  std::string method = "RK45";
  /// The times at which to keep the solution. Without them, every step is kept.
  std::optional<std::vector<double>> t_eval{};
  bool dense_output = false;
  std::vector<Event> events{};
  std::vector<Array> args{};
  double rtol = 1e-3;
  Array atol = 1e-6;  ///< A number, or an array that broadcasts to the state's shape.
  std::optional<double> first_step{};
  double max_step = std::numeric_limits<double>::infinity();
  std::optional<double> dt{};  ///< RK4's step.
  std::int64_t max_steps = std::numeric_limits<std::int64_t>::max();
  std::string device{};
};

/// The solution at any time.
class DenseOutput {
 public:
  /// Takes a number or a vector of times, and gives [state...] or [state..., time].
  Array operator()(const Array& t) const;
  /// Where its steps meet, from the start to the end.
  [[nodiscard]] const Array& ts() const { return pieces_.front(); }

 private:
  friend class Solver;
  explicit DenseOutput(std::vector<Array> pieces) : pieces_(std::move(pieces)) {}

  std::vector<Array> pieces_;
};

struct Result {
  Array t;
  Array y;  ///< [state..., time]
  std::optional<DenseOutput> sol{};
  std::vector<Array> t_events{};  ///< For each of the events.
  std::vector<Array> y_events{};  ///< The same, each as [time, state...].
  std::int64_t nfev = 0;          ///< Evaluations of the right-hand side.
  std::int64_t njev = 0;          ///< Those of its Jacobian.
  std::int64_t nlu = 0;           ///< Matrices factored.
  int status = 0;                 ///< 0 at the span's end, 1 at an event, and -1 after a failure.
  std::string message{};
  bool success = true;
};

/// All but `t` have the members along their first axis. The statuses and counts are int32.
class Ensemble {
 public:
  Array t;
  Array y;       ///< [member, state..., time], with NaN at the times that a member did not reach.
  Array status;  ///< 0 at the span's end, and -1 after a failure.
  Array nfev;
  Array nsteps;  ///< The steps that were accepted.
  Array nrejected;

  /// Whether every member reached the end.
  [[nodiscard]] bool success() const;
  /// Why that member's solve ended.
  [[nodiscard]] std::string message(std::int64_t member) const;

 private:
  friend class Solver;
  Ensemble(Array times, const std::vector<Array>& results);

  Array outcomes_;
};

/// A right-hand side that keeps its programs, so that solving again records and compiles nothing.
/// Only another method, device, or kind of output or of arrays needs a new program, as do events
/// whose `Function`s are not copies of earlier ones. Copies share the programs.
class Solver {
 public:
  explicit Solver(Function f);
  Result operator()(std::pair<double, double> t_span, const Array& y0,
                    const Options& options = {}) const;
  /// As `solve_ensemble`.
  [[nodiscard]] Ensemble ensemble(std::pair<double, double> t_span, const Array& y0s,
                                  const std::optional<Array>& params = {},
                                  const Options& options = {}) const;

 private:
  struct Data;
  std::shared_ptr<Data> data_;
};

/// Solves dy/dt = f(t, y) from y0 at the first of two times to the second. A failure to go on is
/// not an error: the result has a status, and the solution so far.
inline Result solve_ivp(const Function& f, std::pair<double, double> t_span, const Array& y0,
                        const Options& options = {}) {
  return Solver(f)(t_span, y0, options);
}

/// Solves dy/dt = f(t, y, p) for many members, each with its own steps and status. `y0s` is
/// [member, state] and `params` is [member, parameter]. One of them may lack the first axis, and is
/// then shared. Without `params`, f takes no p. The solution is kept at `t_eval`, or else only at
/// the end. There are no events, and no dense output.
inline Ensemble solve_ensemble(const Function& f, std::pair<double, double> t_span,
                               const Array& y0s, const std::optional<Array>& params = {},
                               const Options& options = {}) {
  return Solver(f).ensemble(t_span, y0s, params, options);
}

}  // namespace outboard::ode
