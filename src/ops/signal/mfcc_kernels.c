/* Mfcc: sums a power spectrum's magnitudes under triangles that are evenly spaced in mels, and
 * takes the cosine transform of the sums' logarithms. */
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"

enum { MAX_BANDS = 1024 };
static const double LEAST_ENERGY = 1e-12;

typedef struct {
  double low_hz, high_hz;
  int64_t bands, coefficients;
  double *cosines; /* [coefficients, bands] */
} mfcc;

static tfrt_status mfcc_prepare(tfrt_node *node, void *state) {
  mfcc *op = state;
  *op = (mfcc){tfrt_node_float(node, "lower_frequency_limit"),
               tfrt_node_float(node, "upper_frequency_limit"),
               tfrt_node_int(node, "filterbank_channel_count"),
               tfrt_node_int(node, "dct_coefficient_count")};
  TFRT_REQUIRE(op->low_hz >= 0 && op->low_hz < op->high_hz,
               "the frequency limits are %g and %g; expected them to rise from 0 or more",
               op->low_hz, op->high_hz);
  TFRT_REQUIRE(op->coefficients >= 1 && op->coefficients <= op->bands,
               "dct_coefficient_count is %" PRId64
               "; expected 1 to filterbank_channel_count, %" PRId64,
               op->coefficients, op->bands);
  if (op->bands > MAX_BANDS) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED,
                              "filterbank_channel_count is %" PRId64 "; the limit is %d", op->bands,
                              MAX_BANDS);
  }
  TFRT_TRY(TFRT_ARENA_NEW(node->arena, op->cosines, (size_t)(op->coefficients * op->bands)));
  double bands = (double)op->bands, *cosine = op->cosines;
  for (int64_t k = 0; k < op->coefficients; k++) {
    for (int64_t band = 0; band < op->bands; band++) {
      *cosine++ = sqrt(2 / bands) * cos(M_PI * (double)k * ((double)band + 0.5) / bands);
    }
  }
  return NULL;
}

/* The triangles' corners are the posts 0 to bands + 1, and band i peaks at post i + 1. A bin lies
 * `fraction` of the way from `post` to the next, and is shared between the two. */
typedef struct {
  int64_t post;
  double fraction;
} bin_place;

typedef struct {
  const mfcc *op;
  const tfrt_tensor *spectra;
  float *out;
  int64_t first_bin, bin_count; /* Of those between the frequency limits. */
  bin_place *places;
} mfcc_job;

/* Without the usual factor, which cancels. */
static double mels(double hz) { return log1p(hz / 700); }

static tfrt_status place_bins(mfcc_job *job, tfrt_context *context, int64_t sample_rate) {
  const mfcc *op = job->op;
  double bins = (double)job->spectra->dims[2], bin_hz = 0.5 * (double)sample_rate / (bins - 1);
  /* Here TensorFlow only logs an error, and gives zeros. */
  TFRT_REQUIRE(op->high_hz / bin_hz < bins,
               "upper_frequency_limit is %g, but a sample_rate of %" PRId64 " reaches only %g",
               op->high_hz, sample_rate, 0.5 * (double)sample_rate);
  job->first_bin = (int64_t)(op->low_hz / bin_hz + 1.5);
  job->bin_count = TFRT_MAX((int64_t)(op->high_hz / bin_hz) + 1 - job->first_bin, 0);
  TFRT_TRY(TFRT_SCRATCH(context, job->places, (size_t)job->bin_count));
  double low = mels(op->low_hz), spacing = (mels(op->high_hz) - low) / (double)(op->bands + 1);
  for (int64_t i = 0; i < job->bin_count; i++) {
    double position = (mels((double)(job->first_bin + i) * bin_hz) - low) / spacing;
    double post = fmin(floor(position), (double)op->bands);
    job->places[i] = (bin_place){(int64_t)post, position - post};
  }
  return NULL;
}

static void analyze_frames(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const mfcc_job *job = argument;
  const mfcc *op = job->op;
  double posts[MAX_BANDS + 2], *bands = posts + 1;
  for (int64_t frame = (int64_t)begin; frame < (int64_t)end; frame++) {
    const float *powers = (const float *)job->spectra->data + frame * job->spectra->dims[2];
    memset(posts, 0, (size_t)(op->bands + 2) * sizeof *posts);
    for (int64_t i = 0; i < job->bin_count; i++) {
      bin_place place = job->places[i];
      double magnitude = sqrt((double)powers[job->first_bin + i]);
      posts[place.post] += magnitude * (1 - place.fraction);
      posts[place.post + 1] += magnitude * place.fraction;
    }
    for (int64_t i = 0; i < op->bands; i++) bands[i] = log(TFRT_MAX(LEAST_ENERGY, bands[i]));
    for (int64_t k = 0; k < op->coefficients; k++) {
      double sum = 0;
      for (int64_t i = 0; i < op->bands; i++) sum += op->cosines[k * op->bands + i] * bands[i];
      job->out[frame * op->coefficients + k] = (float)sum;
    }
  }
}

static tfrt_status mfcc_run(const void *state, tfrt_context *context) {
  const mfcc *op = state;
  const tfrt_tensor *spectra = tfrt_input(context, 0);
  TFRT_REQUIRE(spectra->rank == 3 && spectra->dims[2] >= 2,
               "the spectrogram has shape %s; expected [channels,frames,bins], with 2 bins or more",
               TFRT_SHAPE_TEXT(spectra));
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 0, "sample_rate");
  int64_t sample_rate = tfrt_tensor_int_at(tfrt_input(context, 1), 0);
  TFRT_REQUIRE(sample_rate > 0, "sample_rate must be positive, but is %" PRId64, sample_rate);
  int64_t dims[] = {spectra->dims[0], spectra->dims[1], op->coefficients};
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, 3, dims, &result));
  if (!result->count) return NULL;
  mfcc_job job = {op, spectra, result->data};
  TFRT_TRY(place_bins(&job, context, sample_rate));
  double frame_ns = (double)(3 * job.bin_count + op->bands * (10 + op->coefficients));
  tfrt_kernel_parallel_for(context, (size_t)(dims[0] * dims[1]), frame_ns, analyze_frames, &job);
  return NULL;
}

const tfrt_kernel_def tfrt_mfcc_kernels[] = {
    {.op = "Mfcc", TFRT_KERNEL_OF(mfcc)},
    {0},
};
