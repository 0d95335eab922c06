#include "layouts.hpp"

#include <algorithm>
#include <array>

#include "arguments.hpp"

namespace stridewise::python {
namespace {

std::string shape_text(const Input& input) { return py::repr(input.array.attr("shape")); }

std::string request_for_layout(const Input& x, const std::string& reason) {
  const size_t axes = x.view.shape.size();
  return "x: got the shape " + shape_text(x) +
         (axes >= 1 && axes <= 5 ? ", " + reason + layout_advice(axes) : "; expected 1 to 5 axes");
}

/// Sets a channels-first layout with `rank` spatial axes, dropping N and then C if `x` has fewer axes.
int take_usual_layout(Input& x, size_t rank) {
  const std::string all = "nc" + std::string(std::string_view("dhw").substr(3 - rank));
  x.view.layout = all.substr(all.size() - x.view.shape.size());
  return static_cast<int>(rank);
}

int take_layout(Input& x, const std::string& layout) {
  x.view.layout = layout;
  return spatial_rank(x.view);
}

/// Whether sizes such as (3, 1) show that the caller knows the last axis to be spatial and of size 1.
bool singles_out_last_axis(const py::tuple& sizes) {
  const auto is_one = [](py::handle size) {
    return size.is_none() || (!entries_of(size) && size.equal(py::int_(1)));
  };
  return is_one(py::object(sizes[sizes.size() - 1])) && !std::all_of(sizes.begin(), sizes.end(), is_one);
}

}  // namespace

std::string layout_advice(size_t axes) {
  constexpr std::array kUsual{"w", "hw wc cw", "hwc chw dhw ncw nwc", "nhwc nchw dhwc cdhw", "ndhwc ncdhw"};
  std::string choices;
  for (const std::string& name : split_at_commas(kUsual[axes - 1]))
    choices += (choices.empty() ? "layout='" : " or layout='") + name + "'";
  return "; say what its axes are, such as " + choices;
}

std::string parse_layout(py::handle layout, const char* name) {
  if (layout.is_none()) return {};
  if (!PyUnicode_Check(layout.ptr())) refuse_type(name, layout, "a string such as 'hwc'");
  py::detail::make_caster<std::string> text;
  if (!text.load(layout, false) || static_cast<std::string&>(text).empty())
    refuse_value(name, layout, "some of n, c, d, h and w, each once, such as 'hwc'");
  std::string& letters = text;
  for (char& letter : letters)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return letters;
}

int resolve_layout(Input& x, py::handle layout, std::initializer_list<py::handle> arguments) {
  if (!layout.is_none()) return take_layout(x, parse_layout(layout));
  std::optional<py::tuple> given;
  for (const py::handle argument : arguments) {
    if (!given) given = entries_of(argument);
  }
  if (!x.image_layout.empty() && (!given || given->size() == 2)) return take_layout(x, x.image_layout);
  const memory::dims& shape = x.view.shape;
  const size_t axes = shape.size(), rank = given ? given->size() : axes < 3 ? axes : axes > 3 ? axes - 2 : 0;
  if (rank < 1 || rank > 3 || (axes != rank && axes != rank + 2))
    refuse(request_for_layout(
        x, given ? "and sizes for " + std::to_string(rank) + " axes" : "which could mean several things"));
  take_usual_layout(x, rank);
  if (shape[axes == rank ? 0 : 1] <= 4) return static_cast<int>(rank);
  if (shape.back() >= 2 && shape.back() <= 4) refuse(request_for_layout(x, "which looks channels-last"));
  // A last axis of 1 only warns, since columns and tall feature maps have that shape too. The warning is
  // skipped if the caller's sizes show that the axis is meant to be spatial.
  if (shape.back() == 1 && shape[axes - 2] > 1 && !(given && (axes == rank || singles_out_last_axis(*given))))
    from_package("_errors", "warn")(request_for_layout(
        x, "which looks channels-last but is taken as '" + std::string(x.view.layout) + "'"));
  return static_cast<int>(rank);
}

int resolve_layout(Input& x, py::handle layout, const Input& weight) {
  const size_t axes = x.view.shape.size(), weight_axes = weight.view.shape.size();
  if (!layout.is_none()) return take_layout(x, parse_layout(layout));
  // With a 4-D weight, a list of grey images is the input channels, not a batch.
  if (!x.image_layout.empty() && (weight_axes == 2 || (weight_axes == 4 && x.image_layout != "nhw")))
    return take_layout(x, x.image_layout);
  if (weight_axes == axes && axes < 3)
    return resolve_layout(x, layout, {py::object(weight.array.attr("shape"))});
  if (weight_axes < 3 || weight_axes > 5 || (axes != weight_axes && axes != weight_axes - 1))
    refuse(request_for_layout(x, "and a weight of the shape " + shape_text(weight)));
  return take_usual_layout(x, weight_axes - 2);
}

}  // namespace stridewise::python
