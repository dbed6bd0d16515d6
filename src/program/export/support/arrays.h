/* The caller's arrays. One is used where it lies if it has the strides that the kernel needs.
   Otherwise it is *staged*: the kernel works on a copy. */

typedef struct {
  const char *name;
  char *data;
  int rank, is_written;
  int64_t width, unit; /* The bytes of an element, and of each of its real parts. */
  int64_t shape[OB_RANK], strides[OB_RANK];
  char *block, *staged; /* Its copy's memory, and element [0, 0, ...] there. */
  int64_t staged_strides[OB_RANK];
  void *buffer; /* What the kernel is given. */
} ob_view;

static int64_t ob_count(int rank, const int64_t *shape) {
  int64_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
  return count;
}

/* The view's first byte and the one after its last, from `data`, leaving out the axes whose
   strides are `limit` or more. */
static void ob_bounds(const ob_view *view, int64_t limit, int64_t *low, int64_t *high) {
  *low = 0, *high = view->width;
  for (int axis = 0; axis < view->rank; ++axis) {
    const int64_t stride = view->strides[axis];
    if (llabs(stride) < limit) *(stride < 0 ? low : high) += (view->shape[axis] - 1) * stride;
  }
}

/* Brings the host's memory up to date before the host reads it, or the device's after the host has
   written it, if the caller keeps the view on the device. */
static int ob_synchronize(ob_run *run, const ob_view *view, int is_written) {
  if (ob_count(view->rank, view->shape) == 0) return 0;
  int64_t low, high;
  ob_bounds(view, INT64_MAX, &low, &high);
  char *const first = view->data + low;
  const int64_t bytes = high - low;
#if defined(OB_OPENACC)
#pragma acc update self(first[0 : bytes]) if_present if (!is_written)
#pragma acc update device(first[0 : bytes]) if_present if (is_written)
#elif defined(OB_OPENMP_TARGET)
#pragma omp target update from(first[0 : bytes]) if (!is_written)
#pragma omp target update to(first[0 : bytes]) if (is_written)
#elif defined(OB_DEVICE)
  if (OB_DEVICE.holds(first)) {
    return ob_raise(run, ob_bad_argument,
                    "%s is on the device, where it must be a dense argument and no result.",
                    view->name);
  }
#endif
  return (void)run, (void)is_written, (void)first, (void)bytes, 0;
}

static int64_t ob_row_offset(int rank, const int64_t *shape, const int64_t *strides, int64_t row) {
  int64_t offset = 0;
  for (int axis = rank - 1; axis-- > 0; row /= shape[axis])
    offset += row % shape[axis] * strides[axis];
  return offset;
}

static void ob_copy_row(int64_t length, int64_t width, char *to, int64_t to_step, const char *from,
                        int64_t from_step) {
  if (to_step == width && from_step == width) {
    memcpy(to, from, length * width);
  } else if (width == 4) {
    for (int64_t i = 0; i < length; ++i) memcpy(to + i * to_step, from + i * from_step, 4);
  } else if (width == 8) {
    for (int64_t i = 0; i < length; ++i) memcpy(to + i * to_step, from + i * from_step, 8);
  } else if (width == 16) {
    for (int64_t i = 0; i < length; ++i) memcpy(to + i * to_step, from + i * from_step, 16);
  } else {
    for (int64_t i = 0; i < length; ++i) memcpy(to + i * to_step, from + i * from_step, width);
  }
}

/* With an `end`, the target's rows are contiguous and in order, and zeros follow each of them. */
static void ob_copy(int rank, const int64_t *shape, int64_t width, char *to,
                    const int64_t *to_strides, const char *from, const int64_t *from_strides,
                    char *end) {
  const int64_t count = ob_count(rank, shape);
  if (count == 0) return;
  const int64_t length = rank ? shape[rank - 1] : 1, rows = count / length;
  const int64_t to_step = rank ? to_strides[rank - 1] : width;
  const int64_t from_step = rank ? from_strides[rank - 1] : width;
#ifdef _OPENMP
#pragma omp parallel for if (count * width > (1 << 20))
#endif
  for (int64_t row = 0; row < rows; ++row) {
    char *const target = to + ob_row_offset(rank, shape, to_strides, row);
    const char *const source = from + ob_row_offset(rank, shape, from_strides, row);
    ob_copy_row(length, width, target, to_step, source, from_step);
    if (!end) continue;
    char *const next = row + 1 < rows ? to + ob_row_offset(rank, shape, to_strides, row + 1) : end;
    memset(target + length * width, 0, next - target - length * width);
  }
}

static void ob_take_strides(ob_view *view, const ob_given *given, int64_t item_bytes) {
  int has_strides = 0;
  for (int axis = 0; axis < view->rank; ++axis) has_strides |= given->strides[axis] != 0;
  for (int axis = view->rank; axis-- > 0; item_bytes *= view->shape[axis])
    view->strides[axis] = has_strides ? given->strides[axis] : item_bytes;
}

/* Elements may repeat in an array that is only read, but never overlap in part. */
static int ob_require_room(ob_run *run, const ob_view *view, int item_rank, int64_t item_bytes) {
  for (int axis = 0; axis < item_rank && ob_count(item_rank, view->shape) > 0; ++axis) {
    const int64_t stride = view->strides[axis];
    if (view->shape[axis] == 1 || llabs(stride) >= item_bytes || (!stride && !view->is_written))
      continue;
    return ob_raise(run, ob_bad_argument,
                    "%s has a stride of %lld bytes along axis %d, but elements of %lld bytes.",
                    view->name, (long long)stride, axis, (long long)item_bytes);
  }
  return 0;
}

/* Completes a view. Its elements lie `offset` bytes into the caller's items, which may be records.
   The axes after the first `item_rank` are within an item, and have their sizes already. */
OB_LOCAL int ob_take(ob_run *run, ob_view *view, const ob_given *given, int item_rank,
                     int64_t item_bytes, int64_t offset) {
  double bytes = (double)item_bytes;
  for (int axis = 0; axis < item_rank; ++axis) {
    view->shape[axis] = given->shape[axis];
    bytes *= given->shape[axis] > 0 ? (double)given->shape[axis] : 1;
    if (given->shape[axis] < 0 || bytes > 1e17) {
      return ob_raise(run, ob_bad_argument, "%s is not associated, or has an impossible size.",
                      view->name);
    }
  }
  if (!given->data && ob_count(item_rank, view->shape) > 0)
    return ob_raise(run, ob_bad_argument, "%s is not associated with any memory.", view->name);
  view->data = given->data ? (char *)given->data + offset : 0;
  const int rank = view->rank;
  view->rank = item_rank;
  ob_take_strides(view, given, item_bytes);
  view->rank = rank;
  for (int64_t axis = rank, step = view->width; axis-- > item_rank; step *= view->shape[axis])
    view->strides[axis] = step;
  return ob_require_room(run, view, item_rank, item_bytes);
}

/* Whether sections interleave: their long strides have a common period, in which the rest of each
   keeps to a part of its own. */
static int ob_interleave(const ob_view *a, const ob_view *b, int64_t limit) {
  const ob_view *const both[] = {a, b};
  int64_t period = 0, low[2], high[2];
  for (int i = 0; i < 2; ++i) {
    ob_bounds(both[i], limit, &low[i], &high[i]);
    for (int axis = 0; axis < both[i]->rank; ++axis) {
      int64_t stride = llabs(both[i]->strides[axis]);
      if (stride < limit || both[i]->shape[axis] == 1) continue;
      for (int64_t rest; stride; period = stride, stride = rest) rest = period % stride;
    }
  }
  const int64_t apart = ((intptr_t)b->data + low[1]) - ((intptr_t)a->data + low[0]);
  if (period == 0) return apart >= high[0] - low[0] || -apart >= high[1] - low[1];
  const int64_t phase = (apart % period + period) % period;
  return phase >= high[0] - low[0] && period - phase >= high[1] - low[1];
}

static int ob_may_overlap(const ob_view *a, const ob_view *b) {
  if (ob_count(a->rank, a->shape) == 0 || ob_count(b->rank, b->shape) == 0) return 0;
  if (ob_interleave(a, b, INT64_MAX)) return 0;
  for (int axis = 0; axis < a->rank; ++axis) {
    if (a->strides[axis] != 0 && ob_interleave(a, b, llabs(a->strides[axis]))) return 0;
  }
  return 1;
}

OB_LOCAL int ob_require_apart(ob_run *run, const ob_view *views, int count) {
  for (int i = 0; i < count; ++i) {
    for (int j = 0; views[i].is_written && j < count; ++j) {
      if (i == j || !ob_may_overlap(&views[i], &views[j])) continue;
      return ob_raise(run, ob_bad_argument, "%s is written, and overlaps %s.", views[i].name,
                      views[j].name);
    }
  }
  return 0;
}

/* A stride that the kernel takes as an argument: the view's own, if it is at least the dense one.
   Arrays on a device have no gaps, so that copying one spoils no other. */
OB_LOCAL int64_t ob_stride(const ob_view *view, int axis, int sign, int64_t dense) {
  const int64_t bytes = view->strides[axis] * sign;
  const int is_usable = OB_ON_HOST && bytes % view->unit == 0 && bytes / view->unit >= dense;
  return is_usable ? bytes / view->unit : dense;
}

static int ob_lies_so(const ob_view *views, int number, const int64_t *strides) {
  const ob_view *const view = &views[number];
  int fits = ob_count(view->rank, view->shape) > 0 && (intptr_t)view->data % view->unit == 0;
  for (int axis = 0; axis < view->rank; ++axis)
    fits &= view->shape[axis] == 1 || view->strides[axis] == strides[axis] * view->unit;
#if defined(OB_OPENACC) || defined(OB_OPENMP_TARGET)
  /* A range cannot be mapped while a part of it is. */
  for (int i = 0; i < number; ++i) fits &= views[i].block || !ob_may_overlap(&views[i], view);
#endif
  return fits;
}

/* Finds the buffer in which element [0, 0, ...] is at `offset`. A `margin` asks for that many zeros
   on either side, zeros in all the gaps, and aligned rows. All count the buffer's elements. */
OB_LOCAL int ob_place_view(ob_run *run, ob_view *views, int number, const int64_t *strides,
                           int64_t offset, int64_t margin) {
  ob_view *const view = &views[number];
  if (margin == 0 && ob_lies_so(views, number, strides)) {
    view->buffer = view->data - offset * view->unit;
    return 0;
  }
  int failure = ob_synchronize(run, view, 0);
  if (failure) return failure;
  const int is_empty = ob_count(view->rank, view->shape) == 0;
  int64_t before = (margin * view->unit + 63) / 64 * 64, after = view->width + margin * view->unit;
  for (int axis = 0; axis < view->rank; ++axis) {
    const int64_t stride = view->staged_strides[axis] = strides[axis] * view->unit;
    if (view->shape[axis] > 0)
      *(stride < 0 && !is_empty ? &before : &after) += (view->shape[axis] - 1) * llabs(stride);
  }
  view->block = ob_allocate(run, before + after, 1, &failure);
  if (failure) return failure;
  view->staged = view->block + before;
  view->buffer = view->staged - (is_empty ? 0 : offset * view->unit);
  if (margin) memset(view->block, 0, before);
  ob_copy(view->rank, view->shape, view->width, view->staged, view->staged_strides, view->data,
          view->strides, margin ? view->staged + after : 0);
  return 0;
}

OB_LOCAL void ob_give_back(ob_run *run, ob_view *views, int count) {
  for (ob_view *view = views; view < views + count; ++view) {
    if (view->block && view->is_written) {
      ob_copy(view->rank, view->shape, view->width, view->data, view->strides, view->staged,
              view->staged_strides, 0);
      ob_synchronize(run, view, 1);
    }
    ob_release(view->block);
  }
}

/* Copies an array that the kernel has handed over. Its values are its home, its offset there, its
   strides and its shape. */
OB_LOCAL int ob_deliver(ob_run *run, ob_view result, ob_given *given, void *const *homes,
                        const ob_scalar *values) {
  ob_view source = result;
  source.data = (char *)homes[values[0].integer] + values[1].integer * result.unit;
  for (int axis = 0; axis < result.rank; ++axis) {
    const int64_t size = values[2 + result.rank + axis].integer;
    source.strides[axis] = values[2 + axis].integer * result.unit;
    source.shape[axis] = result.shape[axis] = size;
    if (given->is_lent && given->shape[axis] != size) given->data = 0;
    if (given->data && given->shape[axis] != size) {
      return ob_raise(run, ob_bad_argument, "%s has %lld elements along axis %d, but needs %lld.",
                      result.name, (long long)given->shape[axis], axis, (long long)size);
    }
  }
  if (!given->data && result.rank == 0) return 0;
  int failure = ob_synchronize(run, &source, 0);
  if (failure) return failure;
  if (!given->data) {
    *given = (ob_given){malloc(ob_count(result.rank, result.shape) * result.width + 1)};
    if (!given->data) return ob_raise(run, ob_no_memory, "there is no memory for %s.", result.name);
    memcpy(given->shape, result.shape, sizeof given->shape);
  }
  result.data = given->data;
  ob_take_strides(&result, given, result.width);
  if ((failure = ob_synchronize(run, &result, 0))) return failure;
  ob_copy(result.rank, result.shape, result.width, result.data, result.strides, source.data,
          source.strides, 0);
  return ob_synchronize(run, &result, 1);
}
