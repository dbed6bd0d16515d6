#include "program/viewer/story.hpp"

#include <algorithm>

#include "compile/cpu_pipeline.hpp"
#include "compile/gpu_pipeline.hpp"
#include "device/cpu/host.hpp"
#include "placement/choice.hpp"
#include "program/viewer/listings.hpp"
#include "runtime/gpu/accelerator.hpp"
#include "runtime/gpu/library.hpp"

namespace outboard::program::viewer {
namespace {

/// Where each call chooses, it is the CPU's. Of several devices, it is the first one's.
Route usual_route(const State& state) {
  const std::string request = state.schedule().device_for(state.origin->device);
  if (placement::is_automatic(request)) return {};
  return {runtime::select_device(request.substr(0, request.find(',')), {})};
}

/// Its last program is the placed one.
std::vector<compile::Snapshot> history_of(const Planner& planner, const Planner::Verdict& verdict,
                                          const Route& route) {
  std::vector<compile::Snapshot> history;
  Plan plan = planner.plan(verdict, &history);
  plan.directions.history = &history;
  const bool is_paced = planner.subject().is_operator;
  const ir::Program placed =
      route.accelerator == nullptr
          ? compile::optimize_for_cpu(plan.program, cpu::host_machine(),
                                      {route.tile_in_time, is_paced, plan.directions})
          : compile::optimize_for_gpu(plan.program, route.accelerator->description(),
                                      runtime::device_routines(),
                                      {is_paced, route.streamed, route.kept, plan.directions});
  // A pipeline begins by noting its input, which has only gained the findings as scalars.
  const auto same_body = [](const auto& a, const auto& b) {
    return a.program.body == b.program.body;
  };
  history.erase(std::unique(history.begin(), history.end(), same_body), history.end());
  // A pass that changes no text may still have made new symbols.
  history.back().program = placed;
  return history;
}

/// Null if the steps do not fit a call, which then took the general path.
StatePointer state_for(const std::shared_ptr<const Origin>& origin, const Schedule& schedule) {
  try {
    return std::make_shared<State>(origin, schedule);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::value) throw;
    return nullptr;
  }
}

std::vector<Story::Offer> offers_of(const StatePointer& state, const Story::Chapter& first,
                                    const ir::Substitution& scalars) {
  const ir::Program& draft = state->draft.program;
  const Lines& lines = state->origin->subject.lines;
  std::vector<Story::Offer> offers{{{{.title = describe({})}, {"program", ir::Type::i64}}}};
  for (const auto& places :
       {loop_sites(draft, lines), array_sites(draft, lines), number_sites(draft)}) {
    for (const Place& place : places) offers.push_back({place});
  }
  for (const Rewrite& row : rewrite_table()) {
    for (const Site& site : matches(*state, row.name)) {
      const auto is_there = [&](const Story::Offer& offer) { return offer.place.site == site; };
      std::ranges::find_if(offers, is_there)->rewrites.push_back(row.name);
    }
  }
  std::erase_if(offers, [](const Story::Offer& offer) { return offer.rewrites.empty(); });

  const Graph graph = graph_of(draft, scalars, true, 1);
  const Lineage lineage = next_lineage(first.graph, first.lineage, graph);
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const ir::SymbolSet declared = declared_in(graph.nodes[node].body);
    for (Story::Offer& offer : offers) {
      if (declared.contains(offer.place.symbol)) offer.roots = lineage[node];
    }
  }
  return offers;
}

}  // namespace

Story story_of(const State& state) {
  const Schedule& schedule = state.schedule();
  Story story{state.origin, schedule.stopwatch ? schedule.stopwatch->latest() : nullptr};
  if (story.timing) {
    Origin timed = *state.origin;
    timed.subject = story.timing->subject;
    timed.example = story.timing->example;
    story.origin = std::make_shared<Origin>(std::move(timed));
  }
  const Route route = story.timing ? story.timing->route : usual_route(state);
  story.accelerator = route.accelerator;
  const Subject& subject = story.origin->subject;
  const Example& example = story.origin->example;
  const Planner planner(subject, schedule);

  std::vector<ir::Value> values = example.scalars;
  const Planner::Verdict verdict =
      planner.speculation().judge(values, [&](std::size_t i) { return example.summaries.at(i); });
  std::vector<ir::Symbol> symbols = subject.program.scalars;
  std::ranges::copy(planner.speculation().findings(), std::back_inserter(symbols));
  ir::Substitution scalars;
  for (std::size_t i = 0; i < std::min(symbols.size(), values.size()); ++i)
    scalars.emplace(symbols[i], constant(values[i]));

  const std::vector<compile::Snapshot> history = history_of(planner, verdict, route);
  for (const compile::Snapshot& snapshot : history) {
    // Times are set against the last one's counts.
    const int paths = story.timing && &snapshot == &history.back() ? 1024 : 32;
    Graph graph = graph_of(snapshot.program, scalars, story.timing || !subject.is_operator, paths);
    const Story::Chapter* const last = story.chapters.empty() ? nullptr : &story.chapters.back();
    Lineage lineage =
        last != nullptr ? next_lineage(last->graph, last->lineage, graph) : first_lineage(graph);
    story.chapters.push_back({snapshot.pass, std::move(graph), std::move(lineage)});
  }
  story.code =
      generated_code(history.back().program, story.chapters.back().graph,
                     route.accelerator != nullptr ? &route.accelerator->description() : nullptr);
  if (const StatePointer shown = state_for(story.origin, schedule))
    story.offers = offers_of(shown, story.chapters.front(), scalars);
  return story;
}

}  // namespace outboard::program::viewer
