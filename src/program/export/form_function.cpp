#include "program/export/form_function.hpp"

#include <algorithm>

#include "emit/c_text.hpp"
#include "emit/storage.hpp"
#include "ir/build.hpp"

namespace outboard::program::exporting {
namespace {

using ir::Expr;
using ir::Symbol;
using Kind = Item::Kind;

std::string for_printf(const std::string& text) { return emit::replaced(text, "%", "%%"); }

class FormFunction {
 public:
  FormFunction(emit::CFile& file, const Interface& interface, const Kernel& kernel, bool is_last)
      : file_(file), interface_(interface), kernel_(kernel), is_last_(is_last) {}

  void write(Target target) {
    out_.line("static int ob_run_{}(ob_run *run, const ob_runtime *runtime, ob_view *views) {{",
              kernel_.name);
    if (view_number(signature_, signature_.parameters.size()) == 0)
      out_.line("(void)run, (void)views;");
    bind_numbers();
    each_array([&](const Parameter& array, std::size_t view) { bind_sizes(array, view); });
    for (const auto& [scalar, value] : signature_.derived) bind(scalar, spell(value));
    each_array([&](const Parameter& array, std::size_t view) { bind_strides(array, view); });
    for (std::size_t i = 0; i < program_.scalars.size(); ++i) bind_example(program_.scalars[i]);
    for (const Guard& guard : signature_.guards) test(guard);
    out_.line("int failure;");
    each_array([&](const Parameter& array, std::size_t view) { place(array, view); });
    call(target);
    for (std::size_t site = 0; site < signature_.returns.size(); ++site) deliver(site);
    out_.line("return failure;");
    out_.close();
    out_.line("");
  }

 private:
  std::string spell(const Expr& expr) { return spell_scalar(file_, expr); }

  void each_array(const std::function<void(const Parameter&, std::size_t)>& visit) const {
    std::size_t view = 0;
    for (const Parameter& parameter : signature_.parameters) {
      if (parameter.is_array) visit(parameter, view++);
    }
  }

  [[nodiscard]] const ir::Buffer& buffer_of(const Parameter& array) const {
    return *std::ranges::find(program_.buffers, *array.buffer, &ir::Buffer::symbol);
  }

  [[nodiscard]] std::string address_of(const Symbol& buffer) const {
    const auto& all = signature_.parameters;
    const auto position = std::ranges::find(all, buffer, &Parameter::buffer) - all.begin();
    return fmt::format("views[{}].buffer", view_number(signature_, position));
  }

  void bind(const Symbol& scalar, const std::string& value) {
    bound_.insert(scalar);
    out_.line("const {} {} = {};", info(scalar.type()).c_name, file_.names(scalar), value);
  }

  void bind_example(const Symbol& scalar) {
    if (bound_.contains(scalar)) return;
    const auto position = std::ranges::find(program_.scalars, scalar) - program_.scalars.begin();
    bind(scalar, spell(ir::constant(kernel_.form.example.scalars.at(position))));
  }

  void bind_numbers() {
    for_each_item(interface_, [&](const Item& item, const auto& /*trail*/) {
      if (item.kind != Kind::number || item.is_result) return;
      const std::vector<Symbol>& parts = signature_.parameters[item.position].parts;
      for (std::size_t i = 0; i < parts.size(); ++i) {
        bind(parts[i], fmt::format("(({} *)run->arguments[{}].data)[{}]",
                                   info(parts[i].type()).c_name, item.slot, i));
      }
    });
  }

  /// `values` are for the "%lld" and "%g" in the message.
  void refuse_unless(const std::string& condition, const std::string& message,
                     const std::string& values) {
    if (!is_last_) return out_.line("if (!({})) return ob_unfit;", condition);
    out_.line("if (!({}))", condition);
    out_.line("  return ob_raise(run, ob_bad_argument, {}{});", emit::string_literal(message),
              values);
  }

  void bind_sizes(const Parameter& array, std::size_t view) {
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      const std::string given = fmt::format("views[{}].shape[{}]", view, axis);
      const auto* var = array.shape[axis].as<ir::Var>();
      if (var != nullptr && !bound_.contains(var->symbol)) {
        bind(var->symbol, given);
        continue;
      }
      const std::string needed = spell(array.shape[axis]);
      refuse_unless(given + " == " + needed,
                    fmt::format("{} has %lld elements along axis {} in C order, but needs %lld.",
                                for_printf(array.path), axis),
                    fmt::format(", (long long){}, (long long){}", given, needed));
    }
  }

  /// From the buffer's fastest axis, so that each can leave room for those within it.
  void bind_strides(const Parameter& array, std::size_t view) {
    const ir::Buffer& buffer = buffer_of(array);
    const std::vector<Expr>& strides = buffer.layout.strides;
    for (std::size_t k = strides.size(); k-- > 0;) {
      const auto* var = strides[k].as<ir::Var>();
      for (std::size_t axis = 0; var != nullptr && axis < array.strides.size(); ++axis) {
        const auto sign = ir::substitute(array.strides[axis], {{strides[k], 1}}).as_integer();
        if (bound_.contains(var->symbol) || !ir::mentions(array.strides[axis], {var->symbol}) ||
            std::abs(sign.value_or(0)) != 1)
          continue;
        const Expr dense =
            k + 1 == strides.size() ? 1 : strides[k + 1] * ir::max(buffer.shape[k + 1], 1);
        bind_examples_in(dense);
        bind(var->symbol,
             fmt::format("ob_stride(&views[{}], {}, {}, {})", view, axis, *sign, spell(dense)));
      }
    }
  }

  void bind_examples_in(const Expr& expr) {
    ir::for_each_node(expr, [&](const Expr& node) {
      if (const auto* var = node.as<ir::Var>()) bind_example(var->symbol);
    });
  }

  void test(const Guard& guard) {
    if (guard.condition == ir::boolean(true)) return;
    std::vector<std::string> shown;
    std::string values;
    ir::for_each_node(guard.condition, [&](const Expr& node) {
      if (node.as<ir::Var>() == nullptr) return;
      shown.push_back(interface_.text_of(node) + (is_real(node.type()) ? " is %g" : " is %lld"));
      values += fmt::format(", ({}){}", is_real(node.type()) ? "double" : "long long", spell(node));
    });
    const std::string need =
        guard.reason.empty() ? "it needs " + interface_.text_of(guard.condition) : guard.reason;
    refuse_unless(spell(guard.condition),
                  fmt::format("{}, but {}.", for_printf(need), join(shown, ", ")), values);
  }

  void place(const Parameter& array, std::size_t view) {
    const ir::Buffer& buffer = buffer_of(array);
    const Expr margin =
        ir::max(emit::allocation_margin(buffer), buffer.layout.alignment > 1 ? 1 : 0);
    const std::string strides = integer_array(file_, array.strides);
    const std::string offset = spell(array.offset);
    out_.line("if ((failure = ob_place_view(run, views, {}, {}, {}, {}))) return failure;", view,
              strides, offset, spell(margin));
  }

  void call(Target target) {
    const std::string scalars =
        scalar_array(file_, {program_.scalars.begin(), program_.scalars.end()});
    out_.line("const ob_scalar *const scalars = {};", emit::replaced(scalars, "{.", "\n      {."));
    out_.line("void **const buffers = {};",
              emit::array_of("void *", program_.buffers,
                             [&](const ir::Buffer& buffer) { return address_of(buffer.symbol); }));
    if (!has_driver(target))
      return out_.line("failure = {}(runtime, scalars, buffers);", kernel_.name);
    std::vector<Expr> sizes;
    for (const ir::Buffer& buffer : program_.buffers)
      sizes.insert(sizes.end(), {element_span(buffer), info(buffer.symbol.type()).bytes});
    out_.line("const int64_t *const sizes = {};", integer_array(file_, sizes));
    out_.line("failure = ob_drive(runtime, {0}, &{0}_manifest, scalars, buffers, sizes);",
              kernel_.name);
  }

  /// Where an outcome's values start, among those of its site.
  [[nodiscard]] std::size_t first_value(std::size_t site, std::size_t outcome) const {
    std::size_t first = 0;
    for (const Outcome& earlier : std::span(signature_.results[site]).first(outcome))
      first += earlier.is_array ? 2 + 2 * earlier.axes : element_of(earlier.dtype).parts;
    return first;
  }

  std::vector<std::string> parts_of(std::size_t site, const Return& given) {
    if (const auto* value = std::get_if<ir::Value>(&given.source))
      return {spell(ir::constant(*value))};
    std::vector<std::string> parts;
    if (const auto* path = std::get_if<std::string>(&given.source)) {
      for (const Symbol& part :
           std::ranges::find(signature_.parameters, *path, &Parameter::path)->parts)
        parts.push_back(spell(part));
      return parts;
    }
    const std::size_t outcome = std::get<std::size_t>(given.source);
    const Element& element = element_of(signature_.results[site][outcome].dtype);
    for (int i = 0; i < element.parts; ++i) {
      parts.push_back(fmt::format("({})run->values[{}].{}", info(element.type).c_name,
                                  first_value(site, outcome) + i,
                                  is_real(element.type) ? "real" : "integer"));
    }
    return parts;
  }

  void deliver(std::size_t site) {
    if (signature_.returns[site].empty()) return;
    out_.line("if (!failure && run->site == {}) {{", site);
    for (const Item& item : interface_.arguments) {
      if (!item.is_result) continue;
      const Return& given = signature_.returns[site][item.position];
      const std::string entry = fmt::format("run->arguments[{}]", item.slot);
      if (item.kind == Kind::array) {
        const std::size_t outcome = std::get<std::size_t>(given.source);
        const auto home = [&](const std::variant<std::size_t, Symbol>& each) {
          return each.index() == 0 ? fmt::format("run->blocks[{}]", std::get<0>(each))
                                   : address_of(std::get<1>(each));
        };
        out_.line("if (!failure)");
        out_.line("  failure = ob_deliver(run, (ob_view){}, &{}, {}, run->values + {});",
                  view_text(item.name, item.dtype, item.rank, true), entry,
                  emit::array_of("void *", signature_.results[site][outcome].homes, home),
                  first_value(site, outcome));
        continue;
      }
      const Element& element = element_of(item.dtype);
      std::vector<std::string> parts = parts_of(site, given);
      parts.resize(element.parts, "0");
      for (int i = 0; i < element.parts; ++i)
        out_.line("if ({0}.data) (({1} *){0}.data)[{2}] = {3};", entry, info(element.type).c_name,
                  i, parts[i]);
    }
    out_.close();
  }

  emit::CFile& file_;
  emit::SourceText& out_ = file_.out;
  const Interface& interface_;
  const Kernel& kernel_;
  const Signature& signature_ = kernel_.form.signature;
  const ir::Program& program_ = kernel_.form.subject.program;
  bool is_last_;
  ir::SymbolSet bound_;
};

}  // namespace

std::size_t view_number(const Signature& signature, std::size_t parameter) {
  return std::ranges::count(std::span(signature.parameters).first(parameter), true,
                            &Parameter::is_array);
}

std::string view_text(const std::string& path, DType dtype, std::size_t rank, bool is_written,
                      const std::string& more) {
  const Element& element = element_of(dtype);
  return fmt::format("{{{}, .rank = {}, .is_written = {:d}, .width = {}, .unit = {}{}}}",
                     emit::string_literal(path), rank, is_written, element.bytes(),
                     info(element.type).bytes, more);
}

void write_form_function(emit::CFile& file, const Interface& interface, const Kernel& kernel,
                         Target target, bool is_last) {
  file.names = ir::Names({}, "_");
  FormFunction(file, interface, kernel, is_last).write(target);
}

}  // namespace outboard::program::exporting
