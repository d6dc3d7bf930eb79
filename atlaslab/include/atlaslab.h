/* Mark regions of your program for al.find_regions:
 *
 *     KernelStart("filter");
 *     ...
 *     KernelStop("filter");
 *
 * The name is a string literal. Regions may nest, overlap and span functions. Under any compiler
 * but AtlasLab's the marks are nothing, so they can stay in the source. */
#ifndef ATLASLAB_H
#define ATLASLAB_H

#ifdef __ATLASLAB__
#ifdef __cplusplus
extern "C" {
#endif
/* AtlasLab finds the calls in the IR, so each must stay a call with its own name. */
#define ATLASLAB_MARK_ __attribute__((weak, noinline, nomerge, nothrow, nodebug))
ATLASLAB_MARK_ void atlaslab_kernel_start(const char *name) { __asm__ volatile("" ::"r"(name)); }
ATLASLAB_MARK_ void atlaslab_kernel_stop(const char *name) { __asm__ volatile("" ::"r"(name)); }
#undef ATLASLAB_MARK_
#ifdef __cplusplus
}
#endif
#define KernelStart(name) atlaslab_kernel_start("" name)
#define KernelStop(name) atlaslab_kernel_stop("" name)
#else
#define KernelStart(name) ((void)0)
#define KernelStop(name) ((void)0)
#endif

#endif
