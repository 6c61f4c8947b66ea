/* A convolution is a product for each group of channels, whose rows are the windows; or, with one
 * channel in each group, a loop of its own. */
#include "ops/window/convolution.h"

#include "ops/window/depthwise.h"
#include "ops/window/patches.h"
#include "ops/window/winograd.h"

/* A tap with fewer channels is too short a piece, so a window's whole row is taken as one. */
enum { SHORT_TAP = 32 };

typedef struct {
  tfrt_isa isa;
  tfrt_product whole;                 /* With one group's depth, and all the columns. */
  size_t group_columns, group_stride; /* In the output, and in the image. */
  char *scratch;
  size_t scratch_size;
} grouped_job;

/* The product for the columns from `column` on, as many of their group as it can take. */
static tfrt_product part_at(const grouped_job *job, size_t column, tfrt_weights *out_weights) {
  tfrt_product part = job->whole;
  size_t size = tfrt_element_size(part.dtype), group = column / job->group_columns;
  size_t end = (group + 1) * job->group_columns;
  part.columns = end - column;
  if (part.weights) {
    *out_weights = tfrt_weights_columns(part.weights, column, end);
    part.weights = out_weights;
    part.columns = out_weights->columns;
  } else {
    part.b.data = (const char *)part.b.data + column * size;
  }
  part.a.data = (const char *)part.a.data + group * job->group_stride * size;
  part.c = (char *)part.c + column * size;
  part.epilogue = tfrt_epilogue_at(&part.epilogue, column, column);
  return part;
}

static void convolve_groups(void *argument, size_t begin, size_t end, size_t participant) {
  const grouped_job *job = argument;
  for (size_t column = begin * job->group_columns; column < end * job->group_columns;) {
    tfrt_weights weights;
    tfrt_product part = part_at(job, column, &weights);
    tfrt_product_run_here(job->isa, &part, job->scratch + participant * job->scratch_size);
    column += part.columns;
  }
}

static tfrt_status multiply_groups(tfrt_context *context, grouped_job *job, size_t groups) {
  tfrt_weights weights;
  size_t threads = tfrt_kernel_width(context);
  if (groups < 2 * threads) {
    for (size_t column = 0; column < job->whole.columns;) {
      tfrt_product part = part_at(job, column, &weights);
      TFRT_TRY(tfrt_product_run(context, &part));
      column += part.columns;
    }
    return NULL;
  }
  tfrt_product first = part_at(job, 0, &weights);
  job->scratch_size = tfrt_product_scratch_size(job->isa, &first);
  job->scratch = tfrt_scratch(context, threads, job->scratch_size);
  if (!job->scratch) return tfrt_out_of_memory();
  double group_ns = (double)first.rows * (double)first.depth * (double)(first.columns + 8) / 32;
  tfrt_kernel_parallel_for(context, groups, group_ns, convolve_groups, job);
  return NULL;
}

static tfrt_status convolve_by_products(tfrt_context *context, const tfrt_convolution *c) {
  const tfrt_filter *filter = c->filter;
  size_t channels = (size_t)c->window->channels, groups = channels / filter->depth;
  grouped_job job = {
      .isa = tfrt_context_engine(context)->isa,
      .whole = {.dtype = c->dtype,
                .rows = tfrt_window_output_pixels(c->window),
                .depth = filter->taps * filter->depth,
                .columns = filter->columns,
                .a = {c->image, channels, 1},
                .b = {filter->data, filter->columns, 1},
                .weights = filter->form == TFRT_FILTER_PANELS ? &filter->weights : NULL,
                .c = c->out,
                .c_stride = filter->columns,
                .epilogue = c->epilogue},
      .group_columns = filter->columns / groups,
      .group_stride = tfrt_window_input_pixels(c->window) ? filter->depth : 0};
  tfrt_patches patches;
  if (!tfrt_window_is_pointwise(c->window)) {
    bool joins_taps = groups == 1 && channels < SHORT_TAP && c->window->axes[2].dilation == 1;
    TFRT_TRY(tfrt_patches_init(context, c->window, tfrt_element_size(c->dtype), filter->depth,
                               joins_taps, &patches));
    job.whole.source = &patches.source;
  }
  return multiply_groups(context, &job, groups);
}

tfrt_status tfrt_convolve(tfrt_context *context, const tfrt_convolution *convolution) {
  if (tfrt_convolution_is_depthwise(convolution->dtype, convolution->window, convolution->filter)) {
    return tfrt_convolve_depthwise(context, convolution);
  }
  bool is_done = false;
  if (tfrt_filter_is_tiled(convolution->filter))
    TFRT_TRY(tfrt_winograd_try(context, convolution, &is_done));
  return is_done ? NULL : convolve_by_products(context, convolution);
}
