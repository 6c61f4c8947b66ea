/* Stockham's self-sorting transform, one pass for each prime factor of the length. A length with a
 * large factor becomes a convolution of a power of two, by Bluestein's method. */
#include "ops/signal/fft.h"

#include <math.h>
#include <string.h>

enum { MAX_RADIX = 31 };

static TFRT_ALWAYS_INLINE tfrt_complex conjugate(tfrt_complex a) {
  return a * (tfrt_complex){1, -1};
}

static TFRT_ALWAYS_INLINE tfrt_complex times_i(tfrt_complex a) {
  return (tfrt_complex){a[1], a[0]} * (tfrt_complex){-1, 1};
}

static TFRT_ALWAYS_INLINE tfrt_complex times(tfrt_complex a, tfrt_complex b) {
  return a * b[0] + (tfrt_complex){a[1], a[0]} * (tfrt_complex){-b[1], b[1]};
}

/* exp(-2 pi i k / n) */
static tfrt_complex root(size_t k, size_t n) {
  double angle = -2 * M_PI * (double)k / (double)n;
  return (tfrt_complex){cos(angle), sin(angle)};
}

/* Most are the product of two that are computed in full, which costs only a last bit. */
static void list_roots(tfrt_complex *roots, size_t count, size_t n) {
  enum { BLOCK = 32 };
  for (size_t k = 0; k < count; k++) {
    size_t fine = k % BLOCK;
    roots[k] = k < BLOCK || !fine ? root(k, n) : times(roots[k - fine], roots[fine]);
  }
}

/* A pass takes `groups * step` butterflies, whose inputs are that many apart. */
typedef struct {
  const tfrt_complex *roots, *from;
  tfrt_complex *to;
  size_t groups, step;
} pass;

static void pass_of_4(pass p) {
  size_t gap = p.groups * p.step;
  for (size_t first = 0; first < gap; first += p.step) {
    tfrt_complex w1 = p.roots[first], w2 = p.roots[2 * first], w3 = p.roots[3 * first];
    const tfrt_complex *x = p.from + first;
    tfrt_complex *y = p.to + 4 * first;
    for (size_t i = 0; i < p.step; i++) {
      tfrt_complex a = x[i], b = x[i + gap], c = x[i + 2 * gap], d = x[i + 3 * gap];
      tfrt_complex even_sum = a + c, even_difference = a - c, odd_sum = b + d;
      tfrt_complex turned = times_i(b - d);
      y[i] = even_sum + odd_sum;
      y[i + p.step] = times(even_difference - turned, w1);
      y[i + 2 * p.step] = times(even_sum - odd_sum, w2);
      y[i + 3 * p.step] = times(even_difference + turned, w3);
    }
  }
}

static void pass_of_2(pass p) {
  size_t gap = p.groups * p.step;
  for (size_t first = 0; first < gap; first += p.step) {
    tfrt_complex w = p.roots[first];
    for (size_t i = 0; i < p.step; i++) {
      tfrt_complex a = p.from[first + i], b = p.from[first + i + gap];
      p.to[2 * first + i] = a + b;
      p.to[2 * first + i + p.step] = times(a - b, w);
    }
  }
}

/* Outputs k and radix - k share their cosine and sine terms, as do inputs j and radix - j. */
static TFRT_ALWAYS_INLINE void pass_of_odd(size_t radix, pass p) {
  size_t gap = p.groups * p.step, half = radix / 2;
  tfrt_complex own_roots[MAX_RADIX], sums[MAX_RADIX], differences[MAX_RADIX];
  for (size_t k = 0; k < radix; k++) own_roots[k] = p.roots[k * gap];
  for (size_t first = 0; first < gap; first += p.step) {
    for (size_t i = 0; i < p.step; i++) {
      const tfrt_complex *x = p.from + first + i;
      tfrt_complex *y = p.to + radix * first + i, x0 = x[0], total = x0;
#pragma GCC unroll 2
      for (size_t j = 1; j <= half; j++) {
        total += sums[j] = x[j * gap] + x[(radix - j) * gap];
        differences[j] = times_i(x[j * gap] - x[(radix - j) * gap]);
      }
      y[0] = total;
#pragma GCC unroll 2
      for (size_t k = 1; k <= half; k++) {
        tfrt_complex cosines = x0, sines = {0, 0};
#pragma GCC unroll 2
        for (size_t j = 1, turn = k; j <= half; j++, turn += turn + k < radix ? k : k - radix) {
          cosines += sums[j] * own_roots[turn][0];
          sines += differences[j] * own_roots[turn][1];
        }
        y[k * p.step] = times(cosines + sines, p.roots[k * first]);
        y[(radix - k) * p.step] = times(cosines - sines, p.roots[(radix - k) * first]);
      }
    }
  }
}

/* The radix of the next pass over `length` points, which are more than one; 0 if none will do. */
static size_t next_radix(size_t length) {
  if (length % 2 == 0) return length % 4 ? 2 : 4;
  for (size_t radix = 3; radix <= MAX_RADIX; radix += 2) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

/* The passes go to and fro between two buffers. Returns the one with the result. */
static tfrt_complex *run_passes(const tfrt_fft *plan, tfrt_complex *from, tfrt_complex *to) {
  for (size_t rest = plan->padded, step = 1, radix; rest > 1 && (radix = next_radix(rest));) {
    rest /= radix;
    pass p = {plan->roots, from, to, rest, step};
    switch (radix) {
      case 2: pass_of_2(p); break;
      case 3: pass_of_odd(3, p); break;
      case 4: pass_of_4(p); break;
      case 5: pass_of_odd(5, p); break;
      default: pass_of_odd(radix, p);
    }
    step *= radix;
    to = from;
    from = p.to;
  }
  return from;
}

size_t tfrt_fft_measure(tfrt_fft *plan, size_t length, bool is_real) {
  size_t points = is_real && length % 2 == 0 ? length / 2 : length, rest = points;
  for (size_t radix; rest > 1 && (radix = next_radix(rest));) rest /= radix;
  size_t padded = rest == 1 ? points : 1;
  while (rest > 1 && padded < 2 * points) padded *= 2;
  *plan = (tfrt_fft){.length = length, .points = points, .padded = padded};
  return padded + (points < length ? points + 1 : 0) + (rest > 1 ? points + 2 * padded : 0);
}

void tfrt_fft_build(tfrt_fft *plan, tfrt_complex *tables) {
  size_t points = plan->points, padded = plan->padded;
  list_roots(tables, padded, padded);
  plan->roots = tables;
  tables += padded;
  if (points < plan->length) {
    list_roots(tables, points + 1, plan->length);
    plan->real_roots = tables;
    tables += points + 1;
  }
  if (padded == points) return;
  tfrt_complex *chirp = tables, *filter = tables + points;
  memset(filter, 0, padded * sizeof *filter);
  for (size_t k = 0, square = 0; k < points; square = (square + 2 * k + 1) % (2 * points), k++) {
    chirp[k] = root(square, 2 * points);
    filter[k] = filter[k ? padded - k : 0] = conjugate(chirp[k]) / (double)padded;
  }
  plan->chirp = chirp;
  plan->filter = run_passes(plan, filter, filter + padded);
}

static tfrt_complex *other_half(const tfrt_fft *plan, tfrt_complex *line,
                                const tfrt_complex *half) {
  return half == line ? line + plan->padded + 1 : line;
}

/* Transforms `points` numbers in either half of `line`. */
static tfrt_complex *transform(const tfrt_fft *plan, tfrt_complex *line, tfrt_complex *x) {
  if (!plan->chirp) return run_passes(plan, x, other_half(plan, line, x));
  for (size_t k = 0; k < plan->points; k++) x[k] = times(x[k], plan->chirp[k]);
  memset(x + plan->points, 0, (plan->padded - plan->points) * sizeof *x);
  x = run_passes(plan, x, other_half(plan, line, x));
  /* Conjugating before and after turns the transform into its inverse. */
  for (size_t k = 0; k < plan->padded; k++) x[k] = conjugate(times(x[k], plan->filter[k]));
  x = run_passes(plan, x, other_half(plan, line, x));
  for (size_t k = 0; k < plan->points; k++) x[k] = times(conjugate(x[k]), plan->chirp[k]);
  return x;
}

static tfrt_complex *transform_back(const tfrt_fft *plan, tfrt_complex *line, tfrt_complex *x) {
  for (size_t k = 0; k < plan->points; k++) x[k] = conjugate(x[k]);
  x = transform(plan, line, x);
  double scale = 1 / (double)plan->length;
  for (size_t k = 0; k < plan->points; k++) x[k] *= (tfrt_complex){scale, -scale};
  return x;
}

tfrt_complex *tfrt_fft_forward(const tfrt_fft *plan, tfrt_complex *line) {
  return transform(plan, line, line);
}

tfrt_complex *tfrt_fft_inverse(const tfrt_fft *plan, tfrt_complex *line) {
  return transform_back(plan, line, line);
}

/* An even real signal is read as a complex one of half the length. The transforms of its even and
 * odd samples are then the symmetric and antisymmetric parts of the result. */
tfrt_complex *tfrt_fft_real_forward(const tfrt_fft *plan, tfrt_complex *line) {
  size_t points = plan->points;
  if (!plan->real_roots) {
    tfrt_complex *wide = other_half(plan, line, line);
    for (size_t k = 0; k < points; k++) wide[k] = (tfrt_complex){line[k / 2][k % 2], 0};
    return transform(plan, line, wide);
  }
  tfrt_complex *z = transform(plan, line, line);
  z[points] = z[0];
  for (size_t k = 0; k <= points / 2; k++) {
    tfrt_complex a = z[k], b = conjugate(z[points - k]);
    tfrt_complex even = (a + b) * 0.5, odd = times(times_i(b - a) * 0.5, plan->real_roots[k]);
    z[k] = even + odd;
    z[points - k] = conjugate(even - odd);
  }
  return z;
}

double *tfrt_fft_real_inverse(const tfrt_fft *plan, tfrt_complex *line) {
  size_t points = plan->points;
  line[0][1] = 0;
  if (!plan->real_roots) {
    for (size_t k = 1; k <= points / 2; k++) line[points - k] = conjugate(line[k]);
    tfrt_complex *x = transform_back(plan, line, line), *narrow = other_half(plan, line, x);
    for (size_t k = 0; k < points; k++) narrow[k / 2][k % 2] = x[k][0];
    return (double *)narrow;
  }
  line[points][1] = 0;
  for (size_t k = 0; k <= points / 2; k++) {
    tfrt_complex a = line[k], b = conjugate(line[points - k]);
    tfrt_complex even = a + b, odd = times_i(times(a - b, conjugate(plan->real_roots[k])));
    line[k] = even + odd;
    line[points - k] = conjugate(even - odd);
  }
  return (double *)transform_back(plan, line, line);
}
