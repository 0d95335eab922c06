// The one-line calls, each on a few numbers that test_programs.py knows the results of.
#include <iostream>
#include <stridewise/stridewise.hpp>
#include <vector>

namespace sw = stridewise;

template <class T>
void show(const std::vector<T>& values) {
  for (const T value : values) std::cout << +value << ' ';
  std::cout << '\n';
}

template <class Call>
void show_refusal(const Call& call) {
  try {
    call();
  } catch (const sw::error& failure) {
    const std::string message = failure.what();
    std::cout << message.substr(0, message.find(':')) << ' ';
  }
}

int main() {
  const std::vector<uint8_t> pixels{0, 100, 40, 140, 80, 180, 120, 220};
  const sw::const_array_view picture(pixels.data(), {1, 4, 2}, "hwc");
  std::vector<float> floats(4);
  std::vector<uint8_t> bytes(4);
  const sw::array_view small(bytes.data(), {1, 2, 2});

  sw::resize_options normalised;
  normalised.mean = {20, 100}, normalised.stddev = 10;
  sw::resize(picture, {floats.data(), {2, 1, 2}, "chw"}, normalised);
  show(floats);
  sw::resize({pixels.data() + 7, {1, 4, 2}, "hwc", {0, -2, -1}}, small);
  show(bytes);

  std::vector<int64_t> indices(4);
  sw::max_pool(picture, small, {{1, 2}}, {indices.data(), {1, 2, 2}, "hwc"});
  show(bytes), show(indices);
  sw::min_pool(picture, small, {{1, 2}});
  show(bytes);
  sw::adaptive_avg_pool(picture, small);
  show(bytes);

  sw::separable_conv(picture, small, {{{}, {0.75, 0.25}}, {1, 2}});
  show(bytes);
  const std::vector<float> ramp{1, 2, 3, 4};
  sw::gaussian_blur({ramp.data(), {4}, "w"}, {floats.data(), {4}}, {0.0});
  show(floats);

  std::vector<float> weights{1, 1};
  const sw::Conv layer({weights.data(), {2}}, {}, {1, sw::padding::same});
  weights.assign(2, 0);
  layer({ramp.data(), {4}, "w"}, {floats.data(), {4}});
  show(floats);
  sw::conv({ramp.data(), {2, 1, 2}, "dhw"}, {floats.data(), {1, 1, 2}}, {{ramp.data(), {1, 1, 2, 1, 1}}});
  show(floats);
  show(sw::result_shape(picture, sw::pool_options{{1, 3}, 1}));

  show_refusal([&] { sw::avg_pool(picture, small, {{1, 3}}); });
  show_refusal([&] { sw::max_pool(picture, small, {{}, 7}); });
  show_refusal([&] { sw::resize(picture, {}); });
  show_refusal([&] { sw::resize({pixels.data(), {4, 2}}, small); });
  show_refusal([&] { sw::resize({static_cast<const float*>(nullptr), {4}, "w"}, {floats.data(), {4}}); });
  show_refusal([&] { sw::resize({floats.data(), {4}, "w"}, {floats.data(), {2}}); });
}
