#include "transform/remainder.hpp"

#include "ir/build.hpp"
#include "ir/traverse.hpp"

namespace outboard::transform {

using namespace ir;

Body Split::around(const For& first_part) const {
  Body body = bounds;
  append(body, {first_part, remainder});
  return body;
}

Split split_off_remainder(const For& loop, std::int64_t multiple) {
  const Symbol& var = loop.range.var;
  const Symbol end(var.name() + "_end", Type::i64);
  const Symbol split(var.name() + "_split", Type::i64);
  For rest = loop;
  rest.range = {var, split, end};
  return {{Let{end, loop.range.end},
           Let{split, end - floor_mod(max(end - loop.range.begin, 0), multiple)}},
          {var, loop.range.begin, split},
          duplicate({rest})[0]};
}

}  // namespace outboard::transform
