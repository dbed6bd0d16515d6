#include "program/viewer/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/callbacks.hpp"
#include "ir/gpu_kernels.hpp"
#include "ir/printer.hpp"
#include "ir/symbols.hpp"
#include "support/join.hpp"

namespace outboard::program::viewer {

using namespace ir;

namespace {

/// The variables of the loops on the way to the deepest statement.
std::vector<std::string> deepest_loops(const Body& body) {
  std::vector<std::string> deepest;
  for (const Stmt& stmt : body) {
    for (const Body* inner : bodies(stmt)) {
      std::vector<std::string> names = deepest_loops(*inner);
      if (const auto* loop = stmt.as<For>()) names.insert(names.begin(), loop->range.var.name());
      if (names.size() > deepest.size()) deepest = std::move(names);
    }
  }
  return deepest;
}

std::string manner_of(const Stmt& job) {
  constexpr std::array<std::pair<LoopKind, std::string_view>, 4> words{
      {{LoopKind::pipelined, "pipelined"},
       {LoopKind::threaded, "threads"},
       {LoopKind::parallel, "parallel"},
       {LoopKind::vector, "vectors"}}};
  std::vector<LoopKind> kinds;
  for_each_stmt({job}, [&](const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) kinds.push_back(loop->kind);
  });
  std::vector<std::string_view> found;
  for (const auto& [kind, word] : words) {
    if (std::ranges::count(kinds, kind) > 0 && (kind != LoopKind::parallel || found.empty()))
      found.push_back(word);
  }
  return join(found, ", ");
}

/// Of an expression that is worth showing.
constexpr int most_nodes = 40;

class Builder {
 public:
  Builder(const ir::Program& program, const Values& values, bool knows_steps, int paths)
      : program_(program),
        buffers_(all_buffers(program)),
        values_(values),
        survey_(survey(program, values, paths)),
        knows_steps_(knows_steps) {
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      if (pace_of(stmt) != nullptr) messengers_.insert(pace_of(stmt)->buffers[0]);
      if (!is_callback(stmt)) return;
      for (const Symbol& box : buffers_named_by(stmt)) messengers_.insert(box);
    });
  }

  Graph finish() {
    visit(program_.body);
    return std::move(graph_);
  }

 private:
  using Sources = std::vector<std::size_t>;

  [[nodiscard]] bool is_on_device(const Symbol& buffer) const {
    return buffers_.at(buffer).space == Space::device;
  }

  /// What is no array only passes on what it was computed from.
  [[nodiscard]] bool is_array(const Symbol& symbol) const {
    const auto buffer = buffers_.find(symbol);
    return buffer != buffers_.end() && !buffer->second.shape.empty() &&
           !messengers_.contains(symbol);
  }

  [[nodiscard]] std::string short_text(const Expr& expr) const {
    const Expr whole = substitute(expr, definitions_);
    if (whole.node().tree_size <= most_nodes) return print(whole);
    return expr.node().tree_size <= most_nodes ? print(expr) : "…";
  }

  std::size_t add(Graph::Node node) {
    node.group = group_;
    graph_.nodes.push_back(std::move(node));
    return graph_.nodes.size() - 1;
  }

  std::size_t add_data(const Symbol& symbol) {
    const Buffer& buffer = buffers_.at(symbol);
    const auto length = [&](const Expr& expr) {
      const Bounds value = values_(expr);
      return is_point(value) && !buffer.layout.resizable ? std::to_string(value->low) : "?";
    };
    std::string note(info(symbol.type()).name);
    if (!buffer.shape.empty()) note += "[" + join(buffer.shape, ", ", length) + "]";
    if (buffer.layout.ring) note += ", a ring of time levels";
    if (buffer.mirrors) {
      note += ", an argument's place on the device";
    } else if (std::ranges::count(program_.buffers, symbol, &Buffer::symbol) > 0) {
      note += ", an argument";
    }
    return add({.kind = is_array(symbol) ? "array" : "number",
                .title = symbol.name(),
                .note = note,
                .is_on_device = is_on_device(symbol),
                .buffer = symbol});
  }

  Sources sources_of(const Symbol& symbol) {
    if (const auto found = current_.find(symbol); found != current_.end()) return found->second;
    if (!is_array(symbol)) return {};
    if (!first_.contains(symbol)) first_.emplace(symbol, add_data(symbol));
    return {first_.at(symbol)};
  }

  static void merge(Sources& sources, const Sources& more) {
    for (const std::size_t node : more) {
      if (std::ranges::count(sources, node) == 0) sources.push_back(node);
    }
  }

  /// Of the expressions of one statement.
  Sources sources_of(const Stmt& stmt) {
    Sources sources;
    for_each_node(expressions(stmt), [&](const Expr& node) {
      if (const auto* var = node.as<Var>()) merge(sources, sources_of(var->symbol));
      if (const auto* read = node.as<Load>()) merge(sources, sources_of(read->buffer));
    });
    return sources;
  }

  [[nodiscard]] Graph::Node describe(const Stmt& job) const {
    if (is_kernel(job)) return {.kind = "nest", .title = "kernel", .is_on_device = true};
    if (const auto* map = job.as<Map>()) {
      const auto name = [](const Range& range) { return range.var.name(); };
      return {"nest", "map " + join(map->ranges, ", ", name)};
    }
    if (is_any<Let, Store>(job)) return {"nest", "reduce"};
    if (job.as<While>() != nullptr) return {"nest", "while"};
    if (job.as<For>() != nullptr)
      return {"nest", "for " + join(deepest_loops({job}), ", "), manner_of(job)};
    Graph::Node node{"callback", "host callback"};
    if (const auto* call = job.as<Call>()) node = {"call", std::string(info(call->routine).name)};
    if (job.as<Fill>() != nullptr) node = {"nest", "fill"};
    if (const auto* copy = job.as<Copy>()) {
      const bool to_device = is_on_device(copy->target);
      node = {"copy", to_device == is_on_device(copy->source) ? "copy"
                      : to_device                             ? "copy to device"
                                                              : "copy to host"};
    }
    node.is_on_device = std::ranges::any_of(
        buffers_named_by(job), [&](const Symbol& buffer) { return is_on_device(buffer); });
    return node;
  }

  /// Adds the node after those that it reads, with one edge from each.
  std::size_t add_reader(Graph::Node node, const std::vector<Graph::Edge>& inputs) {
    const std::size_t reader = add(std::move(node));
    Sources joined;
    for (Graph::Edge edge : inputs) {
      if (std::ranges::count(joined, edge.from) > 0) continue;
      joined.push_back(edge.from);
      edge.to = reader;
      graph_.edges.push_back(edge);
    }
    return reader;
  }

  [[nodiscard]] Graph::Edge edge_of(const Effort::Flow& flow, std::size_t from,
                                    std::size_t to) const {
    if (!is_array(flow.buffer)) return {from, to};
    if (!flow.region.has_size()) return {from, to, flow.region.str()};
    return {from, to, flow.region.str(), flow.bytes()};
  }

  void add_job(const Stmt& job) {
    Graph::Node node = describe(job);
    const Effort& effort = node.effort = survey_.jobs.at(&job.node());
    node.body = {job};
    node.job = jobs_++;
    std::vector<Graph::Edge> inputs;
    for (const Effort::Flow& flow : effort.flows) {
      if (flow.writes) continue;
      for (const std::size_t from : sources_of(flow.buffer)) {
        inputs.push_back(edge_of(flow, from, 0));
      }
    }
    for_each_stmt({job}, [&](const Stmt& stmt) {
      for (const Symbol& symbol : symbols_used_by(stmt)) {
        if (buffers_.contains(symbol)) continue;
        for (const std::size_t from : sources_of(symbol)) inputs.push_back({from, 0});
      }
    });
    for (const Effort::Flow& flow : effort.flows) {
      if (!flow.writes || !is_array(flow.buffer) || !current_.contains(flow.buffer)) continue;
      for (const std::size_t from : current_.at(flow.buffer)) {
        if (flow.is_conditional || !written_.contains(from) || !flow.region.covers(written_[from]))
          inputs.push_back({.from = from, .to = 0, .only_keeps = true});
      }
    }
    const std::size_t writer = add_reader(node, inputs);
    for (const Effort::Flow& flow : effort.flows) {
      if (!flow.writes) continue;
      const std::size_t data = add_data(flow.buffer);
      graph_.edges.push_back(edge_of(flow, writer, data));
      current_[flow.buffer] = {data};
      written_.emplace(data, flow.region);
    }
    if (const auto* let = job.as<Let>()) {
      current_[let->var] = {add({.kind = "number", .title = let->var.name(), .buffer = let->var})};
      graph_.edges.push_back({writer, current_[let->var][0]});
    }
  }

  /// Stores to single elements, which share a node with their neighbours.
  void add_stores(const Body& stores) {
    std::vector<Graph::Edge> inputs;
    std::vector<Symbol> targets;
    for (const Stmt& stmt : stores) {
      const Store& store = *stmt.as<Store>();
      for (const std::size_t from : sources_of(stmt)) inputs.push_back({from, 0});
      if (std::ranges::count(targets, store.buffer) == 0) targets.push_back(store.buffer);
      if (!store.accumulate && !current_.contains(store.buffer)) continue;
      for (const std::size_t from : sources_of(store.buffer))
        inputs.push_back({.from = from, .to = 0, .only_keeps = !store.accumulate});
    }
    const std::string title = stores.size() > 1 ? fmt::format("{} stores", stores.size()) : "store";
    const std::size_t writer =
        add_reader({.kind = "statements", .title = title, .body = stores}, inputs);
    for (const Symbol& target : targets) {
      current_[target] = {add_data(target)};
      graph_.edges.push_back({writer, current_[target][0]});
    }
  }

  void add_result(const Stmt& stmt) {
    Sources sources = sources_of(stmt);
    for (const Symbol& buffer : stmt.as<Result>()->buffers) merge(sources, sources_of(buffer));
    std::vector<Graph::Edge> inputs;
    for (const std::size_t from : sources) inputs.push_back({from, 0});
    if (!inputs.empty()) add_reader({.kind = "result", .title = "return", .body = {stmt}}, inputs);
  }

  void enter(Graph::Group group, const Body& body) {
    graph_.groups.push_back(std::move(group));
    const int outer = std::exchange(group_, static_cast<int>(graph_.groups.size()) - 1);
    visit(body);
    group_ = outer;
  }

  void add_loop(const For& loop, const Bounds& trips) {
    Graph::Group group{group_,
                       fmt::format("for {} in {}..{}", loop.range.var.name(),
                                   short_text(loop.range.begin), short_text(loop.range.end)),
                       "", loop.range.var};
    if (!knows_steps_ && group_ < 0) {
      group.note = "each step";
    } else if (is_point(trips)) {
      group.note = trips->low == 1 ? "once" : fmt::format("{} times", trips->low);
    }
    enter(group, loop.body);
  }

  void add_branch(const If& branch, const Bounds& holds) {
    const auto arm = [&](const std::string& title, bool value) {
      const bool is_skipped =
          (knows_steps_ || group_ < 0) && is_point(holds) && (holds->low != 0) != value;
      return Graph::Group{group_, title, is_skipped ? "not in this call" : "", {}, is_skipped};
    };
    auto other = current_;
    enter(arm("if " + short_text(branch.condition), true), branch.then);
    std::swap(other, current_);
    enter(arm("unless " + short_text(branch.condition), false), branch.otherwise);
    for (const auto& [symbol, sources] : other) merge(current_[symbol], sources);
  }

  void pass_on(const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    const Symbol target = store != nullptr ? store->buffer : stmt.as<Let>()->var;
    Sources sources = sources_of(stmt);
    if (store != nullptr && (store->accumulate || !store->indices.empty()))
      merge(sources, sources_of(target));
    current_[target] = sources;
    values_.pass(stmt);
    if (store != nullptr) return;
    const Expr value = substitute(stmt.as<Let>()->value, definitions_);
    if (!value.node().reads_memory && value.node().tree_size <= most_nodes)
      definitions_.emplace(target, value);
  }

  void visit(const Body& body) {
    Body stores;
    const auto flush = [&] {
      if (!stores.empty()) add_stores(std::exchange(stores, {}));
    };
    for (const Stmt& stmt : body) {
      if (stmt.as<Store>() != nullptr && is_array(stmt.as<Store>()->buffer)) {
        stores.push_back(stmt);
      } else if (!is_any<Alloc, Check>(stmt)) {
        flush();
        visit(stmt);
      }
    }
    flush();
  }

  void visit(const Stmt& stmt) {
    if (survey_.jobs.contains(&stmt.node())) return add_job(stmt);
    if (is_any<Let, Store>(stmt)) return pass_on(stmt);
    if (stmt.as<Result>() != nullptr) return add_result(stmt);
    if (const auto* loop = stmt.as<For>()) return add_loop(*loop, survey_.controls[&stmt.node()]);
    if (const auto* branch = stmt.as<If>())
      return add_branch(*branch, survey_.controls[&stmt.node()]);
    if (const auto* open = stmt.as<While>()) {
      if (pace_of(stmt) == nullptr)
        return enter({group_, "while " + short_text(open->condition)}, open->body);
      return enter({group_, "time loop, in stretches", "bytes are for each step"}, open->body);
    }
    if (const auto* async = stmt.as<Async>())
      return enter({group_, fmt::format("on queue {}", async->queue)}, async->body);
    for (const Body* inner : bodies(stmt)) visit(*inner);
  }

  const ir::Program& program_;
  std::unordered_map<Symbol, Buffer> buffers_;
  Values values_;
  Survey survey_;
  bool knows_steps_;
  SymbolSet messengers_;                         ///< The buffers of callbacks and of pacing.
  std::unordered_map<Symbol, Sources> current_;  ///< Several, after a branch.
  std::unordered_map<Symbol, std::size_t> first_;
  std::unordered_map<std::size_t, Region> written_;
  Substitution definitions_;  ///< The names that passes give to conditions and bounds say little.
  int group_ = -1;
  std::size_t jobs_ = 0;
  Graph graph_;
};

}  // namespace

Graph graph_of(const ir::Program& program, const Substitution& scalars, bool knows_steps,
               int paths) {
  return Builder(program, Values(program, scalars), knows_steps, paths).finish();
}

}  // namespace outboard::program::viewer
