/* Factorisations, by a LAPACK with 32-bit integers. Each works on a copy, column by column. */

#include <math.h>

typedef void ob_getrf(const int *, const int *, void *, const int *, int *, int *);
typedef void ob_getrs(const char *, const int *, const int *, const void *, const int *, const int *,
                      void *, const int *, int *, size_t);
typedef void ob_potrf(const char *, const int *, void *, const int *, int *, size_t);
typedef void ob_real_gesvd(const char *, const char *, const int *, const int *, void *, const int *,
                           void *, void *, const int *, void *, const int *, void *, const int *,
                           int *, size_t, size_t);
typedef void ob_complex_gesvd(const char *, const char *, const int *, const int *, void *,
                              const int *, void *, void *, const int *, void *, const int *, void *,
                              const int *, void *, int *, size_t, size_t);
ob_getrf sgetrf_, dgetrf_, cgetrf_, zgetrf_;
ob_getrs sgetrs_, dgetrs_, cgetrs_, zgetrs_;
ob_potrf spotrf_, dpotrf_, cpotrf_, zpotrf_;
ob_real_gesvd sgesvd_, dgesvd_;
ob_complex_gesvd cgesvd_, zgesvd_;

typedef struct {
  char *data;
  int rows, columns, leading, is_wide, parts;
} ob_packed;

#define OB_FOR_TYPE_OF(a, name) \
  ((a)->parts == 1 ? (a)->is_wide ? d##name : s##name : (a)->is_wide ? z##name : c##name)

/* Counts the real parts of all the elements. */
static double ob_part_of(const ob_packed *a, int64_t number) {
  return a->is_wide ? ((const double *)a->data)[number] : ((const float *)a->data)[number];
}

static void ob_set_part(ob_packed *a, int64_t number, double value) {
  if (a->is_wide) ((double *)a->data)[number] = value;
  if (!a->is_wide) ((float *)a->data)[number] = (float)value;
}

static void ob_repack(const ob_stack *stack, void *buffer, int64_t level, ob_packed *packed,
                      int is_inward) {
  const int64_t unit = ob_widths[stack->type], width = unit * stack->parts;
  const int64_t shape[] = {packed->columns, packed->rows}, own[] = {packed->rows * width, width};
  const int64_t strides[] = {stack->strides[2] * unit, stack->strides[1] * unit};
  char *const first = ob_element(stack, buffer, level, 0, 0);
  if (is_inward) ob_copy(2, shape, width, packed->data, own, first, strides, 0);
  if (!is_inward) ob_copy(2, shape, width, first, strides, packed->data, own, 0);
}

/* Turns its inputs into a result, and tells whether it succeeded. `room` has 8 complex numbers for
   each row and column of `a`, and one more. */
typedef int ob_factoring(ob_packed *a, ob_packed *b, void *room);

static int ob_lu(ob_packed *a, int *pivots) {
  int status;
  OB_FOR_TYPE_OF(a, getrf_)(&a->rows, &a->rows, a->data, &a->leading, pivots, &status);
  return status == 0;
}

static int ob_solve_one(ob_packed *a, ob_packed *b, void *pivots) {
  int status;
  if (!ob_lu(a, pivots)) return 0;
  OB_FOR_TYPE_OF(a, getrs_)("N", &a->rows, &b->columns, a->data, &a->leading, pivots, b->data,
                            &b->leading, &status, 1);
  return 1;
}

static int ob_cholesky_of_one(ob_packed *a, ob_packed *factor, void *room) {
  const int64_t width = (a->is_wide ? 8 : 4) * a->parts, column = a->rows * width;
  for (int64_t j = 0; j < a->rows; ++j) {
    memset(factor->data + j * column, 0, j * width);
    memcpy(factor->data + j * (column + width), a->data + j * (column + width), column - j * width);
  }
  int status;
  OB_FOR_TYPE_OF(a, potrf_)("L", &a->rows, factor->data, &a->leading, &status, 1);
  return (void)room, status == 0;
}

/* The exponent is kept apart, so that only the result can overflow. */
static int ob_determinant_of_one(ob_packed *a, ob_packed *result, void *room) {
  const int *const pivots = room;
  const int is_regular = ob_lu(a, room);
  double real = is_regular, imaginary = 0;
  int exponent = 0;
  for (int64_t i = 0; is_regular && i < a->rows; ++i) {
    const int64_t at = i * (a->rows + 1) * a->parts;
    const double sign = pivots[i] == i + 1 ? 1 : -1, x = sign * ob_part_of(a, at);
    if (a->parts == 2) {
      const double y = sign * ob_part_of(a, at + 1), next = real * x - imaginary * y;
      imaginary = real * y + imaginary * x;
      real = next;
    } else {
      real *= x;
    }
    int shift = 0;
    if (isfinite(real) && isfinite(imaginary)) frexp(fmax(fabs(real), fabs(imaginary)), &shift);
    real = ldexp(real, -shift), imaginary = ldexp(imaginary, -shift), exponent += shift;
  }
  ob_set_part(result, 0, ldexp(real, exponent));
  if (a->parts == 2) ob_set_part(result, 1, ldexp(imaginary, exponent));
  return 1;
}

static int ob_singular_values_of_one(ob_packed *a, ob_packed *values, void *room) {
  /* LAPACK may end the process if it meets these. */
  int has_nan = 0, is_finite = 1;
  for (int64_t i = 0; i < (int64_t)a->rows * a->columns * a->parts; ++i)
    has_nan |= isnan(ob_part_of(a, i)) != 0, is_finite &= isfinite(ob_part_of(a, i)) != 0;
  for (int i = 0; !is_finite && i < values->columns; ++i) ob_set_part(values, i, NAN);
  if (!is_finite || values->columns == 0) return !has_nan;
  const int one = 1, length = 5 * (a->rows + a->columns);
  int status;
  if (a->parts == 1) {
    (a->is_wide ? dgesvd_ : sgesvd_)("N", "N", &a->rows, &a->columns, a->data, &a->leading,
                                     values->data, room, &one, room, &one, room, &length, &status, 1, 1);
  } else {
    (a->is_wide ? zgesvd_ : cgesvd_)("N", "N", &a->rows, &a->columns, a->data, &a->leading,
                                     values->data, room, &one, room, &one, room, &length,
                                     (double *)room + 2 * (int64_t)length, &status, 1, 1);
  }
  return status == 0;
}

/* The operands are one or two inputs, the result, and if it `reports`, whether each level succeeded.
   The result takes the place of a second input. */
static int ob_factor(ob_run *run, void *const *buffers, const int64_t *scalars, int inputs,
                     int reports, ob_factoring *one) {
  ob_stack stacks[4];
  for (int i = 0; i <= inputs + reports; ++i) stacks[i] = ob_stack_of(scalars, i);
  ob_packed packed[2] = {{0}};
  int failure = 0;
  for (int i = 0; i < 2 && !failure; ++i) {
    const int64_t rows = stacks[i].shape[1], columns = stacks[i].shape[2], parts = stacks[i].parts;
    if (rows + columns > INT32_MAX / 5) {
      failure = ob_raise(run, ob_failed, "a matrix is too large for LAPACK.");
    } else {
      packed[i] = (ob_packed){ob_allocate(run, rows * columns * parts, ob_widths[stacks[i].type], &failure),
                              (int)rows, (int)columns, rows ? (int)rows : 1, stacks[i].type == ob_f64,
                              (int)parts};
    }
  }
  void *const room =
      failure ? 0 : ob_allocate(run, 8 * (stacks[0].shape[1] + stacks[0].shape[2]) + 1, 16, &failure);
  for (int64_t level = 0; !failure && level < stacks[0].shape[0]; ++level) {
    for (int i = 0; i < inputs; ++i) ob_repack(&stacks[i], buffers[i], level, &packed[i], 1);
    const int succeeded = one(&packed[0], &packed[1], room);
    ob_repack(&stacks[inputs], buffers[inputs], level, &packed[1], 0);
    if (reports) *ob_element(&stacks[inputs + 1], buffers[inputs + 1], level, 0, 0) = (char)succeeded;
  }
  ob_release(room), ob_release(packed[0].data), ob_release(packed[1].data);
  return failure;
}

OB_LOCAL int ob_solve(ob_run *run, void *const *buffers, const int64_t *scalars) {
  return ob_factor(run, buffers, scalars, 2, 1, ob_solve_one);
}

OB_LOCAL int ob_cholesky(ob_run *run, void *const *buffers, const int64_t *scalars) {
  return ob_factor(run, buffers, scalars, 1, 1, ob_cholesky_of_one);
}

OB_LOCAL int ob_determinant(ob_run *run, void *const *buffers, const int64_t *scalars) {
  return ob_factor(run, buffers, scalars, 1, 0, ob_determinant_of_one);
}

OB_LOCAL int ob_singular_values(ob_run *run, void *const *buffers, const int64_t *scalars) {
  return ob_factor(run, buffers, scalars, 1, 1, ob_singular_values_of_one);
}
