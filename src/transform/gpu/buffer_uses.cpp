#include "transform/gpu/buffer_uses.hpp"

#include <algorithm>

#include "analysis/effects.hpp"
#include "ir/symbols.hpp"

namespace outboard::transform {

using namespace ir;

namespace {

std::vector<BufferUse> host_uses(const Sides& sides, const Body& body) {
  constexpr std::size_t most_slices = 16;
  const analysis::Effects effects = analysis::effects(body);
  const auto moves = [locals = declared_in(body)](const Expr& index) {
    return index.node().reads_memory || mentions(index, locals);
  };
  std::vector<BufferUse> uses;
  SymbolSet whole;
  for (const analysis::Access& access : effects.accesses) {
    auto use = std::ranges::find(uses, access.buffer, &BufferUse::buffer);
    if (use == uses.end()) use = uses.insert(use, {access.buffer, Side::host});
    use->writes |= access.writes;
    const std::vector at(access.indices.begin(), std::ranges::find_if(access.indices, moves));
    auto slice = std::ranges::find(use->slices, at, &BufferUse::Slice::at);
    if (slice == use->slices.end()) slice = use->slices.insert(slice, {at, false});
    slice->is_written |= access.writes;
    // A failure would leave what was written on the wrong side.
    if (at.empty() || use->slices.size() > most_slices || (access.writes && effects.may_fail) ||
        sides.buffer(access.buffer).layout.resizable)
      whole.insert(access.buffer);
  }
  for (BufferUse& use : uses) {
    if (whole.contains(use.buffer)) use.slices.clear();
  }
  return uses;
}

bool fills_or_copies_all(const Stmt& stmt, const Symbol& buffer) {
  const auto* copy = stmt.as<Copy>();
  return copy != nullptr ? copy->target == buffer && copy->target_at.empty()
                         : stmt.as<Fill>() != nullptr && stmt.as<Fill>()->at.empty();
}

}  // namespace

std::vector<BufferUse> buffer_uses(const Sides& sides, const Stmt& stmt) {
  std::vector<BufferUse> uses = host_uses(sides, sides.host_part(stmt));
  if (!sides.is_device_work(stmt)) return uses;
  const SymbolSet written = buffers_written_in({stmt});
  for (const Symbol& buffer : sides.device_buffers(stmt))
    uses.push_back(
        {buffer, Side::device, written.contains(buffer), fills_or_copies_all(stmt, buffer)});
  return uses;
}

}  // namespace outboard::transform
