#include "program/viewer/survey.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "compile/jobs.hpp"
#include "ir/build.hpp"
#include "placement/work.hpp"

namespace outboard::program::viewer {

using namespace ir;

using analysis::Interval;

namespace {

/// Of an operator whose result is real. A function such as `sin` counts as one.
double flops_of(OpCode code) {
  using enum OpCode;
  if (code == fma) return 2;
  return code == neg || code == abs || code == copysign || code == select || code == cast ? 0 : 1;
}

double flops_of(const Call& call, const Values& values) {
  using placement::Family;
  if (!info(call.routine).in_library()) return 0;
  std::vector<std::int64_t> scalars;
  for (const Expr& scalar : call.scalars)
    scalars.push_back(values(scalar).value_or(Interval{}).high);
  const Stack first = stack_in(scalars, 0);
  const Stack second = stack_in(scalars, 1);
  const std::int64_t rows = first.shape[1];
  const auto of = [&](Family family, std::array<std::int64_t, 3> sizes, std::int64_t batch) {
    const bool is_complex = std::min(first.parts, second.parts) == 2;
    return 2 * multiply_adds(placement::RoutineWork{family, {Type::f64, is_complex}, sizes, batch});
  };
  const std::int64_t levels = stack_in(scalars, call.buffers.size() - 1).shape[0];
  const auto factoring = [&] { return of(Family::factor, {rows, rows, 1}, levels); };
  switch (call.routine) {
    case Routine::gemm: return of(Family::product, {rows, second.shape[2], first.shape[2]}, levels);
    case Routine::solve:
      return factoring() + of(Family::product, {rows, second.shape[2], rows}, levels);
    case Routine::determinant: return factoring();
    case Routine::cholesky: return factoring() / 2;
    case Routine::fft:
      return of(Family::fourier, {scalars[2 * stack_scalars], 1, 1}, levels * rows);
    default: return 0;
  }
}

Buffer without_halo(Buffer buffer) {
  buffer.layout.halo.clear();
  return buffer;
}

/// What some expressions ask for, up to their reductions.
struct Parts {
  std::vector<Expr> loads;
  std::vector<Expr> reductions;
  std::array<double, 2> flops{};

  explicit Parts(std::vector<Expr> roots) {
    std::ranges::reverse(roots);
    std::unordered_set<Expr> seen;
    while (!roots.empty()) {
      const Expr node = roots.back();
      roots.pop_back();
      if (!seen.insert(node).second) continue;
      std::vector<Expr> inner = children(node);
      if (node.as<Load>() != nullptr) loads.push_back(node);
      if (node.as<Reduce>() != nullptr) {
        reductions.push_back(node);
        inner.pop_back();
      }
      if (node.as<Op>() != nullptr && is_real(node.type()))
        flops[node.type() == Type::f64 ? 1 : 0] += flops_of(node.as<Op>()->code);
      roots.insert(roots.end(), inner.rbegin(), inner.rend());
    }
  }
};

/// It goes through the program once with intervals, for the regions, and then along each path.
class Surveyor {
 public:
  Surveyor(const ir::Program& program, const Values& values, int paths)
      : buffers_(all_buffers(program)), values_(values), overall_(values) {
    for (const Stmt& job : compile::jobs_in(program.body))
      tallies_[&job.node()].locals = declared_in({job});
    between_jobs(program.body, {});
    for (int path = 0; path < paths; ++path) {
      path_ = path;
      values_ = values;
      between_jobs(program.body, {});
    }
  }

  Survey finish() {
    for (auto& [job, tally] : tallies_) {
      Effort& effort = tally.effort;
      for (Effort::Flow& flow : effort.flows) {
        flow.direct /= tally.visits;
        flow.indirect /= tally.visits;
        effort.is_guess |= !flow.region.has_size();
      }
      effort.narrow_flops /= tally.visits;
      effort.wide_flops /= tally.visits;
      survey_.jobs.emplace(job, std::move(effort));
    }
    return std::move(survey_);
  }

 private:
  struct Tally {
    Effort effort;
    SymbolSet locals;
    double visits = 0;
  };
  /// How often the statement at hand runs in one run of the job.
  struct Weight {
    double times = 1;
    bool is_conditional = false;
  };

  [[nodiscard]] static Bounds trips(const Values& values, const Range& range, std::int64_t step) {
    const Bounds begin = values(range.begin);
    const Bounds end = values(range.end);
    if (!begin || !end) return std::nullopt;
    const auto of = [&](std::int64_t length) {
      return std::max<std::int64_t>((length + step - 1) / step, 0);
    };
    return Interval{of(end->low - begin->high), of(end->high - begin->low)};
  }

  static void take_all(Values& values, const Range& range, std::int64_t step) {
    const Bounds count = trips(values, range, step);
    if (!count) return values.set(range.var, {});
    const Interval begin = *values(range.begin);
    const std::int64_t last =
        std::min(begin.high + (count->high - 1) * step, values(range.end)->high - 1);
    values.set(range.var, Interval{begin.low, std::max(last, begin.low)});
  }

  /// Steps of irrational length spread the paths evenly over the iterations of all depths together.
  void take_one(const Range& range, std::int64_t step) {
    static constexpr std::array primes{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    const Bounds count = trips(values_, range, step);
    if (!count) return values_.set(range.var, {});
    const double turns = 0.5 + path_.value_or(0) * std::sqrt(primes[depth_ % primes.size()]);
    const auto taken =
        static_cast<std::int64_t>(std::fmod(turns, 1.0) * static_cast<double>(count->high));
    const std::int64_t value = values_(range.begin)->low + taken * step;
    values_.set(range.var, Interval{value, value});
  }

  void between_jobs(const Body& body, std::optional<std::int64_t> steps) {
    for (const Stmt& stmt : body) {
      if (const auto job = tallies_.find(&stmt.node()); job != tallies_.end()) {
        job_ = &job->second;
        job_->visits += path_ ? 1 : 0;
        if (stmt.as<For>() != nullptr && goes_through_steps(*stmt.as<For>()))
          job_->effort.steps = steps;
        within_job({stmt}, {});
        continue;
      }
      values_.pass_between_jobs(stmt);
      if (!path_) note_control(stmt);
      const auto* loop = stmt.as<For>();
      if (loop != nullptr) take_one(loop->range, loop->step);
      std::optional<std::int64_t> inner_steps = loop != nullptr ? std::nullopt : steps;
      if (const Call* pace = pace_of(stmt)) {
        for (const Stmt& inner : stmt.as<While>()->body) values_.pass(inner);
        if (const Bounds all = values_(pace->scalars[1])) inner_steps = all->high;
      }
      depth_ += loop != nullptr ? 1 : 0;
      for (const Body* inner : bodies(stmt)) between_jobs(*inner, inner_steps);
      depth_ -= loop != nullptr ? 1 : 0;
    }
  }

  [[nodiscard]] static bool goes_through_steps(const For& loop) {
    return loop.kind == LoopKind::pipelined || loop.kind == LoopKind::serial;
  }

  void note_control(const Stmt& stmt) {
    // The first step says nothing of the others.
    if (stmt.as<Store>() == nullptr) overall_.pass(stmt);
    if (const auto* loop = stmt.as<For>()) {
      survey_.controls[&stmt.node()] = trips(overall_, loop->range, loop->step);
      take_all(overall_, loop->range, loop->step);
    }
    if (const auto* branch = stmt.as<If>())
      survey_.controls[&stmt.node()] = overall_(branch->condition);
  }

  void within_job(const Body& body, Weight weight) {
    for (const Stmt& stmt : body) {
      if (const auto* map = stmt.as<Map>()) {
        within_map(stmt, map->ranges, weight);
        continue;
      }
      if (!is_any<Prefetch, Alloc>(stmt)) evaluate(parts_of(stmt), weight);
      values_.pass(stmt);
      if (const auto* loop = stmt.as<For>()) {
        repeat(loop->range, loop->step, loop->body, weight,
               [&](Weight inner) { within_job(loop->body, inner); });
      } else if (const auto* branch = stmt.as<If>()) {
        within_branch(*branch, weight);
      } else {
        job_->effort.is_guess |= stmt.as<While>() != nullptr;
        move_data(stmt, weight);
        for (const Body* inner : bodies(stmt)) within_job(*inner, weight);
      }
    }
  }

  void within_map(const Stmt& stmt, std::span<const Range> ranges, Weight weight) {
    if (!ranges.empty()) {
      return repeat(ranges[0], 1, {}, weight,
                    [&](Weight inner) { within_map(stmt, ranges.subspan(1), inner); });
    }
    evaluate(parts_of(stmt), weight);
    for (const Store& each : stmt.as<Map>()->stores) store(each, weight);
  }

  void within_branch(const If& branch, Weight weight) {
    const Bounds holds = values_(branch.condition);
    job_->effort.is_guess |= !holds;
    weight.is_conditional |= !holds;
    if (!holds && !branch.otherwise.empty()) weight.times /= 2;
    for (const bool arm : {true, false}) {
      const bool is_taken = !is_point(holds) || (holds->low != 0) == arm;
      if (is_taken || !path_)
        within_job(arm ? branch.then : branch.otherwise,
                   {is_taken ? weight.times : 0, weight.is_conditional});
    }
  }

  void repeat(const Range& range, std::int64_t step, const Body& body, Weight weight,
              const std::function<void(Weight)>& visit) {
    const Bounds count = trips(values_, range, step);
    job_->effort.is_guess |= !count;
    weight.times *= count ? static_cast<double>(count->high) : guess_trips(range, body, weight);
    if (path_ && weight.times == 0) return;
    path_ ? take_one(range, step) : take_all(values_, range, step);
    ++depth_;
    visit(weight);
    --depth_;
  }

  /// The runs of a loop whose bounds are data are taken to go once along the axis that it indexes,
  /// as the rows of a sparse matrix do between them.
  double guess_trips(const Range& range, const Body& body, Weight weight) {
    Bounds length;
    for_each_stmt(body, [&](const Stmt& stmt) {
      for (const Expr& node : parts_of(stmt).loads) {
        const auto& [buffer, indices] = *node.as<Load>();
        const auto axis = std::ranges::find(indices, Expr(range.var));
        if (!length && axis != indices.end())
          length = values_(buffers_.at(buffer).shape[axis - indices.begin()]);
      }
    });
    return length && weight.times > 0 ? static_cast<double>(length->high) / weight.times : 1;
  }

  const Parts& parts_of(const Stmt& stmt) {
    const auto found = parts_.find(&stmt.node());
    if (found != parts_.end()) return found->second;
    return parts_.emplace(&stmt.node(), Parts(expressions(stmt))).first->second;
  }

  void evaluate(const Parts& parts, Weight weight) {
    count_flops(Type::f32, parts.flops[0] * weight.times);
    count_flops(Type::f64, parts.flops[1] * weight.times);
    for (const Expr& node : parts.loads)
      touch(node.as<Load>()->buffer, node.as<Load>()->indices, false, weight);
    for (const Expr& node : parts.reductions) {
      const Reduce& reduction = *node.as<Reduce>();
      const Parts& term =
          terms_.try_emplace(node, std::vector<Expr>{reduction.value}).first->second;
      repeat(reduction.range, 1, {}, weight, [&](Weight inner) {
        count_flops(node.type(), inner.times);
        evaluate(term, inner);
      });
    }
  }

  void store(const Store& store, Weight weight) {
    if (store.accumulate) {
      count_flops(store.buffer.type(), weight.times);
      touch(store.buffer, store.indices, false, weight);
    }
    touch(store.buffer, store.indices, true, weight);
  }

  void move_data(const Stmt& stmt, Weight weight) {
    if (const auto* one = stmt.as<Store>()) store(*one, weight);
    if (const auto* fill = stmt.as<Fill>()) touch(fill->buffer, fill->at, true, weight);
    if (const auto* copy = stmt.as<Copy>()) {
      touch(copy->source, copy->source_at, false, weight, copy->count);
      touch(copy->target, copy->target_at, true, weight, copy->count);
    }
    if (const auto* call = stmt.as<Call>()) {
      for (std::size_t i = 0; i < call->buffers.size(); ++i)
        touch(call->buffers[i], {}, info(call->routine).buffers[i].written, weight);
      count_flops(call->buffers[0].type(), flops_of(*call, values_) * weight.times);
    }
    if (const auto* exchange = stmt.as<Exchange>()) {
      for (const Exchange::Slice& slice : exchange->slices) {
        for (const bool writes : {false, true}) touch(slice.buffer, slice.at, writes, weight);
      }
    }
  }

  void count_flops(Type type, double flops) {
    if (path_ && is_real(type))
      (type == Type::f64 ? job_->effort.wide_flops : job_->effort.narrow_flops) += flops;
  }

  void touch(const Symbol& symbol, const std::vector<Expr>& indices, bool writes, Weight weight,
             const Expr& count = 1) {
    if (job_->locals.contains(symbol)) return;
    std::vector<Effort::Flow>& flows = job_->effort.flows;
    auto flow = std::ranges::find_if(flows, [&](const Effort::Flow& each) {
      return each.buffer == symbol && each.writes == writes;
    });
    if (flow == flows.end()) flow = flows.insert(flow, {symbol, writes});
    const Buffer& buffer = buffers_.at(symbol);
    if (!path_) {
      flow->is_conditional |= weight.is_conditional;
      // A halo is only ever read.
      if (weight.times > 0)
        flow->region.add(writes ? without_halo(buffer) : buffer, indices, values_, job_->locals,
                         count);
      return;
    }
    const auto size = [&](const Expr& length) {
      return static_cast<double>(values_(length).value_or(Interval{1, 1}).high);
    };
    double elements = size(count);
    for (std::size_t axis = indices.size(); axis < buffer.shape.size(); ++axis)
      elements *= size(buffer.shape[axis]);
    const auto is_data = [&](const Expr& index) { return !values_(index); };
    const bool is_indirect = flow->region.is_indirect() && std::ranges::any_of(indices, is_data);
    (is_indirect ? flow->indirect : flow->direct) += weight.times * elements;
  }

  std::unordered_map<Symbol, Buffer> buffers_;
  std::unordered_map<const StmtNode*, Tally> tallies_;
  std::unordered_map<const StmtNode*, Parts> parts_;
  std::unordered_map<Expr, Parts> terms_;
  Values values_;
  Values overall_;  ///< With all the iterations of the loops around jobs.
  std::optional<int> path_;
  std::size_t depth_ = 0;
  Tally* job_ = nullptr;
  Survey survey_;
};

}  // namespace

double Effort::Flow::bytes() const {
  return region.elements(direct, indirect) * info(buffer.type()).bytes;
}

Survey survey(const ir::Program& program, const Values& values, int paths) {
  return Surveyor(program, values, paths).finish();
}

}  // namespace outboard::program::viewer
