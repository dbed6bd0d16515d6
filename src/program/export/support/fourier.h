/* Transforms of rows, by FFTW. A plan has arrays of its own, and serves one thread at a time. */

#include <fftw3.h>
#include <math.h>

/* FFTW's planner is not thread-safe, so all the exports in a program share this lock. */
__attribute__((weak)) char ob_fftw_is_busy;

typedef struct {
  int length, is_backward, from_parts, to_parts, is_wide;
} ob_transform;

typedef struct ob_plan {
  struct ob_plan *next;
  ob_transform transform;
  void *plan, *from, *to;
} ob_plan;

enum { ob_most_plans = 256 };
static ob_plan *ob_idle_plans; /* The latest first. */

/* Each precision is a library of its own. */
#if defined(OB_FFTW3) && defined(OB_FFTW3F)
#define OB_FFTW(t, name, ...) ((t).is_wide ? fftw_##name(__VA_ARGS__) : fftwf_##name(__VA_ARGS__))
#define OB_PLAN(t, name, ...) \
  ((t).is_wide ? (void *)fftw_##name(__VA_ARGS__) : (void *)fftwf_##name(__VA_ARGS__))
#elif defined(OB_FFTW3)
#define OB_FFTW(t, name, ...) fftw_##name(__VA_ARGS__)
#define OB_PLAN OB_FFTW
#else
#define OB_FFTW(t, name, ...) fftwf_##name(__VA_ARGS__)
#define OB_PLAN OB_FFTW
#endif

static void ob_free_plan(ob_plan *plan) {
  if (plan->plan) OB_FFTW(plan->transform, destroy_plan, plan->plan);
  ob_release(plan->from), ob_release(plan->to);
  free(plan);
}

static void ob_keep_plans(int most) {
  ob_lock(&ob_fftw_is_busy);
  ob_plan **end = &ob_idle_plans;
  while (*end && most-- > 0) end = &(*end)->next;
  for (ob_plan *plan; (plan = *end); ob_free_plan(plan)) *end = plan->next;
  ob_unlock(&ob_fftw_is_busy);
}

/* Measuring would take seconds, and let timing choose the rounding. */
static ob_plan *ob_new_plan(ob_run *run, ob_transform t) {
  ob_plan *const plan = calloc(1, sizeof *plan);
  if (!plan) return 0;
  int failure;
  *plan = (ob_plan){0, t, 0, ob_allocate(run, t.length, 16, &failure),
                    ob_allocate(run, t.length, 16, &failure)};
  void *const from = plan->from, *const to = plan->to;
  if (from && to) {
    plan->plan = t.from_parts == 1 ? OB_PLAN(t, plan_dft_r2c_1d, t.length, from, to, FFTW_ESTIMATE)
                 : t.to_parts == 1 ? OB_PLAN(t, plan_dft_c2r_1d, t.length, from, to, FFTW_ESTIMATE)
                                   : OB_PLAN(t, plan_dft_1d, t.length, from, to,
                                             t.is_backward ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE);
  }
  if (plan->plan) return plan;
  ob_free_plan(plan);
  return 0;
}

static ob_plan *ob_take_plan(ob_run *run, ob_transform transform) {
  ob_lock(&ob_fftw_is_busy);
  ob_plan **place = &ob_idle_plans;
  while (*place && memcmp(&(*place)->transform, &transform, sizeof transform)) place = &(*place)->next;
  ob_plan *const plan = *place ? *place : ob_new_plan(run, transform);
  if (*place) *place = plan->next;
  ob_unlock(&ob_fftw_is_busy);
  return plan;
}

static void ob_put_plan(ob_plan *plan) {
  ob_lock(&ob_fftw_is_busy);
  plan->next = ob_idle_plans;
  ob_idle_plans = plan;
  ob_unlock(&ob_fftw_is_busy);
}

/* The row is cut, or padded with zeros, to what the transform takes. */
static void ob_transform_row(const ob_plan *plan, double scale, const ob_stack *from, char *source,
                             const ob_stack *to, char *target) {
  const ob_transform t = plan->transform;
  const int64_t unit = t.is_wide ? 8 : 4, from_width = unit * t.from_parts, to_width = unit * t.to_parts;
  const int64_t wanted = t.to_parts == 2 ? t.length : t.length / 2 + 1;
  const int64_t given = from->shape[2] < wanted ? from->shape[2] : wanted;
  const int64_t from_step = from->strides[2] * unit, to_step = to->strides[2] * unit;
  if (given > 0) ob_copy_row(given, from_width, plan->from, from_width, source, from_step);
  memset((char *)plan->from + given * from_width, 0, (wanted - given) * from_width);
  OB_FFTW(t, execute, plan->plan);
  const int64_t scaled = scale == 1 ? 0 : to->shape[2] * t.to_parts;
  for (int64_t i = 0; t.is_wide && i < scaled; ++i) ((double *)plan->to)[i] *= scale;
  for (int64_t i = 0; !t.is_wide && i < scaled; ++i) ((float *)plan->to)[i] *= (float)scale;
  ob_copy_row(to->shape[2], to_width, target, to_step, plan->to, to_width);
}

static int ob_fft(ob_run *run, void *const *buffers, const int64_t *scalars) {
  const ob_stack from = ob_stack_of(scalars, 0), to = ob_stack_of(scalars, 1);
  const int64_t *const options = scalars + 2 * sizeof from / sizeof *scalars;
  const int64_t length = options[0], rows = to.shape[1], lines = to.shape[0] * rows;
  if (lines == 0) return 0;
  if (length > INT32_MAX) return ob_raise(run, ob_failed, "a transform is too long for FFTW.");
  const ob_transform transform = {(int)length, options[1] != 0, (int)from.parts, (int)to.parts,
                                  from.type == ob_f64};
  const double scales[] = {1, 1 / sqrt((double)length), 1 / (double)length};
  const int pieces = lines * length < (1 << 14) ? 1 : lines < run->threads ? (int)lines : run->threads;
  int lacks_memory = 0;
#ifdef _OPENMP
#pragma omp parallel for reduction(| : lacks_memory) if (pieces > 1)
#endif
  for (int piece = 0; piece < pieces; ++piece) {
    ob_plan *const plan = ob_take_plan(run, transform);
    lacks_memory |= !plan;
    for (int64_t i = lines * piece / pieces; plan && i < lines * (piece + 1) / pieces; ++i) {
      ob_transform_row(plan, scales[options[2]], &from,
                       ob_element(&from, buffers[0], i / rows, i % rows, 0), &to,
                       ob_element(&to, buffers[1], i / rows, i % rows, 0));
    }
    if (plan) ob_put_plan(plan);
  }
  ob_keep_plans(ob_most_plans);
  return lacks_memory ? ob_raise(run, ob_no_memory, "there is no memory for a transform.") : 0;
}
