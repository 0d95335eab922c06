// The fastest that one core multiplies, reads and fills. The compiler's flags choose the instructions.
#include <immintrin.h>
#include <stddef.h>
#include <string.h>
#include <time.h>

#if defined(__AVX512F__)
#define WIDTH 64
#define MM(name) _mm512_##name
#elif defined(__AVX2__)
#define WIDTH 32
#define MM(name) _mm256_##name
#else
#define WIDTH 16
#define MM(name) _mm_##name
#endif

typedef float Floats __attribute__((vector_size(WIDTH)));
typedef long long Bits __attribute__((vector_size(WIDTH)));

// Enough independent sums to hide the latency on every multiplier.
enum { kSums = WIDTH == 64 ? 20 : 12, kSteps = 20000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Defines a function that gives the best rate of `step`, in multiply-adds a second, seen within `seconds`.
// The empty assembly statements keep the compiler from merging or dropping steps.
#define PEAK(name, Vector, products, step)                                          \
  double name(double seconds) {                                                     \
    double best = 1e9;                                                              \
    for (double start = now(), end = start + seconds; start < end; start = now()) { \
      Vector sums[kSums] = {0}, x = {0};                                            \
      for (int i = 0; i < kSteps; ++i) {                                            \
        _Pragma("GCC unroll 20") for (int j = 0; j < kSums; ++j) {                  \
          Vector sum = sums[j];                                                     \
          __asm__ volatile("" : "+v"(x));                                           \
          sum = step;                                                               \
          __asm__ volatile("" : "+v"(sum));                                         \
          sums[j] = sum;                                                            \
        }                                                                           \
      }                                                                             \
      const double time = now() - start;                                            \
      best = time < best ? time : best;                                             \
    }                                                                               \
    return (double)kSteps * kSums * (products) / best;                              \
  }

PEAK(peak_f32, Floats, WIDTH / 4, sum + x * x)

#ifdef __AVX512BF16__
PEAK(peak_bf16, Floats, WIDTH / 2, _mm512_dpbf16_ps(sum, (__m512bh)x, (__m512bh)x))
#else
double peak_bf16(double seconds) { return peak_f32(seconds); }
#endif

#ifdef __AVX512VNNI__
PEAK(peak_u8, Bits, WIDTH, _mm512_dpbusd_epi32(sum, x, x))
#else
PEAK(peak_u8, Bits, WIDTH / 2, MM(add_epi32)(sum, MM(madd_epi16)(x, x)))
#endif

// The best time, within `seconds` but of at least two passes, to read `count` aligned buffers and fill the
// one after.
double stream(char* const* buffers, const size_t* sizes, int count, double seconds) {
  double best = 1e9;
  const double end = now() + seconds;
  for (int pass = 0; pass < 2 || now() < end; ++pass) {
    const double start = now();
    for (int i = 0; i < count; ++i) {
#pragma GCC unroll 4
      for (size_t j = 0; j < sizes[i] / WIDTH; ++j) (void)((volatile Bits*)buffers[i])[j];
    }
    // Either way of filling can be the faster one, depending on the size.
    if (pass % 2) {
      memset(buffers[count], 1, sizes[count]);
    } else {
#pragma GCC unroll 4
      for (size_t j = 0; j < sizes[count] / WIDTH; ++j) ((volatile Bits*)buffers[count])[j] = (Bits){1};
    }
    const double time = now() - start;
    best = time < best ? time : best;
  }
  return best;
}
