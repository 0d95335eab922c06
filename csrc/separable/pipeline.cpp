#include "separable/pipeline.hpp"

#include "base/threads.hpp"
#include "eltwise/epilogue.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::separable {
namespace {

class Pipeline : public Operation {
 public:
  Pipeline(Ends ends, const Frame& frame, Tables tables,
           const std::function<void(const Tables&, Stages&)>& add_stages)
      : ends_(std::move(ends)),
        frame_(frame),
        grid_(frame.out, frame.box, frame.order),
        tables_(std::move(tables)) {
    add_stages(tables_, stages_);
    reads_in_place_ = ends_.from.type == stages_.front()->reads && frame.suits(ends_.from);
    writes_in_place_ =
        ends_.to.type == stages_.back()->writes && frame.suits(ends_.to) && ends_.attributes.post_ops.empty();
    for (int axis = kDepth; axis < kAxes; ++axis) {
      for (int64_t o = 0; o < frame.out[axis]; o += frame.box[axis]) {
        const Range outputs{o, std::min(frame.box[axis], frame.out[axis] - o)};
        reaches_[axis].push_back(table_of(tables_, axis).reach(outputs));
      }
    }
  }

  void run(const Arguments& arguments) const override {
    const View source = view_of(ends_.from, ends_.backward ? arguments.dst : arguments.src);
    const Epilogue epilogue = bind_epilogue(frame_.isa, ends_.attributes, ends_.to,
                                            ends_.backward ? arguments.src : arguments.dst, arguments);
    // About half a cycle for each element read or written.
    const double cycles = 0.4 * static_cast<double>(volume(frame_.in) + volume(frame_.out));
    parallel_for(grid_.count(), cycles,
                 [&](int64_t job) { run_job(grid_[job], source, epilogue, arguments); });
  }

 private:
  void run_job(const Box& box, const View& source, const Epilogue& epilogue,
               const Arguments& arguments) const {
    Scratch scratch;
    Region from{source, box};
    for (int axis = kDepth; axis < kAxes; ++axis) {
      const Range reach = reaches_[axis][box.begin[axis] == 0 ? 0 : box.begin[axis] / frame_.box[axis]];
      from.box.begin[axis] = reach.begin;
      from.box.size[axis] = reach.size;
    }
    from.view = source.from(from.box.begin);
    if (!reads_in_place_) from.view = converted(scratch, from, stages_.front()->reads);
    for (const auto& stage : stages_) {
      Region to{epilogue.dst.from(box.begin), box};
      if (stage != stages_.back()) to.box = from.box;
      if (stage->axis >= kDepth) {
        to.box.begin[stage->axis] = box.begin[stage->axis];
        to.box.size[stage->axis] = box.size[stage->axis];
      }
      if (stage != stages_.back() || !writes_in_place_) to.view = take(scratch, stage->writes, to.box.size);
      stage->run(from, to, arguments);
      from = to;
    }
    if (writes_in_place_) return;
    if (epilogue.steps.empty()) return copy(frame_.isa, epilogue.dst.from(box.begin), from.view, box.size);
    const data_type type =
        needs_f64(ends_.from.type) || from.view.type == data_type::f64 ? data_type::f64 : data_type::f32;
    epilogue.write(box, from.view.type == type ? from.view : converted(scratch, from, type));
  }

  View converted(Scratch& scratch, const Region& region, data_type type) const {
    const View result = take(scratch, type, region.box.size);
    copy(frame_.isa, result, region.view, region.box.size);
    return result;
  }

  /// Long rows start on cache lines, so that a pass across them has aligned loads.
  View take(Scratch& scratch, data_type type, const Index& size) const {
    View view{nullptr, type, {}};
    int64_t stride = 1;
    for (const int axis : fastest_first(frame_.order)) {
      view.strides[axis] = stride;
      stride *= size[axis];
      if (axis == frame_.row_axis && stride * size_of(type) > 128)
        stride = round_up(stride, 64 / size_of(type));
    }
    view.data = scratch.take_bytes(stride * size_of(type));
    return view;
  }

  Ends ends_;
  Frame frame_;
  Grid grid_;
  Tables tables_;
  Stages stages_;
  bool reads_in_place_, writes_in_place_;
  /// The inputs that the boxes along each spatial axis read.
  std::array<std::vector<Range>, kAxes> reaches_;
};

}  // namespace

std::unique_ptr<Operation> make_pipeline(Ends ends, const Frame& frame, Tables tables,
                                         const std::function<void(const Tables&, Stages&)>& add_stages) {
  return std::make_unique<Pipeline>(std::move(ends), frame, std::move(tables), add_stages);
}

}  // namespace stridewise::impl::separable
