/* CRC-32C by the CPU's instruction, or else by a table. */
#include "import/checkpoint/crc32c.h"

#define POLYNOMIAL 0x82F63B78U
#define STEP(crc) ((crc) >> 1 ^ ((crc)&1 ? POLYNOMIAL : 0))
#define NIBBLE(n) STEP(STEP(STEP(STEP(n##U))))

/* Three lanes just fit 32 KiB. The factor is 1 << 31 after one STEP for each bit of a lane. */
#define LANE_WORDS ((size_t)1365)
#define LANE_FACTOR 0x078BC9CAU

uint32_t tfrt_crc32c_portable(uint32_t crc, const void *data, size_t size) {
  static const uint32_t nibbles[16] = {
      NIBBLE(0), NIBBLE(1), NIBBLE(2),  NIBBLE(3),  NIBBLE(4),  NIBBLE(5),  NIBBLE(6),  NIBBLE(7),
      NIBBLE(8), NIBBLE(9), NIBBLE(10), NIBBLE(11), NIBBLE(12), NIBBLE(13), NIBBLE(14), NIBBLE(15)};
  crc = ~crc;
  for (size_t i = 0; i < size; i++) {
    crc ^= ((const uint8_t *)data)[i];
    crc = crc >> 4 ^ nibbles[crc & 15];
    crc = crc >> 4 ^ nibbles[crc & 15];
  }
  return ~crc;
}

#if defined(__x86_64__)
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
static bool has_instruction(void) { return __builtin_cpu_supports("sse4.2"); }
WITH_INSTRUCTION static inline uint32_t add_word(uint32_t crc, uint64_t word) {
  return (uint32_t)__builtin_ia32_crc32di(crc, word);
}
#else
#include <sys/auxv.h>
#define WITH_INSTRUCTION
static bool has_instruction(void) { return getauxval(AT_HWCAP) & HWCAP_CRC32; }
static inline uint32_t add_word(uint32_t crc, uint64_t word) {
  __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(crc) : "r"(word));
  return crc;
}
#endif

static inline uint64_t word_at(const char *data, size_t index) {
  uint64_t word;
  memcpy(&word, data + index * sizeof word, sizeof word);
  return word;
}

/* What `crc` becomes after a lane of zeros: its product with x to the power of the lane's bits. */
static uint32_t skip_lane(uint32_t crc) {
  uint32_t product = 0;
  for (uint32_t factor = LANE_FACTOR; factor; factor <<= 1, crc = STEP(crc)) {
    if (factor >> 31) product ^= crc;
  }
  return product;
}

/* The instruction takes three cycles, and one can start in each. So three lanes run at once. */
WITH_INSTRUCTION static uint32_t add_words(uint32_t crc, const char *data, size_t count) {
  size_t at = 0;
  crc = ~crc;
  for (; count - at >= 3 * LANE_WORDS; at += 3 * LANE_WORDS) {
    uint32_t second = 0, third = 0;
    for (size_t i = at; i < at + LANE_WORDS; i++) {
      crc = add_word(crc, word_at(data, i));
      second = add_word(second, word_at(data, i + LANE_WORDS));
      third = add_word(third, word_at(data, i + 2 * LANE_WORDS));
    }
    crc = skip_lane(skip_lane(crc) ^ second) ^ third;
  }
  for (; at < count; at++) crc = add_word(crc, word_at(data, at));
  return ~crc;
}

uint32_t tfrt_crc32c(uint32_t crc, const void *data, size_t size) {
  if (size < 8 || !has_instruction()) return tfrt_crc32c_portable(crc, data, size);
  crc = add_words(crc, data, size / 8);
  return tfrt_crc32c_portable(crc, (const char *)data + size / 8 * 8, size % 8);
}
