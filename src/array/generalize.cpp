#include "array/generalize.hpp"

#include <array>
#include <cstdlib>

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::array {
namespace {

using namespace ir;

/// Equal constants in one role become one parameter, which keeps equal sizes equal. Roles are kept
/// apart, so that a counter that passes a size does not make a new program.
enum Role : std::uint8_t { size, offset, number };

class Generalizer {
 public:
  Generalizer(ir::Program& program, std::vector<ir::Value>& values)
      : program_(program), values_(values) {}

  Expr general(const Expr& node, Role role) {
    Substitution& done = done_.at(role);
    if (const auto found = done.find(node); found != done.end()) return found->second;
    if (const auto* constant = node.as<Const>())
      return done
          .emplace(node, stays(constant->value, role) ? node : parameter(constant->value, role))
          .first->second;
    std::vector<Expr> parts = children(node);
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = general(parts[i], role_of(node, i, role));
    return done.emplace(node, with_children(node, std::move(parts))).first->second;
  }

  Store general(Store store) {
    for (Expr& index : store.indices) index = general(index, offset);
    store.value = general(store.value, number);
    return store;
  }

  Stmt general(const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) return general(*store);
    if (stmt.as<Map>() != nullptr) {
      Map map = *stmt.as<Map>();
      for (auto& [var, begin, end] : map.ranges) {
        begin = general(begin, size);
        end = general(end, size);
      }
      for (Store& store : map.stores) store = general(store);
      return map;
    }
    const bool has_sizes = stmt.as<Alloc>() != nullptr || stmt.as<For>() != nullptr;
    return map_expressions(stmt,
                           [&](const Expr& e) { return general(e, has_sizes ? size : number); });
  }

 private:
  static Role role_of(const Expr& parent, std::size_t child, Role role) {
    if (parent.as<Load>() != nullptr) return offset;
    if (parent.as<Reduce>() != nullptr) return child < 2 ? size : number;
    const OpCode code = parent.as<Op>()->code;
    const bool scales =
        code == OpCode::mul || code == OpCode::floor_div || code == OpCode::floor_mod;
    return role == offset && scales && children(parent)[child].as<Const>() != nullptr ? size : role;
  }

  static bool stays(const ir::Value& value, Role role) {
    // The last axis of complex numbers has a size of 2.
    if (!is_real(value.type)) return value.integer >= -1 && value.integer <= (role == size ? 2 : 1);
    return value.real == 0 || value.real == 1;
  }

  Expr parameter(const ir::Value& value, Role role) {
    values_.push_back(value);
    return program_.scalars.emplace_back(role == size ? "n" : "c", value.type);
  }

  ir::Program& program_;
  std::vector<ir::Value>& values_;
  std::array<Substitution, 3> done_;
};

}  // namespace

std::vector<ir::Value> generalize(ir::Program& program) {
  std::vector<ir::Value> values;
  Generalizer generalizer(program, values);
  for (Buffer& buffer : program.buffers)
    buffer = map_expressions(buffer, [&](const Expr& e) { return generalizer.general(e, size); });
  program.body =
      rewrite(program.body, [&](const Stmt& stmt) { return Body{generalizer.general(stmt)}; });
  return values;
}

}  // namespace outboard::array
