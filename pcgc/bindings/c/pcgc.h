/* Decodes pcgc's scans: streams of format 3 whose frames hold records, exact or rounded, with every field.
 *
 * Open a stream, look at its fields and frames, and decode each frame's chosen fields into your own buffers.
 * example.c does that. This header is C99, and C++ may include it.
 *
 * Any bytes are safe to give: a fault is a status, and never an abort. The library has no global state, and calls
 * only the functions that you pass to it. A stream serves one thread at a time, so each thread opens its own.
 */
#ifndef PCGC_H
#define PCGC_H

#include <stddef.h>
#include <stdint.h>

#ifndef PCGC_API
#define PCGC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pcgc_status {
    PCGC_OK = 0,
    PCGC_NOT_A_STREAM = 1, /* The bytes are something else. */
    PCGC_DAMAGED = 2,      /* Cut short, altered or malformed. If only a frame is, the others still decode. */
    PCGC_UNSUPPORTED = 3,  /* A surface, lossy colours or another format. The pcgc command decodes those. */
    PCGC_READ_FAILED = 4,  /* Your read function failed. */
    PCGC_NO_MEMORY = 5,    /* Your allocator gave none. */
    PCGC_BAD_ARGUMENT = 6  /* No such field or frame, too small a buffer, or a null pointer. */
} pcgc_status;

/* A function that takes one, which may be NULL, leaves a line for a user in it when it fails. */
typedef struct pcgc_error {
    char message[200];
} pcgc_error;

typedef enum pcgc_type {
    PCGC_INT8, PCGC_INT16, PCGC_INT32, PCGC_INT64,
    PCGC_UINT8, PCGC_UINT16, PCGC_UINT32, PCGC_UINT64,
    PCGC_FLOAT32, /* Also a field that is stored as float16. */
    PCGC_FLOAT64,
    PCGC_BOOL,    /* One byte. */
    PCGC_BYTES    /* Text or padding. The field's count is its length. */
} pcgc_type;

/* A box is the least x, y and z and then the greatest, in the cloud's units. Around no points, the least is greater. */
typedef struct pcgc_info {
    double bounds[6];      /* Around all points, perhaps with a little room. */
    int64_t count;         /* Of records, those that are no points included. */
    int64_t field_count;
    int64_t frame_count;
    int64_t preview_count; /* Of records in the preview, an even sample of a large scan; or 0. */
    int64_t axes[3];       /* The fields that hold x, y and z as the file stores them, which for LAS is in steps. */
    int64_t width;         /* The records in a row of an organised cloud, or 0. */
    int64_t white;         /* A full colour channel; 0 for the usual: 1 for floats, 65535 for 16 bits, or else 255. */
    int64_t exact;         /* 1 if the positions are the input's own, and 0 if they were rounded. */
    int64_t las;           /* 1 if it was made from a LAS or LAZ file. */
    int64_t geographic;    /* 1 if x and y are longitude and latitude. */
    double angle_unit;     /* If so, the degrees in their unit, */
    double height_unit;    /* and the metres in a unit of z. */
} pcgc_info;

typedef struct pcgc_field {
    const char *name;    /* UTF-8 and a zero byte, until the stream is closed. One that begins with # is padding. */
    int64_t name_length;
    int64_t type;        /* A pcgc_type. Values come in this machine's byte order. */
    int64_t count;       /* Of values in each record. */
    int64_t size;        /* The bytes of those values. */
} pcgc_field;

typedef struct pcgc_frame {
    double bounds[6]; /* Around its points, with a little room. */
    int64_t count;    /* Of records: from 1 to 2^20. */
    int64_t offset;   /* The one range of bytes that decoding it reads. */
    int64_t size;
} pcgc_frame;

/* In the place of a field: three doubles for each record, x, y and z in the cloud's units.
 * A record that is no point keeps its NaN, infinity or mark for no data. */
#define PCGC_POSITIONS (-1)
/* In the place of a frame. */
#define PCGC_PREVIEW (-1)

/* Where a field's values go. It needs room for all the frame's records, and no alignment. */
typedef struct pcgc_buffer {
    int64_t field;
    void *data;
    size_t size; /* In bytes. */
} pcgc_buffer;

typedef struct pcgc_stream pcgc_stream;

/* Copies exactly `size` bytes from `offset` into `target` and returns 0, or returns anything else. */
typedef int (*pcgc_read)(void *context, uint64_t offset, void *target, size_t size);
/* Pass malloc and free, or your own pair. A stream keeps what its largest frame needed until it is closed. */
typedef void *(*pcgc_allocate)(size_t size);
typedef void (*pcgc_release)(void *memory);

/* Reads and checks the header of a stream of `size` bytes. On a failure `*stream` is NULL. */
PCGC_API pcgc_status pcgc_open(pcgc_stream **stream, pcgc_read read, void *context, uint64_t size,
                               pcgc_allocate allocate, pcgc_release release, pcgc_error *error);

/* The same, for bytes that stay where they are until the stream is closed. */
PCGC_API pcgc_status pcgc_open_memory(pcgc_stream **stream, const void *bytes, size_t size,
                                      pcgc_allocate allocate, pcgc_release release, pcgc_error *error);

/* Frees all that the stream holds. It may be NULL. */
PCGC_API void pcgc_close(pcgc_stream *stream);

PCGC_API pcgc_status pcgc_get_info(pcgc_stream *stream, pcgc_info *info);

/* Fields count from 0, in the file's order. */
PCGC_API pcgc_status pcgc_get_field(pcgc_stream *stream, int64_t index, pcgc_field *field);

/* The index of the field with exactly that name. */
PCGC_API pcgc_status pcgc_find_field(pcgc_stream *stream, const char *name, int64_t *index);

/* Frames count from 0, in the order of their records. `index` may be PCGC_PREVIEW, if the stream has one. */
PCGC_API pcgc_status pcgc_get_frame(pcgc_stream *stream, int64_t index, pcgc_frame *frame);

/* Decodes a frame into the buffers. Only what their fields need is decoded, so fewer are faster.
 * The frame's bytes are always held to their checksum, and with every field the decoded records are too. */
PCGC_API pcgc_status pcgc_decode(pcgc_stream *stream, int64_t frame, const pcgc_buffer *buffers, size_t buffer_count,
                                 pcgc_error *error);

/* The same, with only the points in a closed box. `*count` gets how many they are. */
PCGC_API pcgc_status pcgc_decode_region(pcgc_stream *stream, int64_t frame, const double box[6],
                                        const pcgc_buffer *buffers, size_t buffer_count, int64_t *count,
                                        pcgc_error *error);

#ifdef __cplusplus
}
#endif

#endif
