#include <arm_neon.h>

#include "cpu/simd_loops.h"

namespace sketchtex::cpu {
namespace {

struct NeonDot : ScalarBits {
  using Bytes = int8x16_t;
  using Sums = int32x4_t;
  static constexpr std::size_t kBytes = 16;
  static constexpr std::size_t kQueryTile = 2;
  static constexpr std::size_t kTileFeatures = kMaxFeatures;

  static Bytes load(const void* p) { return vld1q_s8(static_cast<const std::int8_t*>(p)); }
  static void fetch(const void* p) { __builtin_prefetch(p, 0, 2); }
  static Bytes repeat(std::int32_t four) { return vreinterpretq_s8_s32(vdupq_n_s32(four)); }
  static Sums zero() { return vdupq_n_s32(0); }
  static Sums add(Sums a, Sums b) { return vaddq_s32(a, b); }
  static void add_to(std::int32_t* p, Sums sums) { vst1q_s32(p, add(vld1q_s32(p), sums)); }
  static void zip8(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    low = vzip1q_s8(a, b);
    high = vzip2q_s8(a, b);
  }
  static void zip16(Bytes a, Bytes b, Bytes& low, Bytes& high) {
    const int16x8_t wide_a = vreinterpretq_s16_s8(a), wide_b = vreinterpretq_s16_s8(b);
    low = vreinterpretq_s8_s16(vzip1q_s16(wide_a, wide_b));
    high = vreinterpretq_s8_s16(vzip2q_s16(wide_a, wide_b));
  }
  static std::uint64_t exceeds(Bytes a, std::int8_t limit) {
    const uint8x16_t bits = vandq_u8(vcgtq_s8(vabsq_s8(a), vdupq_n_s8(limit)),
                                     vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
    return vaddv_u8(vget_low_u8(bits)) | std::uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
  }

  static Sums dot_signed(Bytes a, Bytes b) { return vdotq_s32(zero(), a, b); }
  static void dot_nibbles(Bytes packed, Bytes weights, Sums& low, Sums& high) {
    low = vdotq_s32(low, vandq_s8(packed, vdupq_n_s8(15)), weights);
    high =
        vdotq_s32(high, vreinterpretq_s8_u8(vshrq_n_u8(vreinterpretq_u8_s8(packed), 4)), weights);
  }
  static void finish_nibbles(Sums&, Sums&) {}
};

}  // namespace

constinit const Kernels kNeonDot = make_kernels<NeonDot>("neondot");

}  // namespace sketchtex::cpu
