/* CRC-32C by the CPU's instruction, or else by a table. */
#include "import/checkpoint/crc32c.h"

#define POLYNOMIAL 0x82F63B78U
#define STEP(crc) ((crc) >> 1 ^ ((crc)&1 ? POLYNOMIAL : 0))
#define NIBBLE(n) STEP(STEP(STEP(STEP(n##U))))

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

WITH_INSTRUCTION static uint32_t add_words(uint32_t crc, const char *data, size_t count) {
  crc = ~crc;
  for (size_t i = 0; i < count; i++) {
    uint64_t word;
    memcpy(&word, data + i * sizeof word, sizeof word);
    crc = add_word(crc, word);
  }
  return ~crc;
}

uint32_t tfrt_crc32c(uint32_t crc, const void *data, size_t size) {
  if (size < 8 || !has_instruction()) return tfrt_crc32c_portable(crc, data, size);
  crc = add_words(crc, data, size / 8);
  return tfrt_crc32c_portable(crc, (const char *)data + size / 8 * 8, size % 8);
}
