/* The hashes that TensorFlow's ops promise never to change. Trained models depend on each bit. */
#pragma once

#include "base/bytes.h"

/* FarmHash's Fingerprint64. */
uint64_t tfrt_fingerprint(tfrt_bytes bytes);

/* FingerprintCat64: the fingerprint of two others, in that order. */
uint64_t tfrt_fingerprint_join(uint64_t first, uint64_t second);

/* SipHash-2-4. */
uint64_t tfrt_siphash(const uint64_t key[2], tfrt_bytes bytes);

/* MurmurHash64A, with TensorFlow's seed. */
uint64_t tfrt_murmur_hash(tfrt_bytes bytes);
