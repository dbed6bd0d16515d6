/* The device, through OpenCL 1.2: the first GPU, or else the first device of any kind. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>

enum { ob_kernel_count = sizeof ob_kernel_names / sizeof *ob_kernel_names - 1 };

static cl_context ob_context;
static cl_command_queue ob_queue;
static cl_kernel ob_kernels[ob_kernel_count + 1];
static char ob_opening_error[900];
/* A kernel's arguments are shared by all threads. */
static pthread_mutex_t ob_launching = PTHREAD_MUTEX_INITIALIZER;

static const char *ob_error(cl_int status) {
  static _Thread_local char text[40];
  if (status == CL_SUCCESS) return 0;
  snprintf(text, sizeof text, "OpenCL gave error %d.", status);
  return text;
}

static cl_device_id ob_find_device(void) {
  enum { most = 16 };
  const cl_device_type wanted[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_platform_id platforms[most];
  cl_uint count = 0;
  cl_device_id device;
  if (clGetPlatformIDs(most, platforms, &count) != CL_SUCCESS) return 0;
  for (int choice = 0; choice < 2; ++choice) {
    for (cl_uint i = 0; i < count && i < most; ++i) {
      if (clGetDeviceIDs(platforms[i], wanted[choice], 1, &device, 0) == CL_SUCCESS) return device;
    }
  }
  return 0;
}

static const char *ob_build(void) {
  const cl_device_id device = ob_find_device();
  if (!device) return "OpenCL has no device.";
  cl_int status;
  ob_context = clCreateContext(0, 1, &device, 0, 0, &status);
  if (!status) ob_queue = clCreateCommandQueue(ob_context, device, 0, &status);
  if (status || !ob_kernel_names[0]) return ob_error(status);
  const char *source = ob_source;
  const cl_program program = clCreateProgramWithSource(ob_context, 1, &source, 0, &status);
  if (status) return ob_error(status);
  cl_device_fp_config single = 0;
  clGetDeviceInfo(device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof single, &single, 0);
  const char *const options = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                                  ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                                  : "-cl-std=CL1.2 -w";
  if ((status = clBuildProgram(program, 1, &device, options, 0, 0))) {
    static char log[1 << 16];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, 0);
    return log[0] ? log : ob_error(status);
  }
  for (int i = 0; ob_kernel_names[i] && !status; ++i)
    ob_kernels[i] = clCreateKernel(program, ob_kernel_names[i], &status);
  clReleaseProgram(program);
  return ob_error(status);
}

static void ob_open_once(void) {
  const char *const error = ob_build();
  if (error) snprintf(ob_opening_error, sizeof ob_opening_error, "%.899s", error);
}

static const char *ob_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, ob_open_once);
  return ob_opening_error[0] ? ob_opening_error : 0;
}

static int ob_holds(const void *pointer) { return (void)pointer, 0; }

static const char *ob_allocate(int64_t bytes, void **memory) {
  cl_int status;
  *memory = clCreateBuffer(ob_context, CL_MEM_READ_WRITE, bytes, 0, &status);
  return ob_error(status);
}

static void ob_release(void *memory) { clReleaseMemObject(memory); }

static const char *ob_copy(ob_address to, ob_address from, int64_t bytes) {
  if (!to.memory) {
    return ob_error(clEnqueueReadBuffer(ob_queue, from.memory, CL_TRUE, from.offset, bytes,
                                        (char *)to.host + to.offset, 0, 0, 0));
  }
  if (!from.memory) {
    return ob_error(clEnqueueWriteBuffer(ob_queue, to.memory, CL_TRUE, to.offset, bytes,
                                         (char *)from.host + from.offset, 0, 0, 0));
  }
  if (to.memory == from.memory && to.offset == from.offset) return 0;
  return ob_error(clEnqueueCopyBuffer(ob_queue, from.memory, to.memory, from.offset, to.offset,
                                      bytes, 0, 0, 0));
}

static const char *ob_fill(ob_address to, const ob_operand *operand, int64_t count) {
  return ob_error(clEnqueueFillBuffer(ob_queue, to.memory, &operand->value, operand->width,
                                      to.offset, count * operand->width, 0, 0, 0));
}

static const char *ob_launch(int number, const int64_t *blocks, const int64_t *threads,
                             ob_operand *operands, int count) {
  const cl_kernel kernel = ob_kernels[number];
  size_t all[3], each[3];
  for (int axis = 0; axis < 3; ++axis) each[axis] = threads[axis], all[axis] = blocks[axis] * threads[axis];
  cl_int status = CL_SUCCESS;
  cl_uint next = 0;
  pthread_mutex_lock(&ob_launching);
  for (const ob_operand *operand = operands; operand < operands + count && !status; ++operand) {
    if (operand->width > 0) {
      status = clSetKernelArg(kernel, next++, operand->width, &operand->value);
    } else if (!(status = clSetKernelArg(kernel, next++, sizeof(cl_mem), &operand->address.memory))) {
      status = clSetKernelArg(kernel, next++, sizeof(cl_long), &operand->address.offset);
    }
  }
  if (!status) status = clEnqueueNDRangeKernel(ob_queue, kernel, 3, 0, all, each, 0, 0, 0);
  pthread_mutex_unlock(&ob_launching);
  return ob_error(status);
}

static const char *ob_finish(void) { return ob_error(clFinish(ob_queue)); }

ob_device OB_DEVICE = {ob_open, ob_holds, ob_allocate, ob_release,
                       ob_copy, ob_fill,  ob_launch,   ob_finish};
