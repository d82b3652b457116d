// A stand-in for libcuda, which refuses the misuse that the real one would.
//
// It runs no PTX. It models the helper kernels, and any other kernel copies its first operand to its
// result. Bounds are checked in full, but only the first WORK elements or bytes are touched.
//
//   MOCK_FAIL=NAME    that function fails with CUDA_ERROR_UNKNOWN
//   MOCK_FAULT=1      a kernel that is no helper faults, and every later call says so
//   MOCK_IDLE=1       such a kernel writes nothing, so every error is zero
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, INVALID_VALUE, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, INVALID_PTX = 218, INVALID_HANDLE = 400,
       NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, UNKNOWN = 999 };
enum { WORK = 1024, SLOTS = 64, DISABLE_TIMING = 2 };

typedef struct { char name[64]; int parameters; } Function;
typedef struct { unsigned flags; int recorded; double at; } Event;

static struct { char *start; size_t bytes; } arrays[SLOTS];
static int initialised, faulted, context;
static __thread void *current;
static double milliseconds;

#define REQUIRE(condition, error) if (!(condition)) return error
#define MAY_FAIL REQUIRE(!getenv("MOCK_FAIL") || strcmp(getenv("MOCK_FAIL"), __func__), UNKNOWN)
#define ON_DEVICE MAY_FAIL; REQUIRE(initialised, NOT_INITIALIZED)
#define IN_CONTEXT ON_DEVICE; REQUIRE(current == &context, INVALID_CONTEXT); REQUIRE(!faulted, ILLEGAL_ADDRESS)

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

// The bytes from here to the end of a live array.
static size_t room(const void *address) {
  for (int i = 0; i < SLOTS; i++)
    if ((size_t)((const char *)address - arrays[i].start) < arrays[i].bytes)
      return arrays[i].start + arrays[i].bytes - (const char *)address;
  return 0;
}

int cuInit(unsigned flags) { MAY_FAIL; initialised = 1; return flags ? INVALID_VALUE : OK; }
int cuGetErrorString(int error, const char **text) { *text = "mock error"; return OK; }
int cuDeviceGet(int *device, int ordinal) { ON_DEVICE; *device = ordinal; return OK; }
int cuDeviceGetName(char *name, int size, int device) { ON_DEVICE; snprintf(name, size, "Mock GPU"); return OK; }
int cuDevicePrimaryCtxRetain(void **out, int device) { ON_DEVICE; *out = &context; return OK; }
int cuDevicePrimaryCtxRelease_v2(int device) { ON_DEVICE; return OK; }
int cuCtxGetCurrent(void **out) { ON_DEVICE; *out = current; return OK; }
int cuCtxSetCurrent(void *chosen) { ON_DEVICE; current = chosen; return OK; }
int cuStreamSynchronize(void *stream) { IN_CONTEXT; return OK; }

// Compute capability 9.0, with memory pools.
int cuDeviceGetAttribute(int *value, int attribute, int device) {
  ON_DEVICE;
  *value = attribute == 75 ? 9 : attribute == 115;
  return OK;
}

int cuMemAllocAsync(char **out, size_t bytes, void *stream) {
  IN_CONTEXT;
  for (int i = 0; bytes && i < SLOTS; i++)
    if (!arrays[i].bytes) {
      arrays[i].bytes = bytes;
      *out = arrays[i].start = calloc(bytes, 1);
      return OK;
    }
  return INVALID_VALUE;
}

int cuMemFreeAsync(char *start, void *stream) {
  IN_CONTEXT;
  for (int i = 0; i < SLOTS; i++)
    if (arrays[i].bytes && arrays[i].start == start) {
      free(start);
      arrays[i].bytes = 0;
      return OK;
    }
  return INVALID_VALUE;
}

int cuMemsetD8Async(char *to, unsigned char value, size_t bytes, void *stream) {
  IN_CONTEXT; REQUIRE(bytes <= room(to), INVALID_VALUE);
  memset(to, value, least(bytes, WORK));
  return OK;
}

int cuMemcpyHtoDAsync_v2(char *to, char *from, size_t bytes, void *stream) {
  IN_CONTEXT; REQUIRE(bytes <= room(to), INVALID_VALUE);
  memcpy(to, from, bytes);
  return OK;
}

int cuMemcpyDtoHAsync_v2(char *to, char *from, size_t bytes, void *stream) {
  IN_CONTEXT; REQUIRE(bytes <= room(from), INVALID_VALUE);
  memcpy(to, from, bytes);
  return OK;
}

int cuMemcpyDtoDAsync_v2(char *to, char *from, size_t bytes, void *stream) {
  IN_CONTEXT; REQUIRE(bytes <= room(to) && bytes <= room(from) && labs(to - from) >= bytes, INVALID_VALUE);
  memcpy(to, from, least(bytes, WORK));
  return OK;
}

int cuEventCreate(Event **out, unsigned flags) { IN_CONTEXT; *out = calloc(1, sizeof **out); (*out)->flags = flags; return OK; }
int cuEventDestroy_v2(Event *event) { IN_CONTEXT; free(event); return OK; }
int cuEventRecord(Event *event, void *stream) { IN_CONTEXT; event->recorded = 1; event->at = milliseconds; return OK; }
int cuEventSynchronize(Event *event) { IN_CONTEXT; return OK; }

int cuEventElapsedTime(float *out, Event *start, Event *end) {
  IN_CONTEXT; REQUIRE(start->recorded && end->recorded && !((start->flags | end->flags) & DISABLE_TIMING), INVALID_HANDLE);
  *out = end->at - start->at;
  return OK;
}

int cuModuleLoadData(char **out, const char *ptx) { IN_CONTEXT; REQUIRE(strstr(ptx, ".version"), INVALID_PTX); *out = strdup(ptx); return OK; }
int cuModuleUnload(char *ptx) { IN_CONTEXT; free(ptx); return OK; }

int cuModuleGetFunction(Function **out, const char *ptx, const char *name) {
  IN_CONTEXT;
  char header[80];
  snprintf(header, sizeof header, ".entry %s(", name);
  const char *at = strstr(ptx, header);
  REQUIRE(at, NOT_FOUND);
  *out = calloc(1, sizeof **out);
  snprintf((*out)->name, sizeof (*out)->name, "%s", name);
  for (; *at != ')'; at++) (*out)->parameters += !strncmp(at, ".param", 6);
  return OK;
}

// Every thread takes a nanosecond.
int cuLaunchKernel(Function *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, uint64_t **parameters, void **extra) {
  IN_CONTEXT; REQUIRE(blocks && threads && threads <= 1024 && grid_y * grid_z * block_y * block_z == 1 && !extra, INVALID_VALUE);
  uint64_t p[8] = {0}, total = (uint64_t)blocks * threads;
  for (int i = 0; i < function->parameters; i++) p[i] = *parameters[i];
  uint64_t count = p[0], work = least(count, WORK);
  char *out = (char *)p[1], *in = (char *)p[2];
  milliseconds += total * 1e-6;

  if (!strcmp(function->name, "fill")) {
    REQUIRE(count <= total && count * p[2] <= room(out), ILLEGAL_ADDRESS);
    for (uint64_t i = 0; i < work; i++) {
      uint64_t bits = 0;
      memcpy(&bits, out + i * p[2], p[2]);
      bits ^= (p[3] + i) * p[4] >> p[5] & p[6];
      memcpy(out + i * p[2], &bits, p[2]);
    }
  } else if (!strcmp(function->name, "reduce")) {
    REQUIRE(16 <= room(out) && count * 4 <= room(in), ILLEGAL_ADDRESS);
    for (uint64_t i = 0, *summary = (uint64_t *)out; i < work; i++) {
      uint64_t error = ((uint32_t *)in)[i], key = error << 32 | i;
      summary[0] = key > summary[0] ? key : summary[0];
      summary[1] += error > p[3];
    }
  } else if (!strcmp(function->name, "ex2")) {
    REQUIRE(count <= total && count * 8 <= room(out) && count * 4 <= room(in), ILLEGAL_ADDRESS);
    // The flushing form is wrong at 5, so that a test can see it found.
    for (uint64_t i = 0; i < work; i++) {
      float x = ((float *)in)[i], *pair = (float *)out + 2 * i;
      pair[0] = exp2f(x);
      pair[1] = x < -126 || x == 5 ? 0 : exp2f(x);
    }
  } else {
    for (int i = 1; i < function->parameters; i++) REQUIRE(count <= room((char *)p[i]), ILLEGAL_ADDRESS);
    faulted = getenv("MOCK_FAULT") != NULL;
    if (in && !getenv("MOCK_IDLE")) memcpy(out, in, least(least(room(out), room(in)), 4 * WORK));
  }
  return OK;
}
