/* DecodeWav: the 16-bit samples of a WAV file, as floats in [-1, 1). */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"

/* The start of the chunk "fmt ". Files are little-endian, as every supported CPU is. */
typedef struct {
  uint16_t encoding, channels;
  uint32_t sample_rate, byte_rate;
  uint16_t frame_size, bits;
} wav_format;

enum { TAG_SIZE = 4, CHUNK_HEADER_SIZE = 8, FILE_HEADER_SIZE = 12 };
enum { PCM = 1, EXTENSIBLE = 0xFFFE, SUBFORMAT_OFFSET = 24 };

static bool has_tag(const char *bytes, const char *tag) {
  return memcmp(bytes, tag, TAG_SIZE) == 0;
}

static tfrt_status find_chunk(tfrt_bytes file, const char *tag, tfrt_bytes *out_chunk) {
  for (size_t at = FILE_HEADER_SIZE; file.size - at >= CHUNK_HEADER_SIZE;) {
    const char *header = file.data + at;
    uint32_t size;
    memcpy(&size, header + TAG_SIZE, sizeof size);
    at += CHUNK_HEADER_SIZE;
    TFRT_REQUIRE(size <= file.size - at,
                 "the WAV file is cut short: a chunk has %" PRIu32 " bytes, but %zu remain", size,
                 file.size - at);
    *out_chunk = (tfrt_bytes){file.data + at, size};
    if (has_tag(header, tag)) return NULL;
    at += size;
    /* Most writers pad a chunk of odd size with a zero, but not all. */
    if (size % 2 && at < file.size && !file.data[at]) at++;
  }
  return tfrt_invalid("the WAV file has no '%s' chunk", tag);
}

static tfrt_status read_format(tfrt_bytes file, wav_format *format) {
  TFRT_REQUIRE(file.size >= FILE_HEADER_SIZE && has_tag(file.data, "RIFF") &&
                   has_tag(file.data + CHUNK_HEADER_SIZE, "WAVE"),
               "the contents are no WAV file, which starts with RIFF, a size and WAVE");
  tfrt_bytes chunk;
  TFRT_TRY(find_chunk(file, "fmt ", &chunk));
  TFRT_REQUIRE(chunk.size >= sizeof *format, "the WAV format has %zu bytes; expected %zu or more",
               chunk.size, sizeof *format);
  memcpy(format, chunk.data, sizeof *format);
  if (format->encoding == EXTENSIBLE && chunk.size >= SUBFORMAT_OFFSET + sizeof format->encoding) {
    memcpy(&format->encoding, chunk.data + SUBFORMAT_OFFSET, sizeof format->encoding);
  }
  TFRT_REQUIRE(format->encoding == PCM && format->bits == 16,
               "the WAV file has %d-bit samples in encoding %d; expected 16 bits in 1 (PCM)",
               format->bits, format->encoding);
  TFRT_REQUIRE(format->channels && format->frame_size == format->channels * sizeof(int16_t) &&
                   format->byte_rate == (uint64_t)format->frame_size * format->sample_rate,
               "the WAV format's %d channels, %d bytes a frame, %" PRIu32 " Hz and %" PRIu32
               " bytes a second do not agree",
               format->channels, format->frame_size, format->sample_rate, format->byte_rate);
  return NULL;
}

/* Each is -1 for as many as the file has. */
typedef struct {
  int64_t frames, channels;
} decode_wav;

static tfrt_status decode_wav_prepare(tfrt_node *node, void *state) {
  *(decode_wav *)state =
      (decode_wav){tfrt_node_int(node, "desired_samples"), tfrt_node_int(node, "desired_channels")};
  return NULL;
}

/* Further frames are silent, and further channels repeat the last. */
static tfrt_status decode_wav_run(const void *state, tfrt_context *context) {
  const decode_wav *op = state;
  TFRT_REQUIRE_RANK(tfrt_input(context, 0), 0, "the contents");
  tfrt_bytes file = *(const tfrt_bytes *)tfrt_input(context, 0)->data, samples;
  wav_format format;
  TFRT_TRY(read_format(file, &format));
  TFRT_TRY(find_chunk(file, "data", &samples));
  int64_t frames = (int64_t)(samples.size / format.frame_size);
  int64_t dims[] = {op->frames == -1 ? frames : op->frames,
                    op->channels == -1 ? format.channels : op->channels};
  tfrt_tensor *audio;
  TFRT_TRY(tfrt_output_zeros(context, 0, TFRT_FLOAT32, 2, dims, &audio));
  float *out = audio->data;
  for (int64_t frame = 0; frame < TFRT_MIN(frames, dims[0]); frame++) {
    const char *in = samples.data + frame * format.frame_size;
    for (int64_t channel = 0; channel < dims[1]; channel++) {
      int16_t sample;
      memcpy(&sample, in + TFRT_MIN(channel, format.channels - 1) * sizeof sample, sizeof sample);
      *out++ = (float)sample * 0x1p-15F;
    }
  }
  return tfrt_output_scalar(context, 1, TFRT_INT32, &format.sample_rate);
}

const tfrt_kernel_def tfrt_wav_kernels[] = {
    {.op = "DecodeWav", TFRT_KERNEL_OF(decode_wav)},
    {0},
};
