#include "seismic/solver/acoustic.hpp"

#include <algorithm>
#include <string>

#include "seismic/solver/fields.hpp"

namespace outboard::seismic {
namespace {

using pde::Expr;

/// A step overwrites the one before the last.
constexpr int time_levels = 2;

std::int64_t most_source_nodes(const Plan& plan) {
  std::int64_t most = 0;
  for (const Point& source : plan.job.sources.points) {
    most = std::max(most, node_count(footprint_of(source, plan.domain)));
  }
  return most;
}

/// Each batch starts again from step 0, so it must be a whole number of turns of the ring.
std::int64_t steps_in_a_batch(const Plan& plan, const Recorder& recorder, std::int64_t bytes) {
  const std::int64_t values = std::ssize(recorder.nodes()) + std::ssize(plan.job.receivers.points) +
                              most_source_nodes(plan);
  const std::int64_t steps =
      std::max<std::int64_t>(bytes / (values * std::int64_t{sizeof(float)}), 64);
  return std::min(steps - steps % time_levels, plan.steps);
}

/// Puts the points on the nodes of a source, and returns their weights in a unit delta function.
/// Points to spare get a weight of zero.
std::vector<float> place_source(const Point& position, const Domain& domain,
                                const pde::SparseFunction& points) {
  const auto [xs, ys, zs] = delta_at(position, domain);
  std::vector<Index> nodes;
  std::vector<float> weights;
  for (std::int64_t x = 0; x < xs.size(); ++x) {
    for (std::int64_t y = 0; y < ys.size(); ++y) {
      for (std::int64_t z = 0; z < zs.size(); ++z) {
        nodes.push_back({xs.first + x, ys.first + y, zs.first + z});
        weights.push_back(xs.values[x] * ys.values[y] * zs.values[z]);
      }
    }
  }
  nodes.resize(points.npoint(), Index(nodes.back()));
  weights.resize(points.npoint());
  place_on_nodes(points, nodes);
  return weights;
}

/// Makes the new level odd about the surface, which lies `rows` nodes down.
std::vector<pde::Eq> free_surface(const pde::TimeFunction& wave, std::int64_t rows) {
  using pde::SubDomain;
  const pde::Grid grid = wave.grid();
  const auto only = [&](SubDomain::Range in_depth) {
    std::vector<SubDomain::Range> ranges(grid.dim(), SubDomain::all());
    ranges.back() = in_depth;
    return pde::EqOptions{.subdomain = SubDomain(ranges)};
  };
  const pde::Dimension z = grid.dimensions().back();
  const Expr image = wave.forward().subs(z, static_cast<double>(2 * rows) - z);
  return {
      pde::Eq(wave.forward(), -image, only(SubDomain::left(rows))),
      pde::Eq(wave.forward(), 0, only(SubDomain::middle(rows, grid.shape().back() - rows - 1)))};
}

}  // namespace

AcousticSolver::AcousticSolver(const Plan& plan, std::int64_t batch_bytes)
    : plan_(plan),
      recorder_(plan.job.receivers.points, plan.domain),
      batch_steps_(steps_in_a_batch(plan, recorder_, batch_bytes)),
      grid_(make_grid(plan.domain)),
      speed_("vp", grid_),
      wave_("u", grid_,
            {.time_order = 2, .space_order = plan.job.order, .save = pde::Buffer(time_levels)}),
      source_("source", grid_, {.npoint = most_source_nodes(plan), .nt = batch_steps_}),
      records_("records", grid_, {.npoint = std::ssize(recorder_.nodes()), .nt = batch_steps_}) {}

double AcousticSolver::field_bytes() const {
  return static_cast<double>(speed_.nbytes() + wave_.nbytes());
}

double AcousticSolver::trace_bytes() const {
  const auto samples = static_cast<double>(plan_.job.samples() + batch_steps_);
  return static_cast<double>(source_.nbytes() + records_.nbytes() +
                             records_.coordinates().nbytes()) +
         samples * static_cast<double>(plan_.job.receivers.points.size()) * sizeof(float);
}

std::vector<pde::Eq> AcousticSolver::equations() const {
  const Domain& domain = plan_.domain;
  const std::vector<pde::Dimension> dimensions = grid_.dimensions();
  Expr laplacian = 0, potential = 0, damping = 0;
  for (int i = 0; i < domain.rank; ++i) {
    const int index = axes_of(domain.rank)[i];
    const Axis& axis = domain.axes[index];
    const auto profile = [&](const std::string& name, const std::vector<double>& values) {
      return make_profile(name + std::string(axis_names[index]), grid_, dimensions[i], values);
    };
    laplacian = laplacian + profile("curvature_", axis.curvature) *
                                pde::Derivative(wave_, dimensions[i], {.deriv_order = 2});
    potential = potential + profile("potential_", axis.potential);
    damping = damping + profile("damping_", axis.damping);
  }

  const Expr dt = grid_.stepping_dim().spacing();
  const Expr residual = wave_.dt2() + 2 * speed_ * damping * wave_.dtc() -
                        speed_ * speed_ * (laplacian + potential * wave_);
  std::vector<pde::Eq> step{pde::Eq(wave_.forward(), pde::solve(residual, wave_.forward()))};
  step = step + source_.inject(wave_.forward(), source_ * dt * dt * speed_ * speed_);
  if (domain.axes[z_axis].free_surface)
    step = step + free_surface(wave_, domain.axes[z_axis].first);
  return step + records_.interpolate(wave_);
}

void AcousticSolver::load_wavelet(const std::vector<float>& weights,
                                  std::int64_t first_step) const {
  const View<float> values = source_.data();
  for (std::int64_t step = 0; step < batch_steps_; ++step) {
    const auto wavelet = static_cast<float>(plan_.time.wavelet(first_step + step));
    std::ranges::transform(weights, &values(step, 0),
                           [&](float weight) { return weight * wavelet; });
  }
}

Shot AcousticSolver::shoot(std::int64_t index, const std::function<void(double)>& progress) {
  const Job& job = plan_.job;
  if (operator_) {
    wave_.data().fill(0);
  } else {
    load_model(plan_.vp, plan_.speeds.unit, plan_.domain, speed_);
    place_on_nodes(records_, recorder_.nodes());
    operator_.emplace(equations());
  }
  Shot shot{.gather = {.rank = job.rank,
                       .shot = index + 1,
                       .source = job.sources.points[index],
                       .receivers = job.receivers.points,
                       .interval = job.sample,
                       .values = std::vector<float>(job.samples() * job.receivers.points.size())}};
  const std::vector<float> weights = place_source(shot.gather.source, plan_.domain, source_);

  const auto all_steps = static_cast<double>(plan_.steps);
  for (std::int64_t first = 0; first < plan_.steps; first += batch_steps_) {
    const std::int64_t steps = std::min(batch_steps_, plan_.steps - first);
    load_wavelet(weights, first);
    const auto tell = [&](const pde::Progress& done) {
      progress(static_cast<double>(first + done.steps_done) / all_steps);
    };
    const pde::Report batch = operator_->apply(
        {.time_m = 0, .time_M = steps - 1, .dt = plan_.time.step(), .progress = tell});
    recorder_.add(records_.data(), first, steps, plan_.time, shot.gather);
    shot.report.device = batch.device;
    shot.report.seconds += batch.seconds;
    shot.report.compile_seconds += batch.compile_seconds;
  }
  shot.report.gpoints_per_second =
      node_count(plan_.domain.shape()) * all_steps / shot.report.seconds / 1e9;
  return shot;
}

}  // namespace outboard::seismic
