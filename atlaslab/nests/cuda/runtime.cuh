#include <cuda_runtime.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// The arrays travel as one block, through pinned memory. Both ends of it are kept between calls,
// since allocating takes longer than a small call does.
static char *al_host, *al_device;
static long al_host_bytes, al_device_bytes;
static pthread_mutex_t al_lock = PTHREAD_MUTEX_INITIALIZER;
static cudaError_t al_error;

static bool al_ok(cudaError_t result) {
  if (result != cudaSuccess) al_error = result;
  return result == cudaSuccess;
}

// Returns the host's end of the block, or null. NAME_end must follow either way.
extern "C" char *NAME_begin(long host_bytes, long device_bytes) {
  pthread_mutex_lock(&al_lock);
  al_error = cudaSuccess;
  if (device_bytes > al_device_bytes) {
    cudaFree(al_device);
    al_device_bytes = al_ok(cudaMalloc(&al_device, device_bytes)) ? device_bytes : 0;
    if (!al_device_bytes) return al_device = 0;
  }
  if (host_bytes > al_host_bytes) {
    cudaFreeHost(al_host);
    al_host_bytes = al_ok(cudaMallocHost(&al_host, host_bytes)) ? host_bytes : 0;
    if (!al_host_bytes) return al_host = 0;
  }
  return al_host;
}

extern "C" void NAME_end(void) { pthread_mutex_unlock(&al_lock); }

// Falling back is silent, unless ATLASLAB_REQUIRE_GPU asks for proof that the GPU does the work.
extern "C" void NAME_fell_back(void) {
  if (!getenv("ATLASLAB_REQUIRE_GPU")) return;
  fprintf(stderr, "NAME did not run on the GPU: %s\n",
          al_error ? cudaGetErrorString(al_error) : "its arguments overlap or are out of range");
  abort();
}

static bool al_upload(long bytes) {
  cudaGetLastError();  // An earlier call's failure is not this one's.
  return al_ok(cudaMemcpyAsync(al_device, al_host, bytes, cudaMemcpyHostToDevice));
}

// Only when this has succeeded are the caller's arrays changed.
static bool al_download(long start, long stop) {
  bool launched = al_ok(cudaGetLastError());
  return al_ok(cudaMemcpy(al_host + start, al_device + start, stop - start,
                          cudaMemcpyDeviceToHost)) && launched;
}

struct al_range { long first, last; };

static unsigned al_blocks(al_range range, long threads) {
  long blocks = (range.last - range.first + threads) / threads;
  return blocks < 1 ? 1 : blocks > 65535 ? 65535 : blocks;
}

static dim3 al_grid(dim3 block, al_range x = {}, al_range y = {}, al_range z = {}) {
  return dim3(al_blocks(x, block.x), al_blocks(y, block.y), al_blocks(z, block.z));
}

// A thread takes more than one value only where the range is longer than a grid can be.
#define AL_THREADS(name, axis) \
  for (long name = al_##axis.first + (long)blockIdx.axis * blockDim.axis + threadIdx.axis; \
       name <= al_##axis.last; name += (long)gridDim.axis * blockDim.axis)
