// The C interface. It reads bytes and finds memory for the kernels of bindings/kernels.py, which do all else.

#ifdef _WIN32
#define PCGC_API __declspec(dllexport)
#else
#define PCGC_API __attribute__((visibility("default")))
#endif
#include "pcgc.h"

// As in stream/parsing/tables.py, stream/container.py and kernels/arena.py.
enum { STATE_BYTES = 4096, LONGEST_PREAMBLE = 22, ALIGNMENT = 64 };
enum { SCRATCH_BYTES = 2048 };

// kernels/signatures.py defines how a kernel is called, and runtime/library.py its name.
#if defined(__x86_64__)
#define KERNEL(name) pcgc_bindings_kernels_##name##_x86_64
#elif defined(__aarch64__)
#define KERNEL(name) pcgc_bindings_kernels_##name##_neon
#else
#define KERNEL(name) pcgc_bindings_kernels_##name##_simd128
#endif
#define IN const void *, int64_t
#define OUT void *, int64_t
#define STATE(stream) (stream)->state, STATE_BYTES

typedef const char *raised;  // NULL, or an exception as JSON
typedef raised decoder(int64_t *, OUT, OUT, IN, int64_t, IN, IN);
raised KERNEL(header_size)(int64_t *, OUT, IN, int64_t);
raised KERNEL(check_header)(int64_t *, OUT, IN);
raised KERNEL(open_scan)(int64_t *, OUT, OUT, int64_t);
raised KERNEL(describe_stream)(int64_t *, OUT, OUT);
raised KERNEL(describe_field)(int64_t *, OUT, int64_t, OUT);
raised KERNEL(describe_frame)(int64_t *, OUT, int64_t, OUT);
raised KERNEL(check_frame)(int64_t *, OUT, OUT, IN, int64_t, IN);
decoder KERNEL(decode_frame), pcgc_bindings_kernels_decode_frame_avx2;
int pcgc_instruction_set(void);
void *memcpy(void *, const void *, size_t);

typedef struct {
    void *allocated;
    char *start;
    int64_t size;
} memory;

typedef struct {  // `Request` in bindings/frames.py
    _Alignas(ALIGNMENT) int64_t field;
    void *target;
    int64_t size;
} request;

typedef union {  // a kernel's struct is padded
    pcgc_info info;
    pcgc_field field;
    pcgc_frame frame;
    char bytes[4 * ALIGNMENT];
} description;

struct pcgc_stream {
    int64_t state[STATE_BYTES / 8];
    pcgc_read read;
    void *context;
    pcgc_allocate allocate;
    pcgc_release release;
    decoder *decode_frame;
    memory tables, block, requests, work;
};

// Writes up to the text's end or its closing quote. Each pair of braces takes the next of the numbers.
static pcgc_status fail(pcgc_status status, const char *text, const int64_t *numbers, pcgc_error *error) {
    if (!error) return status;
    char *next = error->message, digits[32];
    for (char *last = next + sizeof error->message - sizeof digits; *text && *text != '"' && next < last; text++) {
        if (*text != '{') {
            *next++ = *text;
            continue;
        }
        while (*text != '}') text++;
        int64_t number = *numbers++;
        int length = 0;
        for (uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number; rest || !length; rest /= 10) {
            if (length % 4 == 3) digits[length++] = ',';
            digits[length++] = '0' + rest % 10;
        }
        if (number < 0) *next++ = '-';
        while (length) *next++ = digits[--length];
    }
    *next = 0;
    return status;
}

static pcgc_status no_memory(pcgc_error *error) {
    return fail(PCGC_NO_MEMORY, "there is not enough memory to decode the stream", NULL, error);
}

static pcgc_status null_pointer(pcgc_error *error) {
    return fail(PCGC_BAD_ARGUMENT, "an argument is a null pointer", NULL, error);
}

// What follows the prefix, or NULL if the text does not begin with it.
static const char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix) text++, prefix++;
    return *prefix ? NULL : text;
}

static const char *after_quotes(const char *text, int count) {
    while (count && *text) count -= *text++ == '"';
    return text;
}

// An exception is ["module", "class", ["text"]], and the state begins with the numbers that its text cites.
static pcgc_status checked(pcgc_stream *stream, raised exception, pcgc_error *error) {
    if (!exception) return PCGC_OK;
    const char *name = after_quotes(exception, 3);
    pcgc_status status = after(name, "NotAStreamError")          ? PCGC_NOT_A_STREAM
                         : after(name, "UnsupportedStreamError") ? PCGC_UNSUPPORTED
                         : after(name, "OptionError")            ? PCGC_BAD_ARGUMENT
                                                                 : PCGC_DAMAGED;
    return fail(status, after_quotes(name, 2), stream->state, error);
}

static void forget(pcgc_stream *stream, memory *held) {
    if (held->allocated) stream->release(held->allocated);
    held->allocated = held->start = NULL, held->size = 0;
}

// Memory is kept from frame to frame, since fresh pages cost as much time as the quick model.
static pcgc_status reserve(pcgc_stream *stream, memory *held, uint64_t size, pcgc_error *error) {
    if (held->allocated && size <= (uint64_t)held->size) return PCGC_OK;
    forget(stream, held);
    if (size > SIZE_MAX / 2) return no_memory(error);
    size += size / 4;
    if (!(held->allocated = stream->allocate(size + ALIGNMENT))) return no_memory(error);
    held->start = (char *)held->allocated + -(uintptr_t)held->allocated % ALIGNMENT, held->size = size;
    return PCGC_OK;
}

#define TRY(call)                     \
    do {                              \
        pcgc_status status = (call);  \
        if (status) return status;    \
    } while (0)
#define RUN(kernel, ...) TRY(checked(stream, kernel(__VA_ARGS__), error))

static pcgc_status read_block(pcgc_stream *stream, int64_t offset, int64_t size, pcgc_error *error) {
    TRY(reserve(stream, &stream->block, size, error));
    if (size && stream->read(stream->context, offset, stream->block.start, size))
        return fail(PCGC_READ_FAILED, "the stream cannot be read at byte {}", &offset, error);
    return PCGC_OK;
}

static pcgc_status read_header(pcgc_stream *stream, int64_t size, pcgc_error *error) {
    int64_t length = size < LONGEST_PREAMBLE ? size : LONGEST_PREAMBLE, needed;
    TRY(read_block(stream, 0, length, error));
    RUN(KERNEL(header_size), &length, STATE(stream), stream->block.start, length, size);
    TRY(read_block(stream, 0, length, error));
    RUN(KERNEL(check_header), &needed, STATE(stream), stream->block.start, length);
    TRY(reserve(stream, &stream->tables, needed, error));
    RUN(KERNEL(open_scan), &needed, STATE(stream), stream->tables.start, needed, size);
    return PCGC_OK;
}

pcgc_status pcgc_open(pcgc_stream **opened, pcgc_read read, void *context, uint64_t size, pcgc_allocate allocate,
                      pcgc_release release, pcgc_error *error) {
    if (opened) *opened = NULL;
    if (!opened || !read || !allocate || !release) return null_pointer(error);
    if (size >> 60) return fail(PCGC_BAD_ARGUMENT, "no stream has that size", NULL, error);
    pcgc_stream *stream = allocate(sizeof *stream);
    if (!stream) return no_memory(error);
    *stream = (pcgc_stream){.read = read, .context = context, .allocate = allocate, .release = release};
    stream->decode_frame = KERNEL(decode_frame);
#ifdef __x86_64__
    if (pcgc_instruction_set()) stream->decode_frame = pcgc_bindings_kernels_decode_frame_avx2;
#endif
    pcgc_status status = read_header(stream, size, error);
    if (status) pcgc_close(stream);
    else *opened = stream;
    return status;
}

static int read_memory(void *bytes, uint64_t offset, void *target, size_t size) {
    memcpy(target, (const char *)bytes + offset, size);
    return 0;
}

pcgc_status pcgc_open_memory(pcgc_stream **opened, const void *bytes, size_t size, pcgc_allocate allocate,
                             pcgc_release release, pcgc_error *error) {
    return pcgc_open(opened, bytes || !size ? read_memory : NULL, (void *)bytes, size, allocate, release, error);
}

void pcgc_close(pcgc_stream *stream) {
    if (!stream) return;
    forget(stream, &stream->work);
    forget(stream, &stream->requests);
    forget(stream, &stream->tables);
    forget(stream, &stream->block);
    stream->release(stream);
}

pcgc_status pcgc_get_info(pcgc_stream *stream, pcgc_info *info) {
    description found;
    int64_t none;
    if (!stream || !info) return PCGC_BAD_ARGUMENT;
    TRY(checked(stream, KERNEL(describe_stream)(&none, STATE(stream), &found, sizeof found), NULL));
    *info = found.info;
    return PCGC_OK;
}

pcgc_status pcgc_get_field(pcgc_stream *stream, int64_t index, pcgc_field *field) {
    description found;
    int64_t none;
    if (!stream || !field) return PCGC_BAD_ARGUMENT;
    TRY(checked(stream, KERNEL(describe_field)(&none, STATE(stream), index, &found, sizeof found), NULL));
    *field = found.field;
    return PCGC_OK;
}

pcgc_status pcgc_find_field(pcgc_stream *stream, const char *name, int64_t *index) {
    pcgc_field field;
    for (int64_t place = 0; name && index && !pcgc_get_field(stream, place, &field); place++) {
        if (after(field.name, name) == field.name + field.name_length) {
            *index = place;
            return PCGC_OK;
        }
    }
    return PCGC_BAD_ARGUMENT;
}

static pcgc_status describe_frame(pcgc_stream *stream, int64_t index, pcgc_frame *frame, pcgc_error *error) {
    description found;
    int64_t none;
    if (!stream || !frame) return null_pointer(error);
    RUN(KERNEL(describe_frame), &none, STATE(stream), index, &found, sizeof found);
    *frame = found.frame;
    return PCGC_OK;
}

pcgc_status pcgc_get_frame(pcgc_stream *stream, int64_t index, pcgc_frame *frame) {
    return describe_frame(stream, index, frame, NULL);
}

static pcgc_status decode(pcgc_stream *stream, int64_t index, const double *box, const pcgc_buffer *buffers,
                          size_t buffer_count, int64_t *count, pcgc_error *error) {
    pcgc_frame frame;
    int64_t scratch[SCRATCH_BYTES / 8], needed, listed;
    TRY(describe_frame(stream, index, &frame, error));
    if (buffer_count && !buffers) return null_pointer(error);
    if (__builtin_mul_overflow(buffer_count, sizeof(request), &listed)) return no_memory(error);
    TRY(reserve(stream, &stream->requests, listed, error));
    request *requests = (request *)stream->requests.start;
    for (size_t place = 0; place < buffer_count; place++) {
        pcgc_buffer given = buffers[place];
        if (!given.data) return null_pointer(error);
        requests[place] = (request){given.field, given.data, given.size < SIZE_MAX / 2 ? given.size : SIZE_MAX / 2};
    }
    TRY(read_block(stream, frame.offset, frame.size, error));
    const char *block = stream->block.start;
    RUN(KERNEL(check_frame), &needed, STATE(stream), scratch, SCRATCH_BYTES, block, frame.size, index, requests, listed);
    TRY(reserve(stream, &stream->work, needed, error));
    RUN(stream->decode_frame, count, STATE(stream), stream->work.start, needed, block, frame.size, index, requests,
        listed, box, box ? sizeof frame.bounds : 0);
    return PCGC_OK;
}

pcgc_status pcgc_decode(pcgc_stream *stream, int64_t frame, const pcgc_buffer *buffers, size_t buffer_count,
                        pcgc_error *error) {
    int64_t count;
    return decode(stream, frame, NULL, buffers, buffer_count, &count, error);
}

pcgc_status pcgc_decode_region(pcgc_stream *stream, int64_t frame, const double box[6], const pcgc_buffer *buffers,
                               size_t buffer_count, int64_t *count, pcgc_error *error) {
    if (!box || !count) return null_pointer(error);
    pcgc_status status = decode(stream, frame, box, buffers, buffer_count, count, error);
    if (status) *count = 0;
    return status;
}
