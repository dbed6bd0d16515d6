// Grids that are cut among the devices of one process. MPI ranks run the same programs.

#include <gmock/gmock.h>

#include <cmath>

#include "compile/cpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "gpu/strict/strict.hpp"
#include "helpers/program.hpp"
#include "helpers/surroundings.hpp"
#include "outboard/runtime.hpp"
#include "pde/pieces/piece_program.hpp"
#include "pde/values.hpp"

namespace outboard::test {
namespace {

using namespace pde;
using testing::HasSubstr;
using testing::Pair;

using MakeEquations = std::function<std::vector<Eq>(const Grid&)>;

std::string cpus(const GridOptions& grid) {
  int count = 1;
  for (const int along : grid.topology) count *= along;
  std::string names = "cpu";
  while (--count > 0) names += ",cpu";
  return names;
}

/// With random values in all its fields but the coordinates.
Operator filled(const std::vector<Eq>& equations) {
  const Operator op(equations);
  Random random(1);
  for (const Function& field : op.fields()) {
    if (field.name().find("coord") == std::string::npos) random.fill(field, 0.5, 1);
  }
  return op;
}

/// Runs in pieces, compares with a run on one device, and returns the messages and their bytes.
std::pair<std::int64_t, std::int64_t> traffic_of(GridOptions options,
                                                 const MakeEquations& equations, int depth,
                                                 int steps, std::string device = "") {
  options.dtype = DType::float64;
  const Operator whole = filled(equations(Grid(options)));
  const Operator cut = filled(equations(Grid(options)));
  ApplyOptions run{.time_m = 1, .time_M = steps, .dt = 1e-3, .device = "cpu"};
  whole.apply(run);
  const ScopedVariable given("OUTBOARD_EXCHANGE_STEPS", std::to_string(depth));
  const Counters before = counters();
  run.device = device.empty() ? cpus(options) : std::move(device);
  const Report report = cut.apply(run);
  const Counters after = counters();
  EXPECT_EQ(report.device, run.device);
  EXPECT_EQ(report.steps_per_exchange, depth);
  for (std::size_t i = 0; i < whole.fields().size(); ++i) {
    EXPECT_LT(relative_error(values_of(cut.fields()[i]), values_of(whole.fields()[i])), 1e-12)
        << whole.fields()[i].name();
  }
  return {after.halo_messages - before.halo_messages, (after.halo_bytes - before.halo_bytes) / 8};
}

/// Order 8, with points on the cuts, in their corner, and none in the last piece.
std::vector<Eq> wave(const Grid& grid) {
  const TimeFunction u("u", grid, {.time_order = 2, .space_order = 8});
  const Function m("m", grid);
  std::vector<Values> points;
  const double cut = static_cast<double>(grid.shape()[0]) / 2;
  for (const double node : {cut, cut - 0.5, 3.3, 0.0})
    points.emplace_back(grid.dim(), node * grid.spacing()[0]);
  const SparseTimeFunction src("src", grid, {.nt = 20, .coordinates = points});
  const SparseTimeFunction rec("rec", grid, {.nt = 20, .coordinates = points});
  return std::vector{Eq(u.forward(), solve(m * u.dt2() - u.laplace(), u.forward()))} +
         src.inject(u.forward(), src / m) + rec.interpolate(u);
}

const GridOptions halves{.shape = {70, 50}, .extent = {69, 49}, .topology = {2, 1}};
const GridOptions quarters{.shape = {70, 70}, .extent = {69, 69}, .topology = {2, 2}};

TEST(Pieces, AStarSendsOneFaceEachWayAndNoCorner) {
  EXPECT_THAT(traffic_of(halves, wave, 1, 12), Pair(12 * 2, 12 * 2 * 4 * 50));
  EXPECT_THAT(traffic_of(quarters, wave, 1, 12), Pair(12 * 8, 12 * 8 * 4 * 35));
}

TEST(Pieces, DeepHalosSendWhatTheirStepsDependOn) {
  // Three steps need 12 rows of the newest level, and 8 of the one before and of `m`.
  EXPECT_THAT(traffic_of(halves, wave, 3, 12), Pair(2 + 4 * 2, 2 * 50 * (8 + 4 * (12 + 8))));
  // Of the piece across the corner, two steps need a square of 4 of the newest level alone.
  const int faces = 2 * 35;
  EXPECT_THAT(traffic_of(quarters, wave, 2, 12),
              Pair(8 + 6 * 12, 4 * (4 * faces + 6 * ((8 + 4) * faces + 4 * 4))));
}

TEST(Pieces, DeepHalosAreTiledInTimeAndFolded) {
  const Operator op(wave(Grid(halves)));
  const Partition partition(halves.shape, {}, halves.topology);
  const pde::detail::PieceProgram& piece = piece_program(
      pde::detail::Internals::data(op).executable, {partition, 0}, {16, false, true}, "ranks", {});
  EXPECT_GT(piece.work.steps_per_exchange, 2);
  EXPECT_EQ(occurrences(piece.work.program, " fold("), 1);
  const ir::Program placed = compile::optimize_for_cpu(piece.work.program, cpu::host_machine());
  EXPECT_GT(occurrences(placed, " pipelined"), 0);
}

TEST(Pieces, AMixedDerivativeSendsCorners) {
  const auto mixed = [](const Grid& grid) {
    const TimeFunction u("u", grid, {.space_order = 4});
    return std::vector{Eq(u.forward(), u + u.dx().dy() / 9)};
  };
  EXPECT_THAT(traffic_of(quarters, mixed, 1, 3), Pair(3 * 12, 3 * 4 * (2 * 2 * 35 + 2 * 2)));
}

TEST(Pieces, AnUpwindSchemeSendsOneWayRoundAPeriodicAxis) {
  const auto upwind = [](const Grid& grid) {
    const TimeFunction u("u", grid);
    const Dimension x = grid.dimensions()[0];
    return std::vector{Eq(u.forward(), (u + u.subs(x, x - 1)) / 2 + sin(x))};
  };
  const GridOptions ring{.shape = {100, 9}, .periodic = {true, false}, .topology = {3, 1}};
  EXPECT_THAT(traffic_of(ring, upwind, 1, 10), Pair(10 * 3, 10 * 3 * 9));
  EXPECT_THAT(traffic_of(ring, upwind, 5, 10), Pair(2 * 3, 2 * 3 * 5 * 9));
}

TEST(Pieces, FieldsShareMessagesAndConstantOnesAreSentOnce) {
  const auto pair = [](const Grid& grid) {
    const TimeFunction u("u", grid, {.space_order = 2});
    const TimeFunction v("v", grid, {.space_order = 2});
    const Function c("c", grid, {.space_order = 2});
    return std::vector{
        Eq(u.forward(), v.dx2() / 9 + c.dx2()), Eq(v.forward(), u.dx2() / 9),
        Eq(u.forward().subs(grid.dimensions()[0], 0), u.forward().subs(grid.dimensions()[0], 1))};
  };
  EXPECT_THAT(traffic_of(halves, pair, 1, 5), Pair(2 + 5 * 2, 2 * 50 * (1 + 5 * 2)));
}

TEST(Pieces, SumsAndFarReadsFeedBack) {
  const auto coupled = [](const Grid& grid) {
    const TimeFunction u("u", grid);
    const Dimension t = grid.time_dim(), x = grid.dimensions()[0], y = grid.dimensions()[1];
    const Function energy("energy", grid, {.dimensions = {t}, .shape = {9}});
    const Function profile("profile", grid, {.dimensions = {y}});
    return std::vector<Eq>{Inc(energy, u * u), Inc(profile, u),
                           Eq(u.forward(), u + profile / energy),
                           Eq(u.forward().subs(x, 69), u.forward().subs(x, 0))};
  };
  EXPECT_THAT(traffic_of(quarters, coupled, 1, 4), Pair(0, 0));
}

TEST(Pieces, StayOnTheirDevicesAndCopyBetweenThem) {
  for (const strict::Settings& settings : strict::orders()) {
    const strict::Scope first(settings, 0);
    const strict::Scope second(settings, 1);
    traffic_of(halves, wave, 1, 3, "strict:0,strict:1");
    EXPECT_EQ(first.statistics().faults + second.statistics().faults, 0);
  }
  const TimeFunction u("u", Grid(halves), {.space_order = 2});
  Random(1).fill(u, 0, 1);
  const Operator op({Eq(u.forward(), u.laplace() / 9)}, {"strict:0,strict:1"});
  op.apply({.time_M = 1});
  const Counters before = counters();
  op.apply({.time_M = 9, .check_finite = false});
  EXPECT_EQ(counters().halo_messages - before.halo_messages, 20);
  EXPECT_EQ(counters().bytes_to_host, before.bytes_to_host);
  EXPECT_EQ(counters().bytes_to_device, before.bytes_to_device);
}

// The other piece is the CPU's, which takes none of the double's time.
TEST(Pieces, TheExchangeHidesBehindTheInterior) {
  constexpr int steps = 10;
  const auto statistics_with = [](double link_latency) {
    const auto by_threads = [](const strict::Shape& shape) {
      return 1e-7 * static_cast<double>(shape.blocks[0] * shape.blocks[1] * shape.blocks[2] *
                                        shape.threads[0] * shape.threads[1] * shape.threads[2]);
    };
    const strict::Scope scope({.kernel_seconds = by_threads, .link_latency_seconds = link_latency});
    const TimeFunction u("u", Grid({.shape = {300, 200}}), {.space_order = 2});
    const Operator op({Eq(u.forward(), u.laplace())}, {"strict:0,cpu"});
    op.apply({.time_M = steps - 1, .check_finite = false});
    return scope.statistics();
  };
  const strict::Statistics fast = statistics_with(0);
  const strict::Statistics slow = statistics_with(fast.kernel_seconds / steps / 5);
  EXPECT_GT(slow.copy_seconds, 0.35 * slow.kernel_seconds);
  EXPECT_LT(slow.seconds, 1.01 * slow.kernel_seconds);
}

TEST(Pieces, AFieldCanGoFromPiecesToOneDeviceAndBack) {
  const strict::Scope scope;
  const Function f("f", Grid({.shape = {40, 5}}));
  const Operator count({Inc(f, 1)});
  for (const char* device : {"cpu,cpu", "strict", "strict,cpu", "cpu,cpu,cpu", "cpu", "cpu,cpu"})
    count.apply({.device = device});
  EXPECT_EQ(norm(f, 1), 6 * 200);
  const View<float> view = f.data();
  view(39, 4) = 100;
  count.apply({.device = "cpu,cpu"});
  EXPECT_EQ(view(39, 4), 101);
}

TEST(Pieces, AnErrorInOneEndsAll) {
  const TimeFunction u("u", Grid({.shape = {200, 9}}), {.space_order = 2});
  const Operator op({Eq(u.forward(), u + 1e-6 * u.laplace())});
  u.data()(0, 199, 4) = NAN;
  EXPECT_THAT(message_of(Error::Kind::arithmetic,
                         [&] { op.apply({.time_M = 3, .device = "cpu,cpu,cpu"}); }),
              HasSubstr("\"u\" turned NaN"));
  u.data().fill(0);
  const strict::Scope scope;
  scope.fail(strict::Step::launch, 9, 1000);
  EXPECT_THAT(message_of(Error::Kind::environment,
                         [&] { op.apply({.time_M = 99, .device = "cpu,cpu,strict"}); }),
              HasSubstr("launch"));
  const auto stop = [](const Progress& /*progress*/) { throw std::out_of_range("stop"); };
  EXPECT_THROW(op.apply({.time_M = 99, .device = "cpu,cpu", .progress = stop}), std::out_of_range);
}

TEST(Pieces, WhatCannotRunIsRefusedByName) {
  const Grid grid({.shape = {11, 3}});
  const TimeFunction thin("u", grid, {.space_order = 8});
  const auto refusal = [](Error::Kind kind, const Eq& eq, const char* device = "cpu,cpu,cpu,cpu") {
    return message_of(kind, [&] { Operator({eq}, {device}); });
  };
  EXPECT_THAT(refusal(Error::Kind::value, Eq(thin.forward(), thin.laplace())),
              testing::ContainsRegex("only 2 of the 11 nodes along x.*halo of 4.*on 2 devices"));
  const TimeFunction u("u", Grid({.shape = {200}}));
  const Dimension x = u.grid().dimensions()[0];
  EXPECT_THAT(refusal(Error::Kind::unsupported, Eq(u.forward(), u.subs(x, 199 - x))),
              HasSubstr("topology that leaves x whole"));
  EXPECT_THAT(refusal(Error::Kind::unsupported, Eq(u.forward(), u.forward().subs(x, x - 1))),
              HasSubstr("u is updated in place along x"));
  EXPECT_THAT(refusal(Error::Kind::unsupported, Eq(u.forward(), u + u.forward().subs(x, 0))),
              HasSubstr("u is updated in place along x"));
  EXPECT_THAT(refusal(Error::Kind::value, Eq(u.forward(), u), "cpu,auto"), HasSubstr("Name each"));
  EXPECT_THAT(refusal(Error::Kind::value, Eq(u.forward(), u), "cpu,gpu"), HasSubstr("no device"));
}

}  // namespace
}  // namespace outboard::test
