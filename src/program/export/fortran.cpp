#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "program/export/writers.hpp"
#include "support/join.hpp"

namespace outboard::program::exporting {
namespace {

using Kind = Item::Kind;
using Trail = std::vector<std::string>;

constexpr std::string_view module_text = R"(! {name}, as exported by Outboard.
!
! An array has its axes in the reverse of their order in C and NumPy, and may be any section. One
! that is written must overlap no other. Indices that are stored in an array count from zero. A
! result that is an array is allocated, unless it already has the right shape.{notes}

module {name}_mod
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: {name}, {name}_message, {name}_release

{statuses}
{types}  ! An argument, with its axes in the order of C.
  type, bind(c) :: ob_given
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: shape({axes}) = 0, strides({axes}) = 0
    integer(c_int) :: is_lent = 0
  end type

  interface
    integer(c_int) function ob_call(all) bind(c, name="{name}_call")
      import
      type(ob_given), intent(inout) :: all(*)
    end function

    type(c_ptr) function ob_text() bind(c, name="{name}_message")
      import
    end function

    ! Frees the memory that calls keep for later ones.
    subroutine {name}_release() bind(c, name="{name}_release")
    end subroutine

    subroutine ob_free(memory) bind(c, name="free")
      import
      type(c_ptr), value :: memory
    end subroutine
  end interface

contains

  ! Gives one of the statuses above.
  function {name}({arguments}) result(ob_status)
{declarations}    integer :: ob_status
    type(ob_given) :: ob_all({slots})
{before}    ob_status = ob_call(ob_all)
{after}  end function

  ! What went wrong in this thread's last call.
  function {name}_message() result(text)
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(ob_text(), letters, [1024])
    text = ""
    do i = 1, size(letters)
      if (letters(i) == c_null_char) exit
      text = text // letters(i)
    end do
  end function
{helpers}end module
)";

constexpr std::string_view describing = R"(
  function ob_describe_{number}(a) result(given)
    {type}, pointer, intent(in) :: a{colons}
    type(ob_given) :: given
    integer(c_int64_t) :: i({rank})
    given%shape = -1
    if (.not. associated(a)) return
    given%shape({rank}:1:-1) = shape(a, c_int64_t)
    if (size(a, kind=c_int64_t) == 0) return
    i = lbound(a, kind=c_int64_t)
    given%data = c_loc(a({first}))
{strides}  end function
)";

constexpr std::string_view describing_one = R"(
  function ob_describe_{number}(a) result(given)
    {type}, pointer, intent(in) :: a
    type(ob_given) :: given
    if (associated(a)) given%data = c_loc(a)
  end function
)";

/// An array gets new memory if it has another shape, or no elements and so no address.
constexpr std::string_view receiving = R"(
  function ob_lend_{number}(a) result(given)
    {type}, allocatable, target, intent(inout) :: a{colons}
    type(ob_given) :: given
    if (allocated(a)) given = ob_describe_{number}(a)
    given%is_lent = 1
  end function

  subroutine ob_receive_{number}(given, a)
    type(ob_given), intent(in) :: given
    {type}, allocatable, intent(inout) :: a{colons}
    {type}, pointer :: made{colons}
    if (given%is_lent /= 0 .or. .not. c_associated(given%data)) return
    call c_f_pointer(given%data, made, given%shape({rank}:1:-1))
    if (allocated(a)) deallocate(a)
    allocate(a, source=made)
    call ob_free(given%data)
  end subroutine
)";

/// Free form allows 132 characters, and a line to go on within a token.
std::string within_margin(const std::string& text) {
  constexpr std::size_t width = 100;
  std::string result;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = text.find('\n', begin);
    std::string line = text.substr(begin, end - begin);
    begin = end + 1;
    while (line.size() > width) {
      const std::size_t remark = line.find('!');
      const std::size_t gap = line.rfind(' ', width - 2);
      const bool has_gap = gap != std::string::npos && gap > width / 2;
      const std::size_t cut = remark < width && remark > width / 4 ? remark - 1
                              : has_gap                            ? gap
                                                                   : width - 1;
      const bool is_code = remark > cut + 1;
      result += line.substr(0, cut) + (!is_code ? "\n" : has_gap ? " &\n" : "&\n");
      line = (remark < cut          ? "    !"
              : is_code && !has_gap ? "        &"
                                    : "       ") +
             line.substr(cut);
    }
    result += line + '\n';
  }
  return result;
}

std::string fortran_element_type(const Item& item) {
  return item.kind == Kind::records ? "type(" + item.type + ")"
                                    : std::string(element_of(item.dtype).in_fortran);
}

std::string colons(std::size_t rank) {
  return rank == 0 ? "" : "(" + join(std::vector<std::string>(rank, ":"), ",") + ")";
}

/// The indices of the first element, or of the one after it along an axis.
std::string indices(std::size_t rank, std::size_t step_along = 0) {
  std::string text;
  for (std::size_t axis = 1; axis <= rank; ++axis)
    text += fmt::format("{}i({}){}", axis > 1 ? ", " : "", axis, axis == step_along ? " + 1" : "");
  return text;
}

class Module {
 public:
  explicit Module(const Interface& interface) : interface_(interface) {
    for_each_item(interface, [&](const Item& item, const Trail& trail) {
      define_type(item);
      if (trail.size() == 1) declarations_ += declaration(item, false);
      if (item.kind != Kind::group) pass(item, join(trail, "%"));
    });
  }

  [[nodiscard]] std::string text() const {
    std::string constants;
    for (std::size_t i = 0; i < statuses.size(); ++i)
      constants += fmt::format("  integer, parameter, public :: {}_{} = {}\n", interface_.name,
                               statuses.at(i), i);
    const auto note = [](const std::string& line) { return line.empty() ? "\n!" : "\n! " + line; };
    return within_margin(fmt::format(
        module_text, fmt::arg("name", interface_.name),
        fmt::arg("notes", join(interface_.notes(), "", note)), fmt::arg("statuses", constants),
        fmt::arg("types", types_), fmt::arg("axes", interface_.most_axes),
        fmt::arg("arguments",
                 join(interface_.arguments, ", ", [](const Item& item) { return item.name; })),
        fmt::arg("declarations", declarations_), fmt::arg("slots", interface_.slots + 1),
        fmt::arg("before", before_), fmt::arg("after", after_), fmt::arg("helpers", helpers_)));
  }

 private:
  [[nodiscard]] std::string declaration(const Item& item, bool is_member) const {
    if (item.kind == Kind::callback)
      return fmt::format("    procedure({}) :: {}\n", item.type, item.name);
    const bool points = is_member && (item.kind == Kind::array || item.kind == Kind::records);
    const std::string_view attributes = points      ? ", pointer"
                                        : is_member ? ""
                                        : item.is_result && item.rank > 0
                                            ? ", allocatable, target, intent(inout)"
                                        : item.is_written ? ", target, intent(inout)"
                                                          : ", target, intent(in)";
    const std::string remark = interface_.remark(item, true);
    return fmt::format(
        "    {}{} :: {}{}{}{}\n",
        item.kind == Kind::group ? "type(" + item.type + ")" : fortran_element_type(item),
        attributes, item.name, colons(item.rank), points ? " => null()" : "",
        remark.empty() ? "" : " ! " + remark);
  }

  [[nodiscard]] std::string field(const Item& item) const {
    std::vector<std::int64_t> shape = interface_.shape_within(item);
    std::ranges::reverse(shape);
    const std::string sizes =
        join(shape, ", ", [](std::int64_t size) { return std::to_string(size); });
    return fmt::format("    {} :: {}{}\n", fortran_element_type(item), item.name,
                       sizes.empty() ? "" : "(" + sizes + ")");
  }

  void define_type(const Item& item) {
    if (item.kind == Kind::callback) return define_callback(item);
    if (item.parts.empty()) return;
    const bool is_group = item.kind == Kind::group;
    types_ += fmt::format("  type, {}public :: {}\n{}  end type\n\n", is_group ? "" : "bind(c), ",
                          item.type, join(item.parts, "", [&](const Item& part) {
                            return is_group ? declaration(part, true) : field(part);
                          }));
  }

  void define_callback(const Item& item) {
    const HostFunction& function = interface_.signature().callbacks[item.position];
    std::vector<std::string> names;
    std::string lines;
    const auto add = [&](DType dtype, std::string_view attribute) {
      lines += fmt::format("      {}, {} :: {}\n", element_of(dtype).in_fortran, attribute,
                           names.emplace_back(fmt::format("x{}", names.size() + 1)));
    };
    for (const Outcome& argument : function.arguments) add(argument.dtype, "value");
    for (const DType result : function.results) add(result, "intent(out)");
    types_ += fmt::format(
        "  ! It gives 0 unless the run is to stop.\n  public :: {0}\n  abstract interface\n"
        "    integer(c_int) function {0}({1}) bind(c)\n      import\n{2}    end function\n"
        "  end interface\n\n",
        item.type, join(names, ", "), lines);
  }

  /// Gives the number of the procedures for arrays of an item's type and rank.
  std::size_t helper(const Item& item, std::string_view pattern) {
    const std::string type = fortran_element_type(item);
    const std::size_t number =
        numbers_.emplace(type + colons(item.rank), numbers_.size() + 1).first->second;
    std::string strides;
    for (std::size_t axis = 1; axis <= item.rank; ++axis) {
      strides += fmt::format(
          "    if (size(a, {0}, c_int64_t) > 1) given%strides({1}) = &\n"
          "        transfer(c_loc(a({2})), 0_c_intptr_t) - transfer(given%data, 0_c_intptr_t)\n",
          axis, item.rank + 1 - axis, indices(item.rank, axis));
    }
    const std::string text =
        fmt::format(fmt::runtime(pattern), fmt::arg("number", number), fmt::arg("type", type),
                    fmt::arg("colons", colons(item.rank)), fmt::arg("rank", item.rank),
                    fmt::arg("first", indices(item.rank)), fmt::arg("strides", strides));
    if (helpers_.find(text) == std::string::npos) helpers_ += text;
    return number;
  }

  void pass(const Item& item, const std::string& path) {
    const std::string entry = fmt::format("ob_all({})", item.slot + 1);
    if (item.kind == Kind::callback) {
      before_ += fmt::format("    {}%data = transfer(c_funloc({}), c_null_ptr)\n", entry, path);
    } else if (item.kind == Kind::number) {
      before_ += fmt::format("    {}%data = c_loc({})\n", entry, path);
    } else {
      const std::size_t number = helper(item, item.rank > 0 ? describing : describing_one);
      const bool receives = item.is_result && item.rank > 0;
      before_ += fmt::format("    {} = ob_{}_{}({})\n", entry, receives ? "lend" : "describe",
                             number, path);
      if (receives)
        after_ +=
            fmt::format("    call ob_receive_{}({}, {})\n", helper(item, receiving), entry, path);
    }
  }

  const Interface& interface_;
  std::string types_, declarations_, before_, after_, helpers_;
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace

std::string fortran_module(const Interface& interface) { return Module(interface).text(); }

}  // namespace outboard::program::exporting
