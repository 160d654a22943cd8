// Usage: interface STREAM, which is the tile of conftest.py.
// An assertion fails if the library breaks a promise of pcgc.h.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pcgc.h"

enum { RECORDS = 400 };  // in each frame

static char bytes[1 << 20];
static size_t size;
static double positions[3 * RECORDS];
static const pcgc_buffer for_positions = {PCGC_POSITIONS, positions, sizeof positions};
static pcgc_error error;
static int held, allocations_left = -1, reads_left = -1;  // a negative count never runs out

static void *allocate(size_t wanted) {
    if (!allocations_left--) return NULL;
    held++;
    return memset(malloc(wanted), 0xA5, wanted);  // nothing may rely on zeros
}

static void release(void *memory) {
    held--;
    free(memory);
}

static int read_bytes(void *context, uint64_t offset, void *target, size_t wanted) {
    assert(offset + wanted <= *(size_t *)context);
    memcpy(target, bytes + offset, wanted);
    return !reads_left--;
}

// Decodes every frame of the first so many bytes. Whatever happens, no memory may remain.
static pcgc_status decode_all(size_t length) {
    pcgc_stream *stream;
    pcgc_frame frame;
    error.message[0] = 0;
    pcgc_status status = pcgc_open(&stream, read_bytes, &length, length, allocate, release, &error);
    assert(!status == !!stream);
    for (int64_t index = 0; !status && !pcgc_get_frame(stream, index, &frame); index++)
        status = pcgc_decode(stream, index, &for_positions, 1, &error);
    pcgc_close(stream);
    assert(!held && !status == !error.message[0]);
    return status;
}

static void each_call_may_fail(int *calls_left, pcgc_status expected) {
    pcgc_status status;
    int calls = 0;
    while (*calls_left = calls, status = decode_all(size)) assert(status == expected), calls++;
    assert(calls >= 5);
    *calls_left = -1;
}

static void any_cut_or_changed_byte_is_refused(void) {
    assert(decode_all(0) == PCGC_NOT_A_STREAM);
    for (size_t length = 1; length < size; length++) assert(decode_all(length) == PCGC_DAMAGED);
    for (size_t place = 0; place < size; place += place < 256 ? 1 : 97) {
        bytes[place] ^= 0x10;
        pcgc_status status = decode_all(size);
        assert(status == PCGC_DAMAGED || status == PCGC_NOT_A_STREAM);
        bytes[place] ^= 0x10;
    }
}

static void a_damaged_frame_leaves_the_others(pcgc_stream *stream) {
    pcgc_frame frame;
    assert(!pcgc_get_frame(stream, 1, &frame));
    bytes[frame.offset] ^= 1;
    assert(pcgc_decode(stream, 1, &for_positions, 1, &error) == PCGC_DAMAGED && strstr(error.message, "chunk 2"));
    assert(!pcgc_decode(stream, 2, &for_positions, 1, &error));
    bytes[frame.offset] ^= 1;
}

static void bad_arguments_are_refused(pcgc_stream *stream) {
    pcgc_stream *none;
    pcgc_field field;
    int64_t number;
    pcgc_buffer bad[] = {{PCGC_POSITIONS, positions, sizeof positions - 1}, {99, positions, sizeof positions},
                         {-2, positions, sizeof positions}, {0, NULL, sizeof positions}};
    pcgc_status statuses[] = {
        pcgc_open(&none, NULL, NULL, size, malloc, free, NULL),
        pcgc_open(&none, read_bytes, &size, UINT64_MAX, malloc, free, NULL),
        pcgc_open_memory(NULL, bytes, size, malloc, free, NULL),
        pcgc_open_memory(&none, NULL, size, malloc, free, NULL),
        pcgc_open_memory(&none, bytes, size, NULL, NULL, NULL),
        pcgc_get_info(stream, NULL),
        pcgc_get_field(NULL, 0, &field),
        pcgc_get_field(stream, -1, &field),
        pcgc_find_field(stream, "inten", &number),
        pcgc_find_field(stream, "intensity2", &number),
        pcgc_find_field(stream, NULL, &number),
        pcgc_get_frame(stream, 0, NULL),
        pcgc_decode(NULL, 0, bad, 0, NULL),
        pcgc_decode(stream, 3, bad, 0, NULL),
        pcgc_decode(stream, INT64_MIN, bad, 0, &error),
        pcgc_decode(stream, PCGC_PREVIEW, bad, 0, NULL),
        pcgc_decode(stream, 0, NULL, 1, NULL),
        pcgc_decode_region(stream, 0, NULL, bad, 0, &number, NULL),
    };
    for (size_t place = 0; place < sizeof statuses / sizeof *statuses; place++)
        assert(statuses[place] == PCGC_BAD_ARGUMENT);
    for (int place = 3; place >= 0; place--)
        assert(pcgc_decode(stream, 0, bad + place, 1, &error) == PCGC_BAD_ARGUMENT);
    assert(!strcmp(error.message, "buffer 0 needs 9,600 bytes"));
}

static void a_region_is_closed_and_a_buffer_needs_no_alignment(pcgc_stream *stream) {
    static char unaligned[1 + sizeof positions];
    pcgc_buffer buffer = {PCGC_POSITIONS, unaligned + 1, sizeof positions};
    int64_t count;
    assert(!pcgc_decode(stream, 0, &for_positions, 1, NULL));
    double box[6] = {positions[3 * 10], -INFINITY, -INFINITY, positions[3 * 19], INFINITY, INFINITY};
    assert(!pcgc_decode_region(stream, 0, box, &buffer, 1, &count, NULL));
    assert(count == 10 && !memcmp(unaligned + 1, positions + 3 * 10, 10 * 3 * sizeof(double)));
}

int main(int argc, char **argv) {
    assert(argc == 2);
    size = fread(bytes, 1, sizeof bytes, fopen(argv[1], "rb"));
    each_call_may_fail(&allocations_left, PCGC_NO_MEMORY);
    each_call_may_fail(&reads_left, PCGC_READ_FAILED);
    any_cut_or_changed_byte_is_refused();

    pcgc_stream *stream;
    assert(!pcgc_open_memory(&stream, bytes, size, allocate, release, NULL));
    a_damaged_frame_leaves_the_others(stream);
    bad_arguments_are_refused(stream);
    a_region_is_closed_and_a_buffer_needs_no_alignment(stream);
    pcgc_close(stream);
    return 0;
}
