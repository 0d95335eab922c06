// The tables of the kernels that take a row a chunk at a time: indices, masks, weights and divisors for each
// lane. See `Chunks`.
#include <bit>
#include <cstring>

#include "window/tables.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// Walks along a row's elements.
struct Cursor {
  int64_t inner;
  int64_t output = 0, channel = 0;

  void advance() {
    if (++channel == inner) channel = 0, ++output;
  }
};

/// Calls visit(chunk, lane, cursor) for each element, in order.
template <class Visit>
void for_each_lane(const Pass& pass, const Piece& piece, int64_t elements, const Visit& visit) {
  Cursor cursor{pass.inner};
  const std::span<const Chunk> list = piece.chunk_list;
  for (int64_t c = 0; c < std::ssize(list); ++c) {
    const int64_t begin = list[c].dst,
                  lanes = (c + 1 < std::ssize(list) ? list[c + 1].dst : elements) - begin;
    for (int64_t lane = 0; lane < lanes && cursor.inner == 1; ++lane) visit(c, lane, Cursor{1, begin + lane});
    for (int64_t lane = 0; lane < lanes && cursor.inner > 1; ++lane, cursor.advance()) visit(c, lane, cursor);
  }
}

/// The weights, labels and divisors of every lane. An output's first tap is number skipped[output] of its
/// chunk's, or without that list number 0.
void fill_lanes(const Pass& pass, Piece& piece, int64_t elements, const int32_t* skipped = nullptr) {
  const Table& table = piece.table;
  Chunks& chunks = piece.chunks;
  chunks.count = std::ssize(piece.chunk_list);
  const int64_t lanes = pass.lanes(), taps = chunks.taps;
  with_weight_type(pass, [&]<class W>(W) {
    if (pass.has_labels()) {
      W* labels = resized<W>(piece.weights, chunks.count * lanes);
      chunks.weight_step = table.weight_step;
      for_each_lane(pass, piece, elements, [&](int64_t c, int64_t lane, const Cursor& at) {
        labels[c * lanes + lane] = static_cast<W>(table.weights_at[at.output]);
      });
    } else if (has_weights(pass) && table.weight_step == 0) {
      std::fill_n(resized<W>(piece.weights, lanes), lanes, 1);
    } else if (has_weights(pass)) {
      chunks.weight_step = lanes;
      chunks.digit_stride = chunks.count * taps * lanes;
      W* weights = resized<W>(piece.weights, chunks.digit_stride * pass.signature.digits);
      for (int digit = 0; digit < pass.signature.digits; ++digit, weights += chunks.digit_stride) {
        const double* own = table.weights.data() + digit * table.weights.size() / pass.signature.digits;
        const int32_t *const counts = table.count.data(), *const weight_starts = table.weights_at.data();
        for_each_lane(pass, piece, elements,
                      [=, step = table.weight_step](int64_t c, int64_t lane, const Cursor& at) {
                        W* to = weights + (c * taps + (skipped ? skipped[at.output] : 0)) * lanes + lane;
                        const double* from = own + weight_starts[at.output];
                        const int64_t count = counts[at.output];
                        if (std::is_same_v<W, float> && count == 2 && step == 1) [[likely]] {
                          // One conversion for both. Speed matters here, since a long signal's tables are
                          // rebuilt in every call.
                          using TwoDoubles = double __attribute__((vector_size(16)));
                          using TwoFloats = float __attribute__((vector_size(8)));
                          TwoDoubles pair;
                          std::memcpy(&pair, from, sizeof pair);
                          const TwoFloats both = __builtin_convertvector(pair, TwoFloats);
                          return void((to[0] = static_cast<W>(both[0]), to[lanes] = static_cast<W>(both[1])));
                        }
                        for (int64_t t = 0; t < count; ++t) to[t * lanes] = static_cast<W>(from[t * step]);
                      });
      }
    }
    if (!pass.divides()) return;
    W* divisors = resized<W>(piece.lane_divisors, chunks.count * lanes);
    std::fill_n(divisors, chunks.count * lanes, 1);
    for_each_lane(pass, piece, elements, [&](int64_t c, int64_t lane, const Cursor& at) {
      divisors[c * lanes + lane] = static_cast<W>(table.divisors[at.output]);
    });
  });
}

/// Whether all the outputs, a multiple of four, have exactly `taps` taps, which start 0 to `room` - 1 after
/// those of the first.
bool are_full_and_near(const Table& table, Range outputs, int32_t taps, int32_t room) {
  const int32_t *const firsts = &table.first[outputs.begin], *const counts = &table.count[outputs.begin];
  // In fours and without branches, so that the compiler makes vectors of them.
  int32_t faults[4] = {};
  for (int64_t o = 0; o < outputs.size; o += 4) {
    for (int i = 0; i < 4; ++i) {
      const int32_t offset = firsts[o + i] - firsts[0];
      faults[i] |= (offset | (room - 1 - offset)) >> 31 | (counts[o + i] ^ taps);
    }
  }
  return (faults[0] | faults[1] | faults[2] | faults[3]) == 0;
}

/// Lists chunks of whole vectors at a stride of 1, over `rows` rows. Returns the number of elements.
int64_t list_whole_vectors(const Pass& pass, Piece& piece, int64_t rows) {
  const int64_t elements = rows * piece.outputs.size * pass.inner, lanes = pass.lanes();
  // A piece that lies wholly in the padding has no place in the source.
  const int64_t shift = piece.inputs.size == 0
                            ? 0
                            : (piece.outputs.begin - pass.window->padding - piece.inputs.begin) * pass.inner;
  for (int64_t i = 0; i < elements; i += lanes) {
    piece.chunk_list.push_back({static_cast<int32_t>(i + shift), static_cast<int32_t>(i),
                                static_cast<int32_t>(std::min(lanes, elements - i))});
  }
  piece.chunks.src_length = piece.inputs.size * pass.inner;
  piece.chunks.taps = pass.window->unit_stride_taps;
  piece.chunks.tap_stride = pass.window->step * pass.inner;
  return elements;
}

/// At a stride of 1, the outputs for which `tap` lies inside the source, counted from `outputs.begin`.
Range outputs_with_tap(const Axis& axis, Range outputs, int64_t tap) {
  const auto output_at = [&](int64_t input) {
    return std::clamp<int64_t>(input + axis.padding - tap * axis.step - outputs.begin, 0, outputs.size);
  };
  return {output_at(0), output_at(axis.inputs) - output_at(0)};
}

/// Sets the bits of some elements, in masks that lie `stride` apart.
void mark(uint64_t* masks, int64_t stride, int64_t lanes, Range elements) {
  for (int64_t i = elements.begin, count = 0; i < elements.end(); i += count) {
    count = std::min(elements.end() - i, lanes - i % lanes);
    masks[i / lanes * stride] |= ~uint64_t{0} >> (64 - count) << i % lanes;
  }
}

}  // namespace

void prepare_permutes(const Pass& pass, Piece& piece) {
  const Table& table = piece.table;
  Chunks& chunks = piece.chunks;
  const int64_t inner = pass.inner, lanes = pass.lanes(), elements = table.outputs() * inner;
  chunks.src_length = piece.inputs.size * inner;
  chunks.taps = std::max<int64_t>(piece.most_taps, 1);
  // In fixed point, the distance between the two taps that share a lane.
  const int64_t partner = pass.pairs_by_permute() ? inner : 0;
  chunks.tap_stride = chunks.taps > 1 ? pass.window->step * inner + partner : 0;
  chunks.taps_per_load = chunk_shape(pass, chunks.taps).taps_per_load;
  const int64_t room = loaded_lanes(pass) - partner - (chunks.taps_per_load - 1) * chunks.tap_stride;
  const int64_t last_start =
      pass.is_fixed_point() ? INT32_MAX : std::max<int64_t>(chunks.src_length - loaded_lanes(pass), 0);
  const int64_t taps = chunks.taps, origin = piece.origin, words = size_of(pass.signature.lanes) / 4;
  const int32_t *const firsts = table.first.data(), *const counts = table.count.data();
  const int64_t expected = elements / lanes + 1, per_chunk = traits(pass.isa).vector_bytes / 4;
  piece.chunk_list.reserve(expected), piece.masks.reserve(expected * taps);
  // Lists a chunk, and gives its indices.
  const auto add_chunk = [&](int64_t start, int64_t begin, int64_t stored) {
    const int64_t listed = std::ssize(piece.chunk_list) * per_chunk;
    if (listed == std::ssize(piece.index)) piece.index.resize(listed + expected * per_chunk);
    piece.chunk_list.push_back(
        {static_cast<int32_t>(start), static_cast<int32_t>(begin), static_cast<int32_t>(stored)});
    return &piece.index[listed];
  };

  // A chunk takes outputs for as long as one load reaches their first taps and the next few.
  Cursor at{inner};
  for (int64_t begin = 0, used = 0; begin < elements; begin += used) {
    const int64_t stored = std::min(lanes, elements - begin);
    // A fast path for full chunks of a plane, which most are. A long signal's tables are rebuilt in every
    // call.
    if (inner == 1 && words == 1 && partner == 0 && stored == lanes &&
        are_full_and_near(table, {begin, stored}, static_cast<int32_t>(taps), static_cast<int32_t>(room))) {
      const int64_t start = std::min(firsts[begin] - origin, last_start);
      int32_t* const index = add_chunk(start, begin, stored);
      for (int64_t lane = 0; lane < lanes; lane += 4) {
        std::array<int32_t, 4> four{};
        for (int i = 0; i < 4; ++i) four[i] = firsts[begin + lane + i] - static_cast<int32_t>(origin + start);
        std::ranges::copy(four, index + lane);
      }
      for (int64_t t = 0; t < taps; ++t) piece.masks.push_back((uint64_t{1} << stored) - 1);
      at.output += used = stored;
      continue;
    }
    std::array<int32_t, 32> sources, lengths;  // NOLINT(*-member-init)
    int64_t low = INT32_MAX, high = -1, shortest = taps;
    for (used = 0; used < stored; ++used, at.advance()) {
      const int64_t next = (firsts[at.output] - origin) * inner + at.channel, length = counts[at.output];
      if (length > 0) [[likely]] {
        if (std::max(high, next) - std::min(low, next) >= room && high >= 0) break;
        low = std::min(low, next), high = std::max(high, next);
      }
      sources[used] = static_cast<int32_t>(next), lengths[used] = static_cast<int32_t>(length);
      shortest = std::min(shortest, length);
    }
    for (int64_t t = 0; t < taps; ++t) {
      uint64_t mask = t < shortest ? (uint64_t{1} << used) - 1 : 0;
      for (int64_t lane = 0; lane < used && t >= shortest; ++lane)
        mask |= uint64_t{lengths[lane] > t} << lane;
      piece.masks.push_back(mask);
    }
    const auto start = static_cast<int32_t>(high < 0 ? 0 : std::min(low, last_start));
    int32_t* const index = add_chunk(start, begin, stored);
    for (int64_t lane = 0; lane < used; ++lane) {
      const int32_t offset = lengths[lane] > 0 ? sources[lane] - start : 0;
      if (words == 1)
        index[lane] = partner != 0 ? offset | (offset + static_cast<int32_t>(partner)) << 16 : offset;
      if (words == 0) index[lane / 2] |= offset << lane % 2 * 16;
      if (words == 2) index[2 * lane] = 2 * offset, index[2 * lane + 1] = 2 * offset + 1;
    }
  }
  fill_lanes(pass, piece, elements);
}

void prepare_shifts(const Pass& pass, Piece& piece) {
  const Axis& window = *pass.window;
  const int64_t elements = list_whole_vectors(pass, piece, 1), taps = piece.chunks.taps;
  const int64_t start = piece.outputs.begin - window.padding;
  piece.masks.resize(piece.chunk_list.size() * taps);
  for (int64_t t = 0; t < taps; ++t) {
    const auto [begin, size] = outputs_with_tap(window, piece.outputs, t);
    mark(&piece.masks[t], taps, pass.lanes(), {begin * pass.inner, size * pass.inner});
  }
  std::vector<int32_t> skipped(has_weights(pass) ? piece.outputs.size : 0);
  for (int64_t o = 0; o < std::ssize(skipped); ++o) {
    const int64_t distance = piece.table.count[o] > 0 ? piece.table.first[o] - start - o : 0;
    if (distance != 0) skipped[o] = static_cast<int32_t>(distance / window.step);
  }
  fill_lanes(pass, piece, elements, skipped.data());
}

void prepare_flat(const Pass& pass, Piece& piece) {
  const Axis &width = *pass.window, &height = *pass.lines;
  const Table &columns = piece.table, rows = height.table({0, height.outputs});
  Chunks& chunks = piece.chunks;
  const int64_t inner = pass.inner, row = width.outputs * inner, lanes = pass.lanes();
  const int64_t elements = list_whole_vectors(pass, piece, height.outputs);
  // The vectors of columns start at the padding, and are one more than the chunks.
  const int64_t lead = width.padding * inner;
  chunks.count = std::ssize(piece.chunk_list);
  chunks.lines = height.unit_stride_taps;
  chunks.line_stride = height.step * row;
  piece.chunk_list[0].src -= static_cast<int32_t>(height.padding * row);
  const int64_t per_chunk = chunks.lines + chunks.taps;
  piece.masks.resize((chunks.count + 1) * per_chunk);
  for (int64_t l = 0; l < chunks.lines; ++l) {
    const auto [begin, size] = outputs_with_tap(height, {0, height.outputs}, l);
    mark(&piece.masks[l], per_chunk, lanes, {lead + begin * row, size * row});
  }
  for (int64_t t = 0; t < chunks.taps; ++t) {
    const auto [begin, size] = outputs_with_tap(width, piece.outputs, t);
    for (int64_t at = begin * inner; at < elements; at += row)
      mark(&piece.masks[chunks.lines + t], per_chunk, lanes, {at, size * inner});
  }
  const auto fill = [&]<class W>(W) {
    if (pass.divides()) {
      W* divisors = resized<W>(piece.lane_divisors, chunks.count * lanes);
      std::fill_n(divisors, chunks.count * lanes, 1);
      for (const double of_row : rows.divisors) {
        for (const double of_column : columns.divisors)
          divisors = std::fill_n(divisors, inner, static_cast<W>(of_row * of_column));
      }
    }
    if (!pass.signature.is_weighted) return void(std::fill_n(resized<W>(piece.weights, lanes), lanes, 1));
    // A weight belongs to its input, so the lines can carry those along the width too.
    std::vector<double> of_input(row);
    for (int64_t x = 0; x < width.outputs; ++x) {
      for (int64_t t = 0; t < columns.count[x]; ++t)
        std::fill_n(&of_input[(columns.first[x] + t * width.step) * inner], inner, columns.weight(x, t));
    }
    chunks.weight_step = lanes;
    W* weights = resized<W>(piece.weights, (chunks.count + 1) * chunks.lines * lanes);
    const int shift = std::countr_zero(static_cast<uint64_t>(lanes));
    for (int64_t y = 0; y < height.outputs; ++y) {
      for (int64_t t = 0; t < rows.count[y]; ++t) {
        const int64_t l = (rows.first[y] - y + height.padding) / height.step + t;
        for (int64_t i = 0, at = lead + y * row; i < row; ++i, ++at)
          weights[((at >> shift) * chunks.lines + l) * lanes + (at & (lanes - 1))] =
              static_cast<W>(rows.weight(y, t) * of_input[i]);
      }
    }
  };
  pass.signature.lanes == data_type::f64 ? fill(double{}) : fill(float{});
}

void prepare_ladder(const Pass& pass, Piece& piece) {
  fill_lanes(pass, piece, list_whole_vectors(pass, piece, 1));
}

void prepare_spread(const Pass& pass, Piece& piece) {
  const Table& table = piece.table;
  Chunks& chunks = piece.chunks;
  const int64_t lanes = pass.lanes();
  // From an output's lane to its first tap.
  const auto offset = [&](int64_t o) { return table.first[o] - piece.origin - o / 2; };
  std::array<int64_t, 2> begins{INT32_MAX, INT32_MAX}, ends{INT32_MIN, INT32_MIN};
  for (int64_t o = 0; o < table.outputs(); ++o) {
    if (table.count[o] == 0) continue;
    begins[o % 2] = std::min(begins[o % 2], offset(o));
    ends[o % 2] = std::max(ends[o % 2], offset(o) + table.count[o]);
  }
  const int64_t begin = piece.most_taps == 0 ? 0 : std::min(begins[0], begins[1]),
                end = std::max({ends[0], ends[1], begin + 1});
  piece.index = {ends[0] < end ? 1 : 0, begins[1] > begin ? 1 : 0};
  chunks.taps = end - begin;
  chunks.src_length = piece.inputs.size;
  chunks.count = 2 * ceil_div(table.outputs(), 2 * lanes);
  piece.chunk_list = {{static_cast<int32_t>(begin), 0, 0}};  // The others follow at a constant distance.
  piece.masks.resize(chunks.count / 2 * chunks.taps);
  const auto list_labels = [&]<class W>(W missing) {
    // Labels that name a tap are the same for all even outputs, and for all odd ones.
    const bool name_taps = pass.signature.labels == data_type::u8;
    const int64_t count = (name_taps ? 2 : chunks.count) * chunks.taps * lanes;
    W* labels = resized<W>(piece.weights, count);
    std::fill_n(labels, count, missing);
    for (int64_t o = 0; o < table.outputs(); ++o) {
      const int64_t lane = o / 2 % lanes, pair = o / 2 / lanes;
      for (int64_t t = 0, place = offset(o) - begin; t < table.count[o]; ++t, ++place) {
        piece.masks[pair * chunks.taps + place] |= uint64_t{1} << lane;
        W* const vector = labels + (((name_taps ? 0 : 2 * pair) + o % 2) * chunks.taps + place) * lanes;
        const auto label = static_cast<W>(table.weights_at[o] + t * table.weight_step);
        if (!name_taps) {
          vector[lane] = label;
        } else if (*vector == missing) {
          std::fill_n(vector, lanes, label);
        }
      }
    }
  };
  // These windows have at most 16 taps, so no line's share can turn a missing tap's label into a real one.
  const bool compares_bytes = pass.signature.labels == data_type::u8 && traits(pass.isa).has_masks;
  compares_bytes ? list_labels(int8_t{INT8_MIN}) : list_labels(int32_t{INT32_MIN});
}

void prepare_halve(const Pass& pass, Piece& piece) {
  const int64_t lanes = pass.lanes(), outputs = piece.outputs.size, middle = first_window_at(pass, piece) + 1;
  for (int64_t o = 0; o < outputs; o += lanes) {
    piece.chunk_list.push_back({static_cast<int32_t>(middle + 2 * o), static_cast<int32_t>(o),
                                static_cast<int32_t>(std::min(outputs - o, lanes))});
  }
  piece.masks.resize(2 * piece.chunk_list.size());
  const int64_t begin = std::max<int64_t>(-middle, 0),
                end = std::min(piece.inputs.size - middle, std::ssize(piece.masks) * lanes);
  mark(piece.masks.data(), 1, lanes, {begin, end - begin});
  piece.chunks.count = std::ssize(piece.chunk_list);
}

void prepare_shuffles(const Pass& pass, Piece& piece) {
  const int64_t width = traits(pass.isa).vector_bytes, pixel = pass.inner * size_of(pass.signature.lanes);
  const int64_t bytes = piece.outputs.size * pixel,
                length = piece.chunks.src_length = piece.inputs.size * pixel;
  const int64_t rounds = shuffle_rounds(pass);
  piece.chunks.taps = rounds * piece.most_taps;
  Cursor at{pixel};
  for (int64_t begin = 0, end = 0; begin < bytes; begin = end) {
    const auto pixel_start = [&] { return (piece.table.first[at.output] - piece.origin) * pixel; };
    const int64_t start = std::min(pixel_start(), std::max<int64_t>(length - 2 * width, 0));
    const size_t first_word = piece.index.size(), first_pick = piece.weights.size();
    piece.index.resize(first_word + piece.chunks.taps * width / 4);
    piece.weights.resize(first_pick + piece.chunks.taps * width, std::byte{0x80});
    // For each tap, the words that the current quarter takes.
    std::array<std::array<int64_t, 16>, kMostShuffledTaps> words{};
    std::array<int64_t, kMostShuffledTaps> used{};
    const auto place = [&](int64_t lane, int64_t tap) {
      const int64_t source = pixel_start() + tap * pixel + at.channel - start;
      const int64_t slot =
          std::find(words[tap].begin(), words[tap].begin() + used[tap], source / 4) - words[tap].begin();
      if (slot == 4 * rounds || source >= 2 * width) return false;
      used[tap] = std::max(used[tap], slot + 1);
      words[tap][slot] = source / 4;
      const int64_t round = tap * rounds + slot / 4;
      piece.index[first_word + round * width / 4 + lane / 16 * 4 + slot % 4] =
          static_cast<int32_t>(source / 4);
      piece.weights[first_pick + round * width + lane] = static_cast<std::byte>(slot % 4 * 4 + source % 4);
      return true;
    };
    for (; end < std::min(begin + width, bytes); ++end, at.advance()) {
      if ((end - begin) % 16 == 0) used = {};
      int64_t tap = 0;
      while (tap < piece.table.count[at.output] && place(end - begin, tap)) ++tap;
      if (tap < piece.table.count[at.output]) break;
    }
    piece.chunk_list.push_back({static_cast<int32_t>(start), static_cast<int32_t>(begin),
                                static_cast<int32_t>(std::min(width, bytes - begin))});
  }
  piece.chunks.count = std::ssize(piece.chunk_list);
}

}  // namespace stridewise::impl::window
