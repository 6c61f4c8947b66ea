/* FarmHash, SipHash and MurmurHash. The letters are those of the algorithms' descriptions. */
#include "ops/string/hash.h"

static const uint64_t K0 = 0xC3A5C85C97CB3127, K1 = 0xB492B66FBE98F273, K2 = 0x9AE16A3B2F90404F;
static const uint64_t MURMUR = 0xC6A4A7935BD1E995;

/* Little-endian, of up to 8 bytes. */
static uint64_t load(const char *data, size_t size) {
  uint64_t bits = 0;
  tfrt_copy(&bits, data, size);
  return bits;
}

static uint64_t word(const char *data) { return load(data, 8); }
static uint64_t rotate_right(uint64_t x, int count) { return x >> count | x << (64 - count); }
static uint64_t mix(uint64_t x) { return x ^ x >> 47; }

static uint64_t fold(uint64_t u, uint64_t v, uint64_t m) {
  return mix((v ^ mix((u ^ v) * m)) * m) * m;
}

static uint64_t fingerprint_up_to_16(const char *s, uint64_t n) {
  uint64_t m = K2 + 2 * n;
  if (n >= 8) {
    uint64_t a = word(s) + K2, b = word(s + n - 8);
    return fold(rotate_right(b, 37) * m + a, (rotate_right(a, 25) + b) * m, m);
  }
  if (n >= 4) return fold(n + (load(s, 4) << 3), load(s + n - 4, 4), m);
  if (n == 0) return K2;
  uint64_t y = load(s, 1) + (load(s + n / 2, 1) << 8), z = n + (load(s + n - 1, 1) << 2);
  return mix(y * K2 ^ z * K0) * K2;
}

static uint64_t fingerprint_up_to_64(const char *s, uint64_t n) {
  uint64_t m = K2 + 2 * n, a = word(s) * (n <= 32 ? K1 : K2), b = word(s + 8);
  uint64_t c = word(s + n - 8) * m, d = word(s + n - 16) * K2;
  uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + d;
  uint64_t z = fold(y, a + rotate_right(b + K2, 18) + c, m);
  if (n <= 32) return z;
  uint64_t e = word(s + 16) * m, f = word(s + 24);
  uint64_t g = (y + word(s + n - 32)) * m, h = (z + word(s + n - 24)) * m;
  return fold(rotate_right(e + f, 43) + rotate_right(g, 30) + h, e + rotate_right(f + a, 18) + g,
              m);
}

typedef struct {
  uint64_t x, y, z, v[2], w[2];
} farm_state;

static void absorb_32(const char *p, uint64_t a, uint64_t b, uint64_t out[2]) {
  uint64_t first = a + word(p), sum = first + word(p + 8) + word(p + 16);
  out[0] = sum + word(p + 24);
  out[1] = rotate_right(b + first + word(p + 24), 21) + rotate_right(sum, 44) + first;
}

static TFRT_ALWAYS_INLINE void absorb_64(farm_state *s, const char *p, uint64_t m, uint64_t t) {
  uint64_t x = rotate_right(s->x + s->y + s->v[0] + word(p + 8), 37) * m ^ s->w[1] * t;
  s->y = rotate_right(s->y + s->v[1] + word(p + 48), 42) * m + s->v[0] * t + word(p + 40);
  uint64_t z = rotate_right(s->z + s->w[0], 33) * m;
  absorb_32(p, s->v[1] * m, x + s->w[0], s->v);
  absorb_32(p + 32, z + s->w[1], s->y + word(p + 16), s->w);
  s->x = z;
  s->z = x;
}

static __attribute__((noinline)) uint64_t fingerprint_long(const char *data, uint64_t n) {
  farm_state s = {.x = 81 * K2 + word(data), .y = 81 * K1 + 113};
  s.z = mix(s.y * K2 + 113) * K2;
  for (size_t p = 0; p + 64 < n; p += 64) absorb_64(&s, data + p, K1, 1);
  uint64_t m = K1 + 2 * (s.z & 255);
  s.w[0] += (n - 1) & 63;
  s.v[0] += s.w[0];
  s.w[0] += s.v[0];
  absorb_64(&s, data + n - 64, m, 9);
  return fold(fold(s.v[0], s.w[0], m) + mix(s.y) * K0 + s.z, fold(s.v[1], s.w[1], m) + s.x, m);
}

uint64_t tfrt_fingerprint(tfrt_bytes bytes) {
  if (bytes.size <= 16) return fingerprint_up_to_16(bytes.data, bytes.size);
  if (bytes.size <= 64) return fingerprint_up_to_64(bytes.data, bytes.size);
  return fingerprint_long(bytes.data, bytes.size);
}

uint64_t tfrt_fingerprint_join(uint64_t first, uint64_t second) {
  return mix(mix((first ^ MURMUR ^ mix(second * MURMUR) * MURMUR) * MURMUR) * MURMUR);
}

static uint64_t last_bytes(tfrt_bytes bytes) {
  return bytes.size % 8 ? load(bytes.data + bytes.size / 8 * 8, bytes.size % 8) : 0;
}

uint64_t tfrt_murmur_hash(tfrt_bytes bytes) {
  uint64_t hash = 0xDECAFCAFFE ^ bytes.size * MURMUR;
  for (size_t i = 0; i + 8 <= bytes.size; i += 8) {
    hash = (hash ^ mix(word(bytes.data + i) * MURMUR) * MURMUR) * MURMUR;
  }
  if (bytes.size % 8) hash = (hash ^ last_bytes(bytes)) * MURMUR;
  return mix(mix(hash) * MURMUR);
}

static TFRT_ALWAYS_INLINE void sip_absorb(uint64_t v[4], uint64_t message, int rounds) {
  v[3] ^= message;
  for (int i = 0; i < rounds; i++) {
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate_right(v[1], 64 - 13) ^ v[0];
    v[3] = rotate_right(v[3], 64 - 16) ^ v[2];
    v[2] += v[1];
    v[0] = rotate_right(v[0], 32) + v[3];
    v[1] = rotate_right(v[1], 64 - 17) ^ v[2];
    v[3] = rotate_right(v[3], 64 - 21) ^ v[0];
    v[2] = rotate_right(v[2], 32);
  }
  v[0] ^= message;
}

uint64_t tfrt_siphash(const uint64_t key[2], tfrt_bytes bytes) {
  uint64_t v[4] = {key[0] ^ 0x736F6D6570736575, key[1] ^ 0x646F72616E646F6D,
                   key[0] ^ 0x6C7967656E657261, key[1] ^ 0x7465646279746573};
  for (size_t i = 0; i + 8 <= bytes.size; i += 8) sip_absorb(v, word(bytes.data + i), 2);
  sip_absorb(v, last_bytes(bytes) | (uint64_t)bytes.size << 56, 2);
  v[2] ^= 0xFF;
  sip_absorb(v, 0, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}
