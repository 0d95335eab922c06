// The tables of the kernels that take an output at a time, and the parameters of `strided` and `ramp`.
#include "window/tables.hpp"

namespace stridewise::impl::window {
namespace {

/// Converts the table's weights to the kernel's type, and stores each `repeats` times.
void repeat_weights(const Pass& pass, Piece& piece, int64_t repeats) {
  if (!has_weights(pass)) return;
  const std::vector<double>& weights = piece.table.weights;
  piece.digit_stride = std::ssize(weights) / pass.signature.digits * repeats;
  with_weight_type(pass, [&]<class W>(W) {
    W* to = resized<W>(piece.weights, std::ssize(weights) * repeats);
    if (repeats == 1)
      return void(std::ranges::transform(weights, to, [](double weight) { return static_cast<W>(weight); }));
    for (const double weight : weights) to = std::fill_n(to, repeats, static_cast<W>(weight));
  });
}

int64_t count_widened(const Pass& pass, const Piece& piece) {
  const Table& table = piece.table;
  const int64_t room = ceil_div(step_across(pass), pass.inner);
  int64_t o = 0;
  while (o + room <= table.outputs() &&
         table.first[o] + (table.count[o] - 1) * pass.window->step + room <= piece.inputs.end())
    ++o;
  return o;
}

}  // namespace

void prepare_weights(const Pass& pass, Piece& piece) {
  repeat_weights(pass, piece, 1);
  piece.chunks.src_length = piece.inputs.size * pass.inner;
  if (widens_pixels(pass)) piece.widened = count_widened(pass, piece);
}

void prepare_taps(const Pass& pass, Piece& piece) {
  prepare_weights(pass, piece);
  const Table& table = piece.table;
  // Widened pixels must go in order.
  const bool sweeps = sweeps_phases(pass) && piece.widened == 0 &&
                      (piece.most_taps <= kMostUnrolledTaps || (pass.lines && traits(pass.isa).has_masks));
  const int64_t period = sweeps ? pass.window->period.outputs : 1;
  if (pass.window->is_uniform && pass.window->is_weighted && pass.axis == kWidth && !pass.lines) {
    piece.regular = {0, table.outputs()};
    piece.regular_step = pass.window->period.inputs;
    return;
  }
  if (table.outputs() < 2 * period || piece.most_taps > kMostRegularTaps) return;
  const int64_t middle = table.outputs() / 2 - period,
                step = table.first[middle + period] - table.first[middle];
  const auto is_repeated = [&](int64_t o) {
    const int64_t next = o + period, words = ceil_div(table.count[o], pass.taps_in_lane());
    bool is = table.count[next] == table.count[o] &&
              (table.count[o] == 0 || table.first[next] == table.first[o] + step) &&
              (table.divisors.empty() || table.divisors[next] == table.divisors[o]) &&
              (!pass.has_labels() || table.weights_at[next] == table.weights_at[o]);
    for (int64_t n = 0; is && has_weights(pass) && n < pass.signature.digits * words; ++n) {
      const int64_t at = n / words * piece.digit_stride + n % words * table.weight_step;
      is = table.weights[table.weights_at[next] + at] == table.weights[table.weights_at[o] + at];
    }
    return is;
  };
  int64_t begin = middle, end = middle;
  while (begin > 0 && is_repeated(begin - 1)) --begin;
  while (end + period < table.outputs() && is_repeated(end)) ++end;
  piece.regular = {begin, end + period - begin};
  piece.regular_period = period;
  piece.regular_step = step;
}

void prepare_across_rows(const Pass& pass, Piece& piece) {
  prepare_weights(pass, piece);
  for (int64_t o = 0; o < piece.outputs.size; o += kTransposedAtOnce) {
    const Range read = inputs_of(piece.table, {o, std::min(kTransposedAtOnce, piece.outputs.size - o)}, 1);
    piece.index.insert(piece.index.end(),
                       {static_cast<int32_t>(read.begin), static_cast<int32_t>(read.end())});
    piece.chunks.taps = std::max(piece.chunks.taps, read.size);
  }
}

void prepare_strided(const Pass& pass, Piece& piece) {
  const int64_t size = size_of(pass.signature.reads), width = traits(pass.isa).vector_bytes;
  piece.chunks.src_length = piece.inputs.size * pass.inner;
  piece.chunks.tap_stride = pass.window->period.inputs * pass.inner;
  piece.chunks.count = pixels_in_reach(pass);
  piece.index.resize(width / 4);
  auto* picks = reinterpret_cast<uint8_t*>(piece.index.data());
  for (int64_t byte = 0; byte < width; ++byte) {
    const int64_t lane = byte % shuffle_reach(pass.isa) / (2 * size), place = byte % (2 * size);
    const int64_t element = lane / pass.inner * piece.chunks.tap_stride + lane % pass.inner;
    const int64_t pick = traits(pass.isa).permutes_shorts ? element : element * size + place;
    picks[byte] = place < size ? static_cast<uint8_t>(pick) : 0x80;
  }
}

void prepare_tree(const Pass& pass, Piece& piece) {
  const Axis& axis = *pass.window;
  piece.chunks.src_length = piece.inputs.size;
  piece.chunks.taps = axis.taps;
  piece.chunks.tap_stride = axis.period.inputs;
  piece.chunk_list = {{static_cast<int32_t>(first_window_at(pass, piece)), 0, 0}};
  if (!pass.divides()) return;
  const int64_t count = std::max(piece.outputs.size, pass.lanes());
  float* const divisors = resized<float>(piece.lane_divisors, count);
  std::fill_n(divisors, count, 1);
  std::ranges::transform(piece.table.divisors, divisors,
                         [](double each) { return static_cast<float>(each); });
}

void prepare_samples(const Pass& pass, Piece& piece) {
  const Table& table = piece.table;
  Chunks& chunks = piece.chunks;
  const int64_t outputs = table.outputs(), inner = pass.inner;
  chunks.taps = std::max<int64_t>(round_up(piece.most_taps, 2), 2);
  // All taps are loaded, also those that an output lacks, so they must lie among the piece's inputs.
  if (piece.inputs.size < chunks.taps)
    piece.inputs = {std::min(piece.inputs.begin, pass.window->inputs - chunks.taps), chunks.taps};
  // Whole loads of three channels go past their pixels. One more input spares a row's end the slower, partial
  // ones.
  if (piece.outputs.end() == pass.window->outputs && piece.inputs.end() < pass.window->inputs)
    ++piece.inputs.size;
  piece.origin = piece.inputs.begin;
  SampleSteps& steps = chunks.sample;
  steps.blended_lines = keeps_lines(pass) ? 0 : chunks.taps;
  steps.outputs_per_prefetch = std::max<int64_t>(
      static_cast<int64_t>(64 / pass.window->ratio()) / (inner * size_of(pass.signature.reads)), 1);
  chunks.weight_step = round_up(outputs, pass.lanes());
  piece.index.resize(chunks.weight_step);
  with_weight_type(pass, [&]<class W>(W) {
    W* const weights = resized<W>(piece.weights, chunks.weight_step * chunks.taps);
    for (int64_t o = 0; o < outputs; ++o) {
      if (table.count[o] == 0) continue;
      const int64_t first = table.first[o] - piece.origin,
                    start = std::min(first, piece.inputs.size - chunks.taps);
      piece.index[o] = static_cast<int32_t>(start * inner);
      for (int64_t t = 0; t < table.count[o]; ++t)
        weights[(first - start + t) * chunks.weight_step + o] = static_cast<W>(table.weight(o, t));
    }
  });
  const int64_t last_start = (piece.inputs.size - chunks.taps) * inner;
  while (steps.outputs_with_room < chunks.weight_step && piece.index[steps.outputs_with_room] < last_start)
    ++steps.outputs_with_room;
  piece.table = {};
}

void prepare_ramp(const Pass& pass, Piece& piece) {
  const Axis& axis = *pass.window;
  const Axis::Ramp& ramp = axis.ramp;
  const int64_t begin = std::clamp<int64_t>(ramp.first_input(piece.outputs.begin), 0, axis.inputs - 1),
                end = std::clamp(ramp.first_input(piece.outputs.end() - 1) + ramp.taps(), begin + 1,
                                 axis.inputs);
  piece.inputs = {begin, end - begin};
  piece.chunks.taps = ramp.taps();
  piece.chunks.src_length = piece.inputs.size * pass.inner;
  const int64_t words = traits(pass.isa).vector_bytes / 4, pixel = pass.inner * words / pass.lanes();
  piece.index.resize(2 * words);
  for (int64_t word = 0; word < words; ++word) {
    const int64_t o = piece.outputs.begin + word / pixel, first = ramp.first_input(o);
    piece.index[word] = static_cast<int32_t>((first - begin) * pixel + word % pixel);
    piece.index[words + word] =
        static_cast<int32_t>(ramp.offset + o * ramp.per_output - first * ramp.per_input);
  }
  const int64_t pixels = ramp_pixels(pass, 2), step = pixels * ramp.per_output;
  const Range part = ramp.is_gradient ? piece.outputs : piece.inputs;
  const bool has_last = part.end() == (ramp.is_gradient ? axis.outputs : axis.inputs);
  *resized<RampSteps>(piece.weights, 1) = {
      .made = static_cast<int32_t>(pixels * pixel),
      .whole = static_cast<int32_t>(step / ramp.per_input * pixel),
      .rest = static_cast<int32_t>(step % ramp.per_input),
      .per_input = static_cast<int32_t>(ramp.per_input),
      .radius = static_cast<int32_t>(ramp.radius),
      .vectors = ramp_pixels(pass, 1) < pixels ? 2 : 1,
      .after_first = part.begin == 0 ? static_cast<int32_t>(pixel) : INT32_MIN,
      .last = has_last ? static_cast<int32_t>((part.size - 1) * pixel) : INT32_MAX,
      .is_gradient = ramp.is_gradient};
}

void prepare_dot(const Pass& pass, Piece& piece) {
  repeat_weights(pass, piece, piece.table.weight_step == 0 ? pass.lanes() : pass.inner);
  piece.chunks.src_length = piece.inputs.size * pass.inner;
}

}  // namespace stridewise::impl::window
