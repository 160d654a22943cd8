// JavaScript cannot pass a pointer to a function, so this passes those that the module imports from js/decoder.js.

#include "pcgc.h"

#define IMPORT(name) __attribute__((import_module("host"), import_name(name)))

IMPORT("read") int host_read(void *context, uint64_t offset, void *target, size_t size);
IMPORT("allocate") void *host_allocate(size_t size);

// All memory is freed at once, when the next stream is opened.
static void keep(void *memory) { (void)memory; }

__attribute__((visibility("default"))) pcgc_status web_open(pcgc_stream **stream, uint64_t size, pcgc_error *error) {
    return pcgc_open(stream, host_read, NULL, size, host_allocate, keep, error);
}
